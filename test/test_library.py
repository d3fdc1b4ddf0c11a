"""The library is what the docs say."""

import re
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from scenes import box_scan

import lidar_scene_elm
from lidar_scene_elm import InputError, Pipeline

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


def test_a_pipeline_says_that_places_must_be_loaded():
    with pytest.raises(InputError, match="load_places"):
        Pipeline(places="places")
