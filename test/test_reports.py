import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from scenes import rows_of

HTML_NAME = "<b>$x^&\"'"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self.text = set(), {}, ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.pictures[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize("command", ["train", "evaluate", "study"])
def test_a_report_is_whole_and_self_contained(scene_elm, bag, other_bag, tmp_path, command):
    arguments = {
        "train": [bag, "-o", tmp_path / "m.npz", "--neurons", 50],
        "evaluate": [bag],
        "study": ["--train", bag, "--test", other_bag, "--runs", 2],
    }
    scene_elm(command, *arguments[command], "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "balanced accuracy" in page.text and "Confusion matrix" in page.text
    assert len(page.pictures) == 3 and not page.tags & {"script", "link"}
    assert all(source.startswith("data:image/png") for source in page.pictures.values())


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


def test_names_stay_text_in_spreadsheets(scene_elm, bag, other_bag, tmp_path):
    scene_elm("train", f"+sum(1)={bag}", f"@b={other_bag}", "-o", tmp_path / "m", "--neurons", 20)
    rows = rows_of(scene_elm("classify", bag, "--model", tmp_path / "m"))
    assert "'+sum(1)" in {row["label"] for row in rows}
    scene_elm("export", f"+sum(1)={bag}", "-o", tmp_path / "scans.csv")
    assert (tmp_path / "scans.csv").read_text().startswith("'+sum(1),")
    assert "  +sum(1): " in scene_elm("info", tmp_path / "scans.csv").out


def test_a_plot_needs_a_known_format(refusal, bag, tmp_path):
    assert ".png or .svg" in refusal("plot", bag, "-o", tmp_path / "plot.doc")
