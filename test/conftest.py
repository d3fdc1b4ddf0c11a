import os
import shutil
import signal
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import floors
import pytest
from scenes import tour

from lidar_scene_elm.cli.main import main
from lidar_scene_elm.demo.process import stay_on_loopback
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.recordings.writer import write_bag

stay_on_loopback()
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the nodes would ignore it
os.environ["SCENE_ELM_MODEL"] = str(Path(__file__).parent / "stored" / "default_v4.npz")
_MESSAGES = ("tf2_msgs", "vision_msgs", "nav2_msgs", "nav2_msgs.action")


class _Skipped(pytest.Module):
    def collect(self):
        pytest.skip("needs tf2_msgs, vision_msgs and nav2_msgs; `make venv` generates them")


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.name.startswith("test_live_") and not all(map(find_spec, _MESSAGES)):
        return _Skipped.from_parent(parent, path=module_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"ros", "model", "data"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def _shipped_model_for_accuracy(request, monkeypatch):
    if request.node.get_closest_marker("accuracy"):
        monkeypatch.delenv("SCENE_ELM_MODEL")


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
    """Beside it lie its training's report.html and printed.txt."""
    path = tmp_path_factory.mktemp("models") / "small.npz"
    options = ["--neurons", "300", "--report", str(path.with_name("report.html"))]
    with path.with_name("printed.txt").open("w") as file, redirect_stdout(file):
        assert main(["train", str(bag), "-o", str(path), *options]) == 0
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
    from lidar_scene_elm.nodes.common.runtime import ros_started

    with ros_started([]):
        yield


@pytest.fixture
def robot(ros):
    from live import Robot

    yield (robot := Robot())
    robot.destroy_node()


@pytest.fixture
def flat(tmp_path):
    """The path of a map of `floors.flat`."""
    write_map(tmp_path / "map.yaml", floors.flat())
    return tmp_path / "map.yaml"


@pytest.fixture(scope="session")
def _mapped(tmp_path_factory):
    path = tmp_path_factory.mktemp("flat")
    write_map(path / "map.yaml", floors.flat())
    assert main(["map", str(path / "map.yaml"), "-o", str(path / "places")]) == 0
    return path / "places"


@pytest.fixture
def folder(_mapped, flat, tmp_path):
    """The places of that map, to change at will."""
    return shutil.copytree(_mapped, tmp_path / "places")
