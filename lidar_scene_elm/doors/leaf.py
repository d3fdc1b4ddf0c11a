"""What one sweep shows of a door: that it is shut, open, or blocked by what may be its leaf."""

from __future__ import annotations

import cmath
import math

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.scan.ring import DIRECTIONS, NO_RETURN
from lidar_scene_elm.scan.sweep import Pose

OPEN, SHUT = "open", "shut"

REACH = 3.2
"""Metres from a door within which enough beams meet it."""

_IN_THE_WAY = 0.15  # metres from the threshold at which the lidar itself shows that it is open
_STEEPEST = math.cos(math.radians(62))  # a flatter view shows the reveal, not the leaf
_JAMB = 0.08  # metres at each side that do not count, since the jambs are only estimated
_BEYOND_THE_WALL = 0.3  # metres from its estimated faces within which a leaf hangs
_MOST_THICKER = 0.35  # metres of slack that a beam must pass too, to show that the door is open
_FEWEST_BEAMS, _LEAST_IN_VIEW = 5, 0.35  # on a leaf; and their share of those aimed at it
_OPEN_SHARE = 0.25  # of the beams between the jambs pass; a person leaves more
_STRAY_SHARE = 0.08  # may pass a shut one, through the crack at a jamb
_LEAF_SHARE, _LEAF_SPAN = 0.8, 0.7  # of the returns lie on it; of the opening is covered by them
_ROUGHNESS, _SKEW = 0.035, math.tan(math.radians(20))  # metres off a line, as a body is; its slope


def state_of(door: Door, ring: np.ndarray, pose: Pose, slack: float = 0.0) -> str | None:
    """None if the door is not in view. The door may be `slack` metres from where it seems."""
    lidar, half = door.offset(pose.position), door.width / 2
    if abs(lidar.real) < _IN_THE_WAY:
        return OPEN if abs(lidar.imag) < half else None
    if abs(lidar) > REACH or abs(lidar.real) < _STEEPEST * (abs(lidar) - half):
        return None
    # In the door's frame, mirrored so that the lidar is before it: depth + i sideways.
    beams, before = DIRECTIONS * (cmath.rect(1, pose.heading) / door.through), -abs(lidar.real)
    towards = beams.real if lidar.real < 0 else -beams.real
    sideways = lidar.imag - before * beams.imag / np.maximum(towards, 1e-3)
    aimed = (towards > _STEEPEST) & (np.abs(sideways) < half - _JAMB + slack) & (ring < NO_RETURN)
    depths, sideways = before + (ring * towards)[aimed], sideways[aimed]
    middle, thickness = np.abs(sideways) < half - _JAMB, door.depth / 2 + _BEYOND_THE_WALL
    if (count := np.count_nonzero(middle)) < _FEWEST_BEAMS:
        return None
    passed = depths > thickness + min(slack, _MOST_THICKER)
    if np.count_nonzero(passed & middle) >= _OPEN_SHARE * count:
        return OPEN
    beside_an_opening = slack > _JAMB and passed.any()  # the door may really be there
    if beside_an_opening or np.count_nonzero(passed) > _STRAY_SHARE * count:
        return None
    # From aside, a beam that is aimed at the door may end on a wall next to it.
    ends = lidar.imag + (ring * beams.imag)[aimed]
    on_it = middle & (np.abs(depths) <= thickness) & (np.abs(ends) < half + _JAMB)
    in_view = np.count_nonzero(middle & (depths >= -thickness))  # past those who stand before it
    if np.count_nonzero(on_it) < max(_LEAF_SHARE * in_view, _LEAST_IN_VIEW * count, _FEWEST_BEAMS):
        return UNKNOWN if in_view > _LEAF_SHARE * count else None
    if _is_a_leaf(ends[on_it], depths[on_it], 2 * (half - _JAMB)):
        return SHUT
    return UNKNOWN if in_view > _LEAF_SHARE * count else None


def _is_a_leaf(sideways: np.ndarray, depths: np.ndarray, opening: float) -> bool:
    """Flat, along the threshold, and from jamb to jamb."""
    if sideways.max() - sideways.min() < _LEAF_SPAN * opening:
        return False
    kept = np.abs(depths - np.sort(depths)[len(depths) // 2]) < _SKEW * opening / 2
    for _ in range(2):  # the second line leaves out the reveals, and someone who leans on it
        across, deep = sideways - sideways[kept].mean(), depths - depths[kept].mean()
        slope = (across[kept] @ deep[kept]) / max(across[kept] @ across[kept], 1e-9)
        kept = np.abs(deep - slope * across) < _ROUGHNESS
        if np.count_nonzero(kept) < len(kept) / 2:
            return False
    return bool(abs(slope) < _SKEW and np.count_nonzero(kept) >= _LEAF_SHARE * len(kept))
