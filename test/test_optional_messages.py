"""Without tf2_msgs, vision_msgs and nav2_msgs, the nodes run and say what is off."""

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from live import Robot, classifier, node
from scenes import box_scan

pytestmark = pytest.mark.usefixtures("ros")


@pytest.mark.parametrize(
    "name, package", [("scene_places", "tf2_msgs"), ("scene_speed_limit", "nav2_msgs")]
)
def test_a_node_runs_without_its_messages_and_says_so_once(name, package):
    robot = Robot()
    with node(robot, name, without=[package]):
        robot.diagnostics(DiagnosticStatus.STALE)
    robot.destroy_node()
    assert robot.log.count(f"{package} is not installed") == 1


def test_the_classifier_labels_without_them():
    with classifier(without=["tf2_msgs", "vision_msgs", "PIL", "scipy"]) as robot:
        assert robot.ask(box_scan())[0] == "room"
    assert robot.log.count("tf2_msgs is not") == robot.log.count("vision_msgs is not") == 1
