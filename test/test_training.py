import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scenes import box_scan, rows_of, through_a_door, tour

from lidar_scene_elm import evaluate, train
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.training.gain import kept_by
from lidar_scene_elm.training.grid_examples import GridExamples
from lidar_scene_elm.training.holdout import GUARD_SECONDS, hold_out
from lidar_scene_elm.training.recipe import TrainingSettings

pytestmark = pytest.mark.slow
SMALL = ("--neurons", 100)


@pytest.fixture
def scores(scene_elm):
    return lambda *arguments: json.loads(scene_elm("evaluate", *arguments, "--json").out)


def write_lift(path, seed):
    rng = np.random.default_rng(seed)
    scans = (box_scan(stamp=n / 5, yaw=3 * n, x=rng.uniform(0, 1)) for n in range(200))
    write_bag(path, (Entry(s.stamp, s._replace(ranges=s.ranges * 0.4)) for s in scans))
    return f"lift={path}"


@pytest.mark.accuracy
def test_models_work_in_a_building_that_they_never_saw(scores, model, other_bag):
    for found in (scores(other_bag), scores(other_bag, "--model", model)):
        assert found["accuracy"] > 0.97 and found["balanced_accuracy"] > 0.97


def test_training_and_evaluation_print_recall_and_confusion(scene_elm, bag, model):
    trained = model.with_name("printed.txt").read_text()
    assert "Held-out stretches" in trained
    for text in (trained, scene_elm("evaluate", bag).out):
        for word in ("recall: doorway", "Confusion matrix", "false doors", "calibration error"):
            assert word in text


def test_classify_prints_what_evaluate_scores(scene_elm, scores, bag):
    rows = rows_of(scene_elm("classify", bag))
    truths = [entry.label for entry in tour(5, 80) if entry.label != "unknown"]
    assert list(rows[0]) == ["time", "label", "confidence"]
    right = [row["label"] == truth for row, truth in zip(rows, truths, strict=True)]
    assert np.mean(right) == pytest.approx(scores(bag)["accuracy"])


def test_training_is_repeatable(scene_elm, model, bag, tmp_path):
    scene_elm("train", bag, "-o", tmp_path / "again.npz", "--neurons", 300)
    first, again = (load_model(each).heads["front"] for each in (model, tmp_path / "again.npz"))
    assert np.array_equal(first.output_weights, again.output_weights)


def test_held_out_scans_have_no_neighbour_in_training():
    labels, times = np.random.default_rng(0).integers(3, size=40).repeat(50), np.arange(2000) / 10
    training, held_out = hold_out(labels, np.zeros(2000, int), times)
    assert set(labels[training]) == set(labels[held_out]) == {0, 1, 2}
    assert np.abs(times[training][:, None] - times[held_out]).min() > GUARD_SECONDS


def test_a_class_beside_the_held_out_scans_does_not_prevent_all_scores():
    labels, times = np.repeat([0, 1, 2], [300, 5, 300]), np.arange(605) / 5
    labels[-1] = 0  # the last quarter of class 0 now borders on every scan of class 1
    training, held_out = hold_out(labels, np.zeros(605, int), times)
    assert set(labels[training]) == {0, 1, 2} and set(labels[held_out]) == {2}
    training, held_out = hold_out(labels, np.zeros(605, int), times, known=[1])
    assert set(labels[training]) == {0, 2} and set(labels[held_out]) == {0, 1, 2}


def test_own_classes_need_no_simulated_scans(scene_elm, scores, bag, tmp_path):
    lift, path = write_lift(tmp_path / "lift", 0), tmp_path / "m.npz"
    assert "no simulated" in scene_elm("train", lift, f"floor={bag}", "-o", path, *SMALL).err
    assert load_model(path).classes == ("floor", "lift")
    assert scores(write_lift(tmp_path / "again", 1), "--model", path)["accuracy"] > 0.99


def test_a_model_trained_without_odometry_runs_with_it(scene_elm, scores, bag, other_bag, tmp_path):
    scene_elm("train", bag, "-o", tmp_path / "m.npz", "--odom-topic", "none", "--neurons", 300)
    assert scores(other_bag, "--model", tmp_path / "m.npz")["accuracy"] > 0.94


