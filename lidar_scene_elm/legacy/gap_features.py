"""The feature set `gap`: a virtual scan in a gap, the barrier it lies in, and what its ends are.

A virtual scan is what a lidar would see from a chosen spot of a plan. Bearings start along the gap
and turn towards its far side. The sturdier end comes first, so a mirrored gap reads the same.
Shapes are in brackets, with N for the gaps.

Stored models depend on every value here.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.legacy.plan import FREE, WALL, Plan
from lidar_scene_elm.local_map.grid import CELL
from lidar_scene_elm.scan.features import geometric_features
from lidar_scene_elm.scan.ring import FAR

GAP_FEATURE_COUNT = 406

_STEP = 0.1  # metres along a ray
_SCAN_BEARINGS, _SCAN_STEPS = np.arange(0, 360, 2), 45
_WALL_SKIN = 0.03  # a plan's walls are thickened, so rays end a little early
_END_BEARINGS, _END_STEPS = np.arange(-98, 99, 7), 16
_LINE_OFFSETS, _LINE_STEPS = np.arange(-2, 3) * 0.15j, 40
_LINE_BEARINGS = (np.arange(-30, 31, 6)[:, None] + (0, 180)).ravel()
_LINE_SPANS = (np.arange(_LINE_STEPS)[:, None] < (16, 26, 40)).astype(np.float32)

_RAY_METRES = _SCAN_STEPS * _STEP


class GapFrames(NamedTuple):
    """Each field is [N]. `along` points to the sturdier end, and `through` to the far side."""

    middle: np.ndarray
    along: np.ndarray
    through: np.ndarray
    width: np.ndarray

    def to_plan(self, points: np.ndarray) -> np.ndarray:
        along, through = self.along[:, None], self.through[:, None]
        return self.middle[:, None] + points.real * along + points.imag * through


def gap_features(
    plan: Plan, ends: np.ndarray, viewer: complex | np.ndarray
) -> tuple[np.ndarray, GapFrames]:
    """Features [N, GAP_FEATURE_COUNT] of gaps with these ends [N, 2], seen from `viewer`."""
    count = len(ends)
    if not count:
        return np.empty((0, GAP_FEATURE_COUNT), np.float32), GapFrames(*np.empty((4, 0)))
    middle, span = (ends[:, 0] + ends[:, 1]) / 2, ends[:, 0] - ends[:, 1]
    width = np.abs(span)
    along = span / width
    hand = np.where(((viewer - middle) * along.conj()).imag < 0, 1, -1)
    degrees = np.angle(along, deg=True).round().astype(np.intp)

    # Each end looks outwards at bearing 0, so the second one's bearings are mirrored.
    outwards, hands = degrees[:, None] + (0, 180), hand[:, None] * (1, -1)
    circles, reach = _ends(_cast(plan, ends, outwards, hands, _END_BEARINGS, _END_STEPS))
    swap = reach[:, 0].sum(axis=1) < reach[:, 1].sum(axis=1)
    order = np.arange(2 * count).reshape(count, 2) ^ swap[:, None]
    frames = GapFrames(middle, np.where(swap, -along, along), along * 1j * hand, width)
    first = order[:, :1]
    outwards, hands = outwards.take(first), hands.take(first)

    rays = _cast(plan, middle[:, None], outwards, hands, _SCAN_BEARINGS, _SCAN_STEPS)[:, 0]
    lines = _cast(plan, frames.to_plan(_LINE_OFFSETS), outwards, hands, _LINE_BEARINGS, _LINE_STEPS)
    columns = [
        np.minimum(width[:, None], (np.inf, 0.75, 1.2)),
        geometric_features(_ring(rays)),
        np.sqrt(_first(rays[:, ::3] != FREE).reshape(count, -1, 3).max(axis=2)),
        *_barrier(lines, width),
        *(each.reshape(2 * count, -1)[order].reshape(count, -1) for each in (circles, reach)),
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32), frames


def _ring(rays: np.ndarray) -> np.ndarray:
    """The virtual scans [N, 360] of the cells along rays [N, 180, steps]."""
    ranges = _first(rays == WALL)
    ranges = np.where(ranges > _RAY_METRES - _STEP / 2, np.float32(FAR), ranges + _WALL_SKIN)
    ring = ranges.repeat(2, axis=1)
    following = np.roll(ranges, -1, axis=1)
    np.copyto(ring[:, 1::2], (ranges + following) / 2, where=np.abs(following - ranges) < 0.25)
    return ring


def _barrier(lines: np.ndarray, width: np.ndarray) -> list[np.ndarray]:
    """A door lies in a long straight wall, though clutter may turn the gap a little against it.

    `lines` [N, offsets, angles × 2 ends, steps] are the cells on lines through and beside the gap.
    Each is measured from the gap's ends out to three spans.
    """
    count = len(lines)
    past_the_ends = np.arange(1, _LINE_STEPS + 1) * _STEP > width[:, None] / 2
    spans = past_the_ends[:, :, None] * _LINE_SPANS  # [N, steps, spans]
    spans /= spans.sum(axis=1, keepdims=True)
    lines = lines.reshape(count, -1, _LINE_STEPS)
    wall, free = (  # each [N, lines, 2, spans]
        ((lines == state).astype(np.float32) @ spans).reshape(count, -1, 2, 3)
        for state in (WALL, FREE)
    )
    soundness = wall - free
    both = soundness[:, :, 0] + soundness[:, :, 1]
    longest = both[..., 2].reshape(count, len(_LINE_OFFSETS), -1)  # [N, offsets, angles]
    soundest = np.arange(count), both[..., 2].argmax(axis=1)
    return [
        both.max(axis=1),
        np.minimum(soundness[:, :, 0], soundness[:, :, 1]).max(axis=1),
        soundness.max(axis=1).reshape(count, -1),
        (free[:, :, 0] + free[:, :, 1]).min(axis=1),
        np.maximum(free[:, :, 0], free[:, :, 1]).min(axis=1),
        wall[soundest].reshape(count, -1),
        free[soundest].reshape(count, -1),
        longest.max(axis=1),
        longest.max(axis=2),
    ]


def _ends(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two end_ groups [N, 2, size] of the cells round the ends [N, 2, bearings, steps]."""
    every = np.ones(len(_END_BEARINGS), np.float32)
    # A wall crosses every circle round its end, whereas a person crosses only the smallest.
    wall_circles = every @ (states == WALL).astype(np.float32)
    free_circles = every @ (states == FREE).astype(np.float32) / len(every)
    circles = np.concatenate([np.minimum(wall_circles / 3, 1), free_circles], axis=2)
    reach = [
        _first(wall_circles == 0),
        _first(free_circles > 0.9),
        _first(states != WALL).max(axis=2),
        _first(states == FREE).max(axis=2),
    ]
    return circles, np.stack(reach, axis=2)


