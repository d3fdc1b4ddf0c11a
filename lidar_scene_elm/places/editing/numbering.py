"""Ids, names and poses for segments. Places that were there before keep theirs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.labels import usual_name
from lidar_scene_elm.doors.door import SAME_DOOR, Door
from lidar_scene_elm.maps.occupancy_grid import Layout
from lidar_scene_elm.places.names import with_door_names
from lidar_scene_elm.places.navigation.goals import clearance_of, clearest_pose
from lidar_scene_elm.places.places import MOST_ID, Passage, Place, Places, Pose, Segments, sides_of

_SHARE_OF_THE_OLD, _SHARE_OF_THE_NEW = 0.3, 0.5  # an overlap of either makes it the same place
_LASTING = ("door_names", "keepouts", "spots", "robot_radius")


def named(segments: Segments, layout: Layout, frame: str, earlier: Places | None = None) -> Places:
    areas = np.bincount(segments.ids.ravel()) * layout.resolution**2
    same = _matches(segments.ids, areas, layout, earlier) if earlier else {}
    fresh, last_id = _fresh_ids(earlier), earlier.last_id if earlier else 0
    ids_of, by_id = np.zeros(len(areas), np.uint16), {}
    for number, box in enumerate(ndimage.find_objects(segments.ids), 1):
        if box is None:
            continue
        kind, old = segments.kinds[number], same.get(number)
        pose = _pose(segments.ids[box] == number, layout.of_window(box), old)
        if old and earlier:
            own_pose = old.own_pose and pose == old.pose
            place = old._replace(kind=old.kind if old.own_kind else kind, own_pose=own_pose)
            place = place.with_a_fitting_name(earlier)
        else:
            last_id = next(fresh)
            place = Place(last_id, usual_name(kind, last_id), kind, 0.0, pose)
        by_id[place.id] = place._replace(area=round(float(areas[number]), 2), pose=pose)
        ids_of[number] = place.id
    ids = ids_of[segments.ids]
    sided = ((door, sides) for door in segments.doors if (sides := sides_of(door, ids, layout)))
    places = Places(ids, layout, frame, dict(sorted(by_id.items())), [], last_id)
    if earlier:
        places = places._replace(**{name: getattr(earlier, name) for name in _LASTING})
    return with_door_names(_numbered(places, sorted(sided, key=lambda e: sorted(e[1])), earlier))


def _numbered(
    places: Places, doors: list[tuple[Door, tuple[int, int]]], earlier: Places | None
) -> Places:
    """A door keeps the id of the one that was there. An id that has gone is never given again."""
    old = earlier.doors if earlier else []
    last = max([earlier.last_door_id if earlier else 0, *(door.id for door in old)])
    apart = np.abs(np.subtract.outer([d.position for d, _ in doors], [d.position for d in old]))
    pairs, numbers = np.argwhere(apart < SAME_DOOR), dict[int, int]()
    taken = set()
    for new, was in pairs[apart[tuple(pairs.T)].argsort()].tolist():
        if new not in numbers and was not in taken:
            numbers[new] = old[was].id
            taken.add(was)
    passages = []
    for index, (door, sides) in enumerate(doors):
        last += index not in numbers
        passages.append(Passage(door._replace(id=numbers.get(index, last)), sides))
    return places._replace(passages=sorted(passages, key=lambda p: p.door.id), last_door_id=last)


def _fresh_ids(earlier: Places | None) -> Iterator[int]:
    old = earlier.by_id if earlier else {}
    taken = {str(number) for number in old} | {p.name.rpartition("_")[2] for p in old.values()}
    numbers = (n % MOST_ID + 1 for n in itertools.count(earlier.last_id if earlier else 0))
    return (number for number in numbers if str(number) not in taken)


def _matches(ids: np.ndarray, areas: np.ndarray, layout: Layout, old: Places) -> dict[int, Place]:
    """Names that the user gave first, then the largest overlaps, and each old place once."""
    points = layout.some_points(ids > 0)
    pairs = layout.sample(ids, points).astype(np.int64) << 16 | old.layout.sample(old.ids, points)
    keys, counts = np.unique(pairs, return_counts=True)
    overlaps = counts * areas[1:].sum() / max(len(points), 1)
    same: dict[int, Place] = {}
    unmatched = dict(old.by_id)
    given = np.isin(keys & MOST_ID, [n for n, place in old.by_id.items() if place.own_name])
    order = np.lexsort((-overlaps, ~given))
    for overlap, key in zip(overlaps[order].tolist(), keys[order].tolist(), strict=True):
        number, old_id = divmod(key, 1 << 16)
        if number not in same and old_id in unmatched:
            old_area = unmatched[old_id].area
            if overlap > min(_SHARE_OF_THE_OLD * old_area, _SHARE_OF_THE_NEW * areas[number]):
                same[number] = unmatched.pop(old_id)
    return same


def _pose(inside: np.ndarray, layout: Layout, old: Place | None) -> Pose:
    """Programs drive to it, so an earlier pose stays while it lies in the place."""
    if old and layout.sample(inside, complex(*old.pose[:2])):
        return old.pose
    return clearest_pose(clearance_of(inside), layout)
