import os
from importlib.util import find_spec
from pathlib import Path

import floors
import generated_messages
import pytest
from scenes import tour

from lidar_scene_elm.cli.main import main
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.replay.loopback import stay_on_loopback

stay_on_loopback()
if not all(map(find_spec, generated_messages.PACKAGES)):
    collect_ignore = generated_messages.TESTS  # test_optional_messages.py runs them


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SCENE_ELM_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "labelled").is_dir():
        pytest.skip("the real recordings are absent; SCENE_ELM_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "drive"
    write_bag(path, tour(5, 80))
    return path


@pytest.fixture(scope="session")
def other_bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "another_building"
    write_bag(path, tour(6, 60))
    return path


@pytest.fixture(scope="session")
def model(bag, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "small.npz"
    assert main(["train", str(bag), "-o", str(path), "--neurons", "300"]) == 0
    return path


@pytest.fixture
def scene_elm(capsys):
    """Run a command that must succeed, and return what it printed."""

    def run(*arguments):
        capsys.readouterr()
        status, output = main([str(each) for each in arguments]), capsys.readouterr()
        assert status == 0, output.err
        return output

    return run


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail, and return its one line of error."""

    def run(*arguments):
        capsys.readouterr()
        assert main([str(each) for each in arguments]) == 1
        lines = capsys.readouterr().err.splitlines()
        assert [line for line in lines if "error" in line] == lines[-1:]
        return lines[-1]

    return run


@pytest.fixture(scope="session")
def ros():
    from lidar_scene_elm.nodes.runtime import ros_started

    with ros_started([]):
        yield


@pytest.fixture
def flat(tmp_path):
    """The path of a map of `floors.flat`."""
    write_map(tmp_path / "map.yaml", floors.flat())
    return tmp_path / "map.yaml"


@pytest.fixture
def folder(scene_elm, flat, tmp_path):
    scene_elm("map", flat, "-o", tmp_path / "places")
    return tmp_path / "places"
