"""Folders of earlier releases, whose places were turned by the yaw of the map's origin."""

from __future__ import annotations

from lidar_scene_elm.places.editing.edits import Edit, Edits, Verb
from lidar_scene_elm.places.places import Place, Places, Pose
from lidar_scene_elm.scan.rigid import Rigid, wrapped


class Unturn:
    """Nav2 ignores that yaw, so this brings all to where the robot's poses are."""

    def __init__(self, places: Places) -> None:
        origin = places.layout.origin
        self._back = Rigid(origin, places.layout.yaw).onto(Rigid(origin))

    def places(self, places: Places) -> Places:
        return places._replace(
            layout=places.layout._replace(yaw=0.0),
            by_id=self.listed(places.by_id),
            passages=[
                passage._replace(door=passage.door.moved(self._back)) for passage in places.passages
            ],
            keepouts=tuple(z._replace(corners=self._points(z.corners)) for z in places.keepouts),
        )

    def listed(self, by_id: dict[int, Place]) -> dict[int, Place]:
        return {n: p._replace(pose=self._pose(p.pose, p.own_pose)) for n, p in by_id.items()}

    def edits(self, edits: Edits) -> Edits:
        landmarks = {digest: self._points(walls) for digest, walls in edits.landmarks.items()}
        return Edits(tuple(map(self._edit, edits.items)), landmarks)

    def _edit(self, edit: Edit) -> Edit:
        value = edit.value
        if edit.verb is Verb.GOAL:
            value = self._pose(value, True)
        elif edit.verb is Verb.PAINT:
            value = value | {"yaw": value["yaw"] + self._back.turn}
        return edit._replace(points=self._points(edit.points), value=value)

    def _points(self, points: tuple[complex, ...]) -> tuple[complex, ...]:
        return tuple(self._back(point) for point in points)

    def _pose(self, pose: Pose, faces_something: bool) -> Pose:
        point, yaw = self._back(complex(*pose[:2])), pose[2] + faces_something * self._back.turn
        return round(point.real, 3), round(point.imag, 3), round(wrapped(yaw), 4)
