import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scenes import Observer, Page, box_scan, rows_of, through_a_door

from lidar_scene_elm import LidarSettings, Odometry
from lidar_scene_elm.recordings.playback import LabelledScan
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scoring.evaluation import Evaluation

HTML_NAME = "<b>$x^&\"'"


@pytest.mark.parametrize("command", ["train", "evaluate", "study"])
def test_a_report_is_whole_and_self_contained(scene_elm, bag, other_bag, model, tmp_path, command):
    arguments = {"evaluate": [bag], "study": ["--train", bag, "--test", other_bag, "--runs", 2]}
    report = (tmp_path if command in arguments else model.parent) / "report.html"
    if command in arguments:
        scene_elm(command, *arguments[command], "--report", report)
    page = Page(report)
    assert "balanced accuracy" in page.text and "Confusion matrix" in page.text
    assert len(page.pictures) == 3 and not page.tags & {"script", "link"}
    assert all(source.startswith("data:image/png") for source in page.pictures.values())


@pytest.mark.slow
def test_names_stay_text_in_pages_and_pictures(scene_elm, bag, other_bag, tmp_path):
    named = shutil.copytree(bag, tmp_path / "<i>drive")
    arguments = (f"{HTML_NAME}={named}", f"hall={other_bag}")
    report = ("--report", tmp_path / "report.html")
    scene_elm("train", *arguments, "-o", tmp_path / "<u>.npz", "--neurons", 20, *report)
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"b", "i", "u"}
    assert all(name in page.text for name in (HTML_NAME, "<i>drive", "<u>.npz"))
    scene_elm("plot", *arguments, "-o", tmp_path / "plot.svg")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")


@pytest.mark.slow
def test_names_stay_text_in_spreadsheets(scene_elm, bag, other_bag, tmp_path):
    scene_elm("train", f"+sum(1)={bag}", f"@b={other_bag}", "-o", tmp_path / "m", "--neurons", 20)
    rows = rows_of(scene_elm("classify", bag, "--model", tmp_path / "m"))
    assert "'+sum(1)" in {row["label"] for row in rows}
    scene_elm("export", f"+sum(1)={bag}", "-o", tmp_path / "scans.csv")
    assert (tmp_path / "scans.csv").read_text().startswith("'+sum(1),")
    assert "  +sum(1): " in scene_elm("info", tmp_path / "scans.csv").out


def test_a_plot_needs_a_known_format(refusal, bag, tmp_path):
    assert ".png or .svg" in refusal("plot", bag, "-o", tmp_path / "plot.doc")


def test_an_unlabelled_bag_gets_a_report(scene_elm, tmp_path):
    write_bag(
        tmp_path / "bag",
        (e._replace(label="unknown") for e in through_a_door(np.arange(1, 8, 0.05))),
    )
    scene_elm("classify", tmp_path / "bag", "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert len(page.pictures) == 2 and "accuracy" not in page.text
    assert all(
        text in page.text for text in ("Doors: 1", "10.0 Hz", "blind bearingsnone", "doorway")
    )


def test_the_mistakes_shown_are_the_longest_and_at_different_places():
    evaluation, xs = Evaluation(["room", "corridor"]), np.r_[0:20:0.1, 20:0:-0.1]
    evaluation.start("there and back")
    pipeline = Observer(LidarSettings(motion="odometry"))
    for number, x in enumerate(xs):
        short, long = 2 < x < 2.5, 10 < x < 12
        label, confidence = "corridor" if short or long else "room", 0.99 if short else 0.6
        pipeline.add(Odometry(number / 5, x, 0.0, 0.0))
        result = pipeline.process(box_scan(stamp=number / 5))
        seen = LabelledScan(number / 5, "room", result.observation)
        evaluation.add(seen, result._replace(label=label, confidence=confidence), pipeline)
    assert [round(run.position.real / 10) for run in evaluation.wrong_runs] == [1, 0]