def test_adapting_adds_a_class_and_keeps_the_others(scene_elm, scores, other_bag, tmp_path):
    path, lift = tmp_path / "m.npz", write_lift(tmp_path / "lift", 0)
    printed = scene_elm("train", lift, "--from", "shipped", "-o", path).out
    assert "before" in printed and "after" in printed
    assert load_model(path).classes == ("room", "doorway", "corridor", "lift")
    assert scores(write_lift(tmp_path / "again", 1), "--model", path)["accuracy"] > 0.99
    assert scores(other_bag, "--model", path)["accuracy"] > scores(other_bag)["accuracy"] - 0.03


def test_a_new_class_without_a_rear_keeps_the_rear_elm(scene_elm, scores, other_bag, tmp_path):
    path, lift = tmp_path / "m.npz", f"lift={tmp_path / 'parked'}"
    scans = (box_scan(-90, beams=181, stamp=n / 5) for n in range(100))
    write_bag(
        tmp_path / "parked", (Entry(s.stamp, s._replace(ranges=s.ranges * 0.4)) for s in scans)
    )
    warnings = scene_elm("train", lift, "--from", "shipped", "-o", path).err
    assert "new to the model: 'lift'" in warnings and "too few 'lift' scans have a rear" in warnings
    assert set(load_model(path).heads) == {"front", "surround"}
    assert scores(lift, "--model", path)["accuracy"] > 0.99
    assert scores(other_bag, "--model", path)["accuracy"] > scores(other_bag)["accuracy"] - 0.01


def test_adapting_twice_in_place_keeps_the_first_lesson(scene_elm, scores, model, bag, tmp_path):
    path, lift = shutil.copy(model, tmp_path), write_lift(tmp_path / "lift", 0)
    scene_elm("train", lift, "--from", path, "-o", path)
    assert "may flatter" in scene_elm("train", bag, "--from", path, "-o", path).err
    assert scores(lift, "--model", path)["accuracy"] > 0.99
    assert len(json.loads(scene_elm("info", path, "--json").out)["trained_on"]) == 3


def test_bad_training_input_leaves_the_model_whole(refusal, model, bag, tmp_path):
    path, unlabelled = shutil.copy(model, tmp_path / "m.npz"), tmp_path / "unlabelled"
    write_bag(unlabelled, [Entry(0, Odometry(0, 0, 0, 0)), Entry(0, box_scan())])
    assert "no such file" in refusal("train", bag, tmp_path / "missing", "-o", path)
    assert "no usable scan has a label" in refusal("train", unlabelled, "-o", path)
    assert "two or more" in refusal("train", f"room={bag}", "-o", path)
    assert "neurons must be" in refusal("train", bag, "-o", path, "--neurons", 10**6)
    assert "keeps its own" in refusal("train", bag, "-o", path, "--from", path, *SMALL)
    assert "cannot write" in refusal("train", bag, "-o", tmp_path / "no" / "m.npz")
    assert "cannot write" in refusal("train", bag, "-o", bag / "drive.mcap")
    assert path.read_bytes() == model.read_bytes()


def test_no_other_output_replaces_a_model_or_labels(refusal, model, bag, tmp_path):
    path, copy = shutil.copy(model, tmp_path / "m.npz"), shutil.copytree(bag, tmp_path / "copy")
    (copy / "labels.csv").write_text("0,10,room\n")
    for command in (
        ("train", bag, "--from", path, "-o", tmp_path / "new.npz", "--report", path),
        ("evaluate", bag, "--report", path),
        ("study", "--train", bag, "--test", bag, "--report", path),
        ("export", bag, "-o", path),
        ("export", copy, "-o", copy / "labels.csv"),
        ("export", copy, "-o", copy / "metadata.yaml"),
    ):
        assert "cannot write" in refusal(*command)
    assert path.read_bytes() == model.read_bytes()
    assert (copy / "labels.csv").read_text() == "0,10,room\n"


def test_the_elms_can_be_rebuilt_from_a_cache_together_or_alone(
    scene_elm, scores, other_bag, tmp_path
):
    options = ["--recipe", "small", "--buildings", 20, "--cache", tmp_path / "cache"]
    scene_elm("rebuild", *options, "-o", tmp_path / "all.npz")
    assert scores(other_bag, "--model", tmp_path / "all.npz")["accuracy"] > 0.95
    made = {file: file.stat().st_mtime_ns for file in (tmp_path / "cache").iterdir()}
    scene_elm("rebuild", *options, "--only", "door", "-o", tmp_path / "door.npz")
    assert len(made) == 20 and made == {file: file.stat().st_mtime_ns for file in made}
    old, whole, new = (
        load_model(each) for each in ("", tmp_path / "all.npz", tmp_path / "door.npz")
    )
    assert np.array_equal(new.door.output_weights, whole.door.output_weights)
    assert np.array_equal(new.place.output_weights, old.place.output_weights)


