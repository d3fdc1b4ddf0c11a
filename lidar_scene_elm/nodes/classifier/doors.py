"""scene/doors and scene/door_distance, and the frame in which doors and the trail go out."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.node import Node
from std_msgs.msg import Float32, Header

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.registry import KnownDoor
from lidar_scene_elm.nodes.common.runtime import side_publisher
from lidar_scene_elm.scan.messages import quaternion_of
from lidar_scene_elm.scan.se2 import AT_REST, SE2
from lidar_scene_elm.scan.sweep import Sweep

try:
    from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose
except ImportError:
    Detection3DArray = None

_REPEAT_SECONDS = 0.5  # that a late subscriber waits at most
_HEIGHT = 2.0  # a lidar cannot measure it, but a box needs one


class DoorFrame:
    """The odometry's while that is trusted. Else the scan's, as TF knows no other."""

    def __init__(self) -> None:
        self.name = ""  # until there is a pose
        self._sweep: Sweep | None = None  # the last with a pose, if the frame is the scan's
        self._onto_the_odometry = SE2()

    @property
    def moves(self) -> bool:
        return self._sweep is not None

    @property
    def up(self) -> int:
        return self._sweep.mount.handedness if self._sweep else 1

    def update(self, sweep: Sweep, lidar_frame: str) -> None:
        if not (pose := sweep.pose):
            return
        self.name = (pose.odometry.frame if pose.odometry else lidar_frame).lstrip("/")
        self._sweep = None if pose.odometry else sweep
        if pose.odometry:
            drift = self._onto_the_odometry.compose(pose.robot.pose).between(pose.odometry.pose)
            if drift.size > AT_REST:  # else the doors would change, and go out, at every scan
                self._onto_the_odometry = pose.robot.pose.align_to(pose.odometry.pose)

    def point(self, point: complex) -> complex:
        """From the frame of the poses."""
        return self._sweep.in_own_frame(point) if self._sweep else self._onto_the_odometry(point)

    def doors(self, doors: Sequence[KnownDoor]) -> list[KnownDoor]:
        return [known._replace(door=self._door(known.door)) for known in doors]

    def _door(self, door: Door) -> Door:
        """Seen from below, left and right change places."""
        right, left = map(self.point, door.jambs[:: self.up])
        return door._replace(jambs=(right, left))


class DoorTopics:
    def __init__(self, node: Node) -> None:
        self._distance = side_publisher(node, Float32, "scene/door_distance")
        self._doors = Detection3DArray and side_publisher(node, Detection3DArray, "scene/doors")
        self._sent: Sequence[KnownDoor] | None = None
        self._sent_at = -math.inf
        self._distance_message = Float32()

    def publish_distance(self, metres: float) -> None:
        if self._distance.get_subscription_count():
            if metres != self._distance_message.data:
                self._distance_message.data = metres
            self._distance.publish(self._distance_message)

    def has_readers(self) -> bool:
        return bool(self._doors and self._doors.get_subscription_count())

    def publish_doors(
        self, doors: Sequence[KnownDoor], stamp: tuple[int, int], frame: str, up: int
    ) -> None:
        """Whenever they change, and now and then for a late subscriber. `up` is the sign of z."""
        due = doors != self._sent or time.monotonic() - self._sent_at > _REPEAT_SECONDS
        if due and self._doors:
            self._sent, self._sent_at = doors, time.monotonic()
            header = Header(stamp=Time(sec=stamp[0], nanosec=stamp[1]), frame_id=frame)
            detections = [_detection(door, header, up) for door in doors]
            self._doors.publish(Detection3DArray(header=header, detections=detections))


def _detection(known: KnownDoor, header: Header, up: int) -> Detection3D:
    """The box's x points through the door, and its y spans the jambs."""
    door = known.door
    *_, z, w = quaternion_of(door.yaw)
    pose = Pose(
        position=Point(x=door.position.real, y=door.position.imag, z=up * _HEIGHT / 2),
        orientation=Quaternion(z=z, w=w),
    )
    results = []
    for name in filter(None, ("door", known.state, known.name)):
        results.append(result := ObjectHypothesisWithPose())
        result.hypothesis.class_id, result.hypothesis.score = name, door.confidence
        result.pose.pose = pose
    detection = Detection3D(header=header, id=str(door.id), results=results)
    detection.bbox.center = pose
    detection.bbox.size = Vector3(x=door.depth, y=door.width, z=_HEIGHT)
    return detection
