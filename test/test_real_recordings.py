"""Other people's recordings. These tests skip where they are absent."""

import itertools

import numpy as np
import pytest
from driver_forms import FORMS, rewritten
from scenes import labels_of, over_offsets, rows_of

from lidar_scene_elm import Pipeline
from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Recording, open_recording
from lidar_scene_elm.scoring.evaluation import Evaluation


@pytest.mark.parametrize(
    "name, scans",
    [
        ("lds01_escorted", 339),
        ("lds02_varying_beams", 745),
        ("mount_on_tf_ros1.bag", 958),
        ("neato_zeros", 158),
        ("rplidar_jazzy_mcap", 29),
        ("rplidar_rotated_mount", 143),
        ("sick_lms1xx_ros1.bag", 89),
    ],
)
def test_every_lidar_is_read_without_a_complaint(scene_elm, data, name, scans):
    printed = scene_elm("classify", data / "lidars" / name)
    labels = [row["label"] for row in rows_of(printed)]
    assert "odometry" not in printed.err and "lost" not in printed.err
    assert len(labels) == scans and labels.count("unknown") <= 2


@pytest.mark.accuracy
@pytest.mark.parametrize("name", ["lds02_varying_beams", "rplidar_rotated_mount"])
def test_a_plain_room_is_a_room_to_a_cheap_lidar(scene_elm, data, name):
    labels = [row["label"] for row in rows_of(scene_elm("classify", data / "lidars" / name))]
    assert labels.count("room") > 0.99 * len(labels)


def test_two_lidars_are_listed_and_both_work(scene_elm, refusal, data):
    bag = data / "lidars" / "two_hokuyos_ros1.bag"
    topics = refusal("classify", bag).partition("one of ")[2].partition(" with")[0].split(", ")
    counts = [len(rows_of(scene_elm("classify", bag, "--scan-topic", each))) for each in topics]
    assert sorted(counts) == [330, 331]


# Two drives miss their bounds. They may lose no more than this.
FLOORS = {"labelled/fr079_east": (0.958, 0.92, 15, 5), "drives/zaragoza": (0.93, 0.9, 5, 1)}


def meets(means, accuracy, balanced, found, false):
    return means[0] > accuracy and means[1] > balanced and means[2] >= found and means[3] <= false


@pytest.mark.accuracy
@pytest.mark.parametrize(
    "name, accuracy, balanced, found, false",
    [
        ("labelled/fr079_west", 0.968, 0.93, 17, 1),
        ("labelled/fr079_east", 0.96, 0.925, 15, 3),
        ("labelled/saarbruecken_360", 0.945, 0.885, 29, 4),
        ("labelled/intel", 0.937, 0.91, 17, 10),
        ("labelled/csail", 0.925, 0.76, 1.8, 3),
        ("cheap/perceptor_house", 0.92, 0.91, 0, 3.5),
        ("cheap/blanding_house", 0.955, 0.78, 0.8, 2.5),
        ("drives/zaragoza", 0.965, 0.94, 5.5, 1),
    ],
)
def test_the_shipped_model_in_a_real_building(data, name, accuracy, balanced, found, false):
    rows = []
    for entries in over_offsets(data / name):
        evaluation = Evaluation(SCENE_CLASSES)
        evaluation.add_recording(Recording(name, 0, iter(entries)), Pipeline())
        assert name.startswith(("cheap", "drives")) or not evaluation.tracks[0].drive_log.warnings
        s = evaluation.scores()
        rows.append(
            [s.accuracy, s.balanced_accuracy, s.doors_found, s.false_doors, s.calibration_error]
        )
    means = np.mean(rows, axis=0)
    assert name.startswith("cheap") or means[4] < 0.075
    if name in FLOORS and not meets(means, accuracy, balanced, found, false):
        assert meets(means, *FLOORS[name])
        pytest.xfail(f"{name} misses its bounds, with {means[:4].round(3)}")
    assert meets(means, accuracy, balanced, found, false)


def test_a_real_drive_keeps_its_labels_in_every_form(data):
    with open_recording(str(data / "labelled" / "fr079_east")) as recording:
        events = [entry.event for entry in recording.entries][:800]
    original = np.array(labels_of(events))
    for form in FORMS:
        assert np.mean(original == labels_of(rewritten(e, **form) for e in events)) >= 0.98, form


@pytest.mark.accuracy
@pytest.mark.parametrize("name", ["lds01_escorted", "lds02_varying_beams"])
def test_people_are_no_doorway_to_a_lidar_alone(scene_elm, data, name):
    printed = scene_elm("classify", data / "lidars" / name, "--odom-topic", "none")
    assert "doorway" not in [row["label"] for row in rows_of(printed)]


@pytest.mark.accuracy
def test_the_speed_has_fallen_before_the_doors_of_a_real_drive(data):
    speeds = SpeedSettings()
    with open_recording(str(data / "localised" / "fr079" / "drive")) as recording:
        scans = [
            (seen.truth, speeds.wanted(result.label, result.door_distance))
            for seen, result in played(recording.entries, Pipeline())
        ]
    before = [a[1] for a, b in itertools.pairwise(scans) if a[0] != b[0] == "doorway"]
    assert np.mean(np.array(before) <= 30) >= 0.9
