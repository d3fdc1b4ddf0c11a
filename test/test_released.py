"""What was released keeps working, and the library is what the reference says."""

import inspect
import re
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scenes import labels_of, tour

import lidar_scene_elm
from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.released.paths import MOVED
from lidar_scene_elm.scan.sweep import Observation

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
        assert import_module(f"lidar_scene_elm.{old}") is import_module(f"lidar_scene_elm.{new}")


def test_the_steps_can_still_be_driven_one_by_one():
    from lidar_scene_elm.doors.survey import Survey
    from lidar_scene_elm.doors.tracker import DoorTracker
    from lidar_scene_elm.training.observing import batches

    from lidar_scene_elm.recordings.recording import Recording

    entries, batched, single = tour(5, 30, field_of_view=180.0), Pipeline(), Pipeline()
    tracker, survey, labels, looks = DoorTracker(single.model.door), Survey(), [], 0
    for batch in batches(Recording("", 0, entries), batched.observer):
        labels += [result.label for result in batched.classify([s.observation for s in batch])]
        for sweep in (seen.observation.sweep for seen in batch):
            tracker.follow(sweep)
            tracker.look(sweep)
            looks += survey.add(sweep, sweep.pose) is not None
    assert labels == labels_of((entry.event for entry in entries), single)
    assert tracker.tracks.doors == batched.doors == single.doors != [] and looks > 80


def test_the_old_memory_notices_jumps_and_frozen_odometry_by_itself():
    from lidar_scene_elm.scan.memory import ScanMemory

    visible = np.arange(360) < 181
    for position, metres in ((50, 2.0), (0.5, 4.0)):
        memory = ScanMemory()
        for x in (0, 0.5):
            memory.move_to(x, 0.0, 1.0)
            ring = memory.complete(np.where(visible, 2, 1000).astype(np.float32), visible)
        assert ring[181:].min() < 1000
        memory.move_to(position, 0.0, 1.0)
        ring = memory.complete(np.where(visible, metres, 1000).astype(np.float32), visible)
        assert ring[181:].min() == 1000


def test_the_old_trail_is_bounded_and_marks_each_door_once():
    from lidar_scene_elm.nodes.trail import MAX_DOORS, MAX_STEPS, Trail

    trail = Trail()
    for x in [*np.arange(0, 4, 0.1), *np.arange(4, 0, -0.1)]:
        trail.add(complex(x), "doorway" if abs(x - 2) < 0.35 else "room")
    assert list(trail.doors) == pytest.approx([2], abs=0.1)
    for x in range(5000):
        trail.add(complex(x), "doorway" if x % 2 else "room")
    assert (len(trail.steps), len(trail.doors)) == (MAX_STEPS, MAX_DOORS)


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