def _first(stops: np.ndarray) -> np.ndarray:
    """Metres along the last axis to the first true value, or to its end. Overwrites `stops`."""
    stops[..., -1] = True
    return (stops.argmax(axis=-1) + 1).astype(np.float32) * _STEP


def _cast(
    plan: Plan,
    spots: np.ndarray,
    zeros: np.ndarray,
    hands: np.ndarray,
    bearings: np.ndarray,
    steps: int,
) -> np.ndarray:
    """The cells [N, spots, bearings, steps] along rays. Bearings turn from `zeros` degrees."""
    degrees = (zeros[..., None] + hands[..., None] * bearings) % 360
    offsets = _ray_offsets(plan.states.shape[1], steps).take(degrees, axis=0)
    starts = plan.cells_at(spots)[..., None, None]
    cells = np.add(offsets, starts, out=offsets if offsets.shape[1] == starts.shape[1] else None)
    return plan.states.take(cells, mode="clip")


@lru_cache(maxsize=4)
def _ray_offsets(columns: int, steps: int) -> np.ndarray:
    """[360, steps]: how a flat index changes along a ray at each degree."""
    cells = (
        np.exp(1j * np.radians(np.arange(360)))[:, None] * np.arange(1, steps + 1) * _STEP / CELL
    )
    return (cells.imag.round() * columns + cells.real.round()).astype(np.intp)
