"""Without tf2_msgs, vision_msgs and nav2_msgs: the nodes say so, and the tests generate them."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import generated_messages
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from live import Robot, node

if all(map(find_spec, generated_messages.PACKAGES)):
    pytest.skip("the message packages are installed", allow_module_level=True)


@pytest.mark.parametrize(
    "name, package", [("scene_places", "tf2_msgs"), ("scene_speed_limit", "nav2_msgs")]
)
def test_a_node_runs_without_its_messages_and_says_so_once(ros, name, package):
    robot = Robot()
    with node(robot, name):
        robot.diagnostics(DiagnosticStatus.STALE)
    robot.destroy_node()
    assert robot.log.count(f"{package} is not installed") == (find_spec(package) is None)


def test_the_live_paths_that_need_them(tmp_path):
    if missing := generated_messages.missing_tools():
        pytest.skip(f"generating the message packages needs {' and '.join(missing)}")
    environment = generated_messages.build(tmp_path, dict(os.environ))
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *generated_messages.TESTS]
    assert subprocess.run(command, env=environment, cwd=Path(__file__).parent).returncode == 0