@pytest.mark.parametrize("name", ["default_v1", "default_v2", "default_v3"])
def test_a_model_of_an_earlier_format_can_be_taught(scene_elm, request, tmp_path, name):
    write_bag(bag := tmp_path / "bag", through_a_door(np.arange(1, 8, 0.05)))
    old, path = request.path.parent / "stored" / f"{name}.npz", tmp_path / "m.npz"
    scene_elm("train", f"room={bag}", "--from", old, "-o", path)
    assert rows_of(scene_elm("doors", bag, "--model", old))
    assert not rows_of(scene_elm("doors", bag, "--model", path))


def test_a_door_can_be_taught_away_and_back(scene_elm, tmp_path):
    xs, path = np.arange(1, 8, 0.05), tmp_path / "m.npz"
    write_bag(bag := tmp_path / "bag", through_a_door(xs))
    write_bag(next_pass := tmp_path / "next", through_a_door(np.arange(1.52, 8, 0.07)))
    printed = scene_elm("train", f"room={bag}", "--from", "shipped", "-o", path).out
    assert "1 of the 1 longest mistakes are gone" in printed and "door gaps" in printed
    assert not rows_of(scene_elm("doors", next_pass, "--model", path))
    scene_elm("train", bag, "--from", path, "-o", path)
    assert len(rows_of(scene_elm("doors", next_pass, "--model", path))) == 1


def test_a_short_lesson_in_a_real_home_adds_no_false_doors(scene_elm, scores, data, tmp_path):
    drive, tour = min(data.glob("plans/homes/*/drive")), tmp_path / "tour"
    options = ["--map", drive.with_name("furnished.yaml"), "--field-of-view", 360, "--metres", 40]
    scene_elm("simulate", "-o", tour, *options)
    scene_elm("train", tour, "--from", "shipped", "-o", tmp_path / "m.npz")
    before, after = scores(drive), scores(drive, "--model", tmp_path / "m.npz")
    assert after["false_doors"] <= before["false_doors"] and after["accuracy"] > 0.82


def test_a_careful_lesson_unlearns_doors_and_learns_none():
    door = load_model().door
    rows, labels = door.replay_buffer
    logits = door.outputs(rows)[:, 0] * door.inverse_temperature
    wrong = (logits > 0) != labels
    gaps = GridExamples(rows[wrong], labels[wrong], np.zeros(wrong.sum(), int), logits[wrong])

    def rise(label, **options):
        own = gaps.rows[gaps.labels == label]
        data = gaps.fine_tuned(door, np.ones(1, bool), **options)
        return np.mean(data.outputs(own)[:, 0] - door.outputs(own)[:, 0])

    assert (
        rise(1) > 0.1 and rise(1, negatives_only=True) <= 0 and rise(0, negatives_only=True) < -0.1
    )


def test_a_class_that_takes_from_others_draws_a_warning(scene_elm, bag, other_bag, tmp_path):
    sets = f"lobby={bag}", f"lobby={other_bag}"
    printed = scene_elm("train", *sets, "--from", "shipped", "-o", tmp_path / "m.npz")
    assert "of its stored doorway scans, most of them to" in printed.err


def test_a_door_elm_that_has_lost_its_doors_draws_a_warning(caplog, monkeypatch):
    monkeypatch.setattr("lidar_scene_elm.base.cores._log.propagate", True)  # commands turn it off
    base = load_model()
    blind = replace(base.door, output_weights=-np.abs(base.door.output_weights))
    kept_by(replace(base, door=blind), base)
    assert "of its stored door gaps, most of them to 'no door'" in caplog.text


def test_results_do_not_depend_on_the_number_of_workers(bag, other_bag):
    bags, settings = [str(bag), str(other_bag)], TrainingSettings(neurons=100)
    one, two = (train(bags, settings, workers=count) for count in (1, 2))
    assert one.held_out.scores().as_dict() == two.held_out.scores().as_dict()
    for first, second in (
        (one.model.heads["front"], two.model.heads["front"]),
        (one.model.door, two.model.door),
    ):
        np.testing.assert_array_equal(first.output_weights, second.output_weights)
    assert len({str(evaluate(bags, one.model, workers=n).scores().as_dict()) for n in (1, 2)}) == 1
