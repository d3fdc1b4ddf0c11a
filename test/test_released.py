"""What was released keeps working, and the library is what the reference says."""

import inspect
import re
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

import lidar_scene_elm
from lidar_scene_elm.base.aliases import MOVED
from lidar_scene_elm.pipeline import Result
from lidar_scene_elm.scan.observer import Observation

ROOT = Path(__file__).parents[1]


def released():
    modules = {}
    for file in sorted((ROOT / "test" / "stored").glob("released_*.txt")):
        for line in file.read_text().splitlines()[1:]:
            if not line.startswith(" "):
                names = modules.setdefault(line, [])
            else:
                names.append(line.strip())
    return modules


def assert_takes(function, arguments):
    """The old arguments keep their names, places and defaults, and new ones are optional."""
    now = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    by_name, by_place = {each.name: each for each in now}, True
    for place, argument in enumerate(filter(None, arguments.split(", "))):
        by_place &= not argument.startswith("*")
        if name := argument.strip("*="):
            parameter = by_name.pop(name)
            assert not by_place or now[place] is parameter, argument
            assert not argument.endswith("=") or parameter.default is not parameter.empty
    assert all(each.default is not each.empty for each in by_name.values())


@pytest.mark.parametrize("module, entries", released().items(), ids=list(released()))
def test_every_released_name_and_argument_is_still_there(module, entries):
    for entry in entries:
        name, called, arguments = entry.rstrip(")").partition("(")
        found = reduce(getattr, name.split("."), import_module(module))
        if called:
            assert_takes(found, arguments)


def test_an_old_path_gives_the_same_module():
    for old, new in MOVED.items():
        if ":" not in old:
            assert import_module(f"lidar_scene_elm.{old}") is import_module(
                f"lidar_scene_elm.{new}"
            )


def test_tuples_that_users_unpack_keep_their_length():
    assert (len(Result._fields), len(Observation._fields)) == (4, 9)


def test_the_reference_lists_the_library():
    section = (ROOT / "docs" / "reference.md").read_text().partition("## The library")[2]
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", section))
    assert set(re.findall(r"`(\w+)", first_cells)) == set(lidar_scene_elm.__all__)
    assert all(getattr(lidar_scene_elm, name).__name__ == name for name in lidar_scene_elm.__all__)


def test_classifying_loads_nothing_but_numpy():
    program = (
        "import sys; from lidar_scene_elm import exits; assert 'numpy' not in sys.modules;"
        "from lidar_scene_elm import Pipeline; Pipeline();"
        "assert not {'scipy', 'rosbags', 'matplotlib', 'yaml', 'PIL', 'rclpy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
