"""The library is what the docs say."""

import re
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scenes import box_scan

import lidar_scene_elm
from lidar_scene_elm import (
    ELM,
    InputError,
    Odometry,
    Pipeline,
    StaticTransform,
    load_model,
    load_places,
    save_model,
    train,
)

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "module, name",
    [
        ("pipeline", "Pipeline"),
        ("scan.messages", "Scan"),
        ("scan.messages", "Odometry"),
        ("learn.elm", "ELM"),
        ("learn.elm", "ELMClassifier"),
        ("learn.converter", "Converter.fit"),
    ],
)
def test_the_paths_that_docs_have_shown_stay(module, name):
    assert callable(reduce(getattr, name.split("."), import_module(f"lidar_scene_elm.{module}")))


def test_a_changed_result_keeps_its_other_fields():
    result = Pipeline().process(box_scan())._replace(door_distance=1.5, caution="why")
    assert result._replace(label="lift")[1:] == result[1:]


@pytest.mark.parametrize("function", ["train", "evaluate"])
def test_one_path_in_place_of_a_list_is_named(function):
    with pytest.raises(InputError, match=r"a list of recordings, such as \['abc'\]"):
        getattr(lidar_scene_elm, function)("abc", None)


def test_the_reference_lists_the_library():
    section = (ROOT / "docs" / "reference.md").read_text().partition("## The library")[2]
    section = section.partition("### The client")[0]
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", section))
    assert set(re.findall(r"`(\w+)", first_cells)) == set(lidar_scene_elm.__all__)
    assert all(getattr(lidar_scene_elm, name).__name__ == name for name in lidar_scene_elm.__all__)


def test_classifying_loads_nothing_but_numpy():
    program = (
        "import sys; import lidar_scene_elm.base.exits; assert 'numpy' not in sys.modules;"
        "from lidar_scene_elm import Pipeline; Pipeline();"
        "assert not {'scipy', 'rosbags', 'matplotlib', 'yaml', 'PIL', 'rclpy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_version_is_package_xmls(scene_elm):
    (version,) = re.findall("<version>(.*)</version>", (ROOT / "package.xml").read_text())
    assert lidar_scene_elm.__version__ == version == scene_elm("--version").out.split()[1]
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()


def test_rows_of_ranges_are_judged_alone_with_any_angles():
    def rows(angles):
        across, along = np.abs(np.sin(angles)) + 1e-9, np.abs(np.cos(angles)) + 1e-9
        corridor, room = 0.9 / across, np.minimum(2 / across, 2.5 / along)
        return np.array([np.where(corridor < 12, corridor, np.inf), room, room * np.nan])

    model, front = load_model(), np.radians(np.arange(-90, 91))
    uneven = np.random.default_rng(0).permutation(np.radians(np.arange(-135, 135, 0.5)))[:400]
    for angles in (None, front[::-1], np.radians(np.arange(0, 360, 0.5)), uneven % (2 * np.pi)):
        ranges = rows(front if angles is None else angles)
        assert model.predict(ranges, angles).tolist() == ["corridor", "room", "unknown"]
    odds = model.predict_proba(rows(front))
    assert odds.shape == (3, 3) and odds.sum(axis=1) == pytest.approx(1)
    assert model.predict_proba(rows(front)[1]) == pytest.approx(odds[1], abs=1e-4)


@pytest.mark.parametrize(
    "misuse, way",
    [
        (lambda: load_model().predict(np.ones((2, 360))), "each beam's angle"),
        (lambda: load_model().predict(np.ones((2, 360)), np.arange(360)), "np.radians"),
        (lambda: load_model().predict(np.ones((2, 9)), np.arange(9) / 50), "140"),
        (lambda: Pipeline().process(box_scan()._replace(ranges=np.ones((2, 9)))), "predict"),
        (lambda: train(np.ones((4, 181)), np.arange(4)), "ELMClassifier"),
        (lambda: save_model(ELM(), "model.npz"), "pickle"),
    ],
)
def test_arrays_in_the_wrong_place_are_shown_the_way(misuse, way):
    with pytest.raises(InputError, match=way):
        misuse()


def test_a_pipeline_says_that_places_must_be_loaded():
    with pytest.raises(InputError, match="load_places"):
        Pipeline(places="places")


def test_rows_in_millimetres_are_named_however_far_the_walls():
    with pytest.raises(InputError, match="millimetres"):
        load_model().predict(np.linspace(1500, 4000, 181))


def test_without_odometry_a_correction_of_its_frame_is_no_pose(folder):
    pipeline = Pipeline(places=load_places(folder))
    pipeline.add(StaticTransform("map", "odom", (3, 1, 0), (0, 0, 0, 1)))
    assert pipeline.localise(Odometry(0.0, 1.0, 0.0, 0.0, "")) is None
