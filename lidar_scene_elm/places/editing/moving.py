"""Places and edits, carried into the frame of another map."""

from __future__ import annotations

from collections.abc import Callable

from lidar_scene_elm.places.editing.edits import Edit, Edits, Verb
from lidar_scene_elm.places.places import Place, Places, Pose
from lidar_scene_elm.scan.se2 import SE2, wrapped


def moved_places(places: Places, move: SE2) -> Places:
    """Their cells stay as they are, under a layout that is turned."""
    layout = places.layout
    return places._replace(
        layout=layout._replace(origin=move(layout.origin), yaw=layout.yaw + move.yaw),
        by_id=moved_listing(places.by_id, move),
        passages=[passage._replace(door=passage.door.moved(move)) for passage in places.passages],
        keepouts=tuple(z._replace(corners=_points(z.corners, move)) for z in places.keepouts),
        spots=tuple(spot._replace(pose=moved_pose(spot.pose, move)) for spot in places.spots),
    )


def moved_listing(by_id: dict[int, Place], move: SE2) -> dict[int, Place]:
    """A pose that the user has not set faces nothing in particular, and keeps its yaw."""
    poses = {n: moved_pose(place.pose, move) for n, place in by_id.items()}
    return {
        n: place._replace(pose=poses[n] if place.own_pose else (*poses[n][:2], place.pose[2]))
        for n, place in by_id.items()
    }


def moved_edits(edits: Edits, move: SE2) -> Edits:
    landmarks = {digest: _points(walls, move) for digest, walls in edits.landmarks.items()}
    return Edits(tuple(_moved_edit(edit, move) for edit in edits.items), landmarks)


def realigned(
    edits: Edits, move: SE2, local_transform: Callable[[complex], SE2]
) -> tuple[Edits, str]:
    """`moved_edits`, but each zone and spot takes the move of its own part of the map.

    The text names those for which that is another, and is empty if there are none.
    """
    moved, items, names = moved_edits(edits, move), [], []
    for edit, usual in zip(edits.items, moved.items, strict=True):
        middle = sum(edit.points) / len(edit.points)
        own = local_transform(middle) if edit.verb in (Verb.KEEPOUT, Verb.SPOT) else move
        items.append(usual if own == move else _moved_edit(edit, own))
        if own != move:
            names.append(f"{edit.value!r} by {abs(own(middle) - move(middle)):.1f} m")
    text = f"the map is bent, so these follow the walls near them: {', '.join(names)}; check them"
    return moved._replace(items=tuple(items)), text if names else ""


def moved_pose(pose: Pose, move: SE2) -> Pose:
    point = move(complex(*pose[:2]))
    return round(point.real, 3), round(point.imag, 3), round(wrapped(pose[2] + move.yaw), 4)


def _moved_edit(edit: Edit, move: SE2) -> Edit:
    value = edit.value
    if edit.verb is Verb.GOAL:
        value = moved_pose(value, move)
    elif edit.verb is Verb.PAINT:
        value = value | {"yaw": value["yaw"] + move.yaw}
    return edit._replace(points=_points(edit.points, move), value=value)


def _points(points: tuple[complex, ...], move: SE2) -> tuple[complex, ...]:
    return tuple(move(point) for point in points)
