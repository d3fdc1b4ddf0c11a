"""Other people's recordings. These tests skip where they are absent."""

import json

import numpy as np
import pytest
from driver_forms import FORMS, rewritten
from scenes import labels_of, rows_of

from lidar_scene_elm.recordings.recording import open_recording


@pytest.mark.parametrize(
    "name, scans",
    [
        ("lds02_varying_beams", 745),
        ("neato_zeros", 158),
        ("rplidar_jazzy_mcap", 29),
        ("rplidar_rotated_mount", 143),
        ("sick_lms1xx_ros1.bag", 89),
    ],
)
def test_every_lidar_gives_a_label_for_each_scan(scene_elm, data, name, scans):
    rows = rows_of(scene_elm("classify", data / "lidars" / name))
    least = 0.8 if name == "rplidar_jazzy_mcap" else 0.9  # there, one scan is over 3%
    assert len(rows) == scans and np.mean([row["label"] != "unknown" for row in rows]) > least


def test_two_lidars_are_listed_and_both_work(scene_elm, refusal, data):
    bag = data / "lidars" / "two_hokuyos_ros1.bag"
    topics = refusal("classify", bag).partition("one of ")[2].partition(" with")[0].split(", ")
    counts = [len(rows_of(scene_elm("classify", bag, "--scan-topic", each))) for each in topics]
    assert sorted(counts) == [330, 331]


@pytest.mark.parametrize("name", ["fr079_west", "fr079_east"])
def test_the_shipped_model_in_a_real_building(scene_elm, data, name):
    scores = json.loads(scene_elm("evaluate", data / "labelled" / name, "--json").out)
    assert scores["accuracy"] >= 0.9 and scores["balanced_accuracy"] >= 0.88
    assert scores["calibration_error"] <= 0.08


def test_a_real_drive_keeps_its_labels_in_every_form(data):
    with open_recording(str(data / "labelled" / "fr079_east")) as recording:
        events = [entry.event for entry in recording.entries][:1200]
    original = np.array(labels_of(events))
    for form in FORMS:
        assert np.mean(original == labels_of(rewritten(e, **form) for e in events)) >= 0.98, form
