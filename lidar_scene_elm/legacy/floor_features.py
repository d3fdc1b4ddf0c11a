"""The feature set `floor`: what lies round a spot of an overview, with its doors shut and open.

No feature tells a direction. Floods run on windows of 64 × 64 cells, each row the bits of one
integer. Shapes are in brackets, with N for the spots.

Stored models depend on every value here.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.legacy.plan import COARSE, FREE, UNSEEN, WALL, Overview
from lidar_scene_elm.local_map.grid import flat_indices

FLOOR_FEATURE_COUNT = 109
MOST_LEAD = 8.0

_DOOR = 3  # a fourth state of a cell
_PAST_THE_JAMBS = 0.15  # metres, so that a shut door meets its wall
_RAYS, _STEPS, _STEP = 60, 64, 0.1
_RANGE_RANKS, _CHORD_RANKS = [0, 6, 15, 24, 33, 42, 50, 56, 59], [0, 4, 10, 17, 24, 29]
_BAND_EDGES, _JUMPS = np.array([1.0, 1.8, 3.0]), np.array([0.3, 0.8, 2.0])[:, None, None]
_SIDE, _ROUNDS = 64, (6, 12, 20, 34)
_ONE = np.uint64(1)  # numpy 1 would turn the rows into floats for a plain 1
_BITS = (
    np.unpackbits(np.arange(2**16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(1, np.uint8)
)
_WINDOW = (np.arange(_SIDE) - _SIDE // 2 + 1j * (np.arange(_SIDE)[:, None] - _SIDE // 2)).ravel()
_RINGS = (
    np.searchsorted([1.0, 1.8, 2.7, 3.7, 4.7], np.abs(_WINDOW) * COARSE)[:, None] == range(5)
).astype(np.float32)
_WIDE_WINDOW = 2.5 * _WINDOW[np.abs(_WINDOW) < 31][::2]  # a sample of the cells within 12 m
_WIDE_RINGS = (np.searchsorted([5, 8], np.abs(_WIDE_WINDOW) * COARSE)[:, None] == range(3)).astype(
    np.float32
)
_WIDE_CELL_AREA = 2 * (2.5 * COARSE) ** 2
_MOMENTS, _WIDE_MOMENTS = (
    np.array([each**0, each, each**2, np.abs(each) ** 2], np.complex64).T.copy().view(np.float32)
    for each in (_WINDOW, _WIDE_WINDOW)
)


def with_doors(overview: Overview, doors: Iterable[Door]) -> Overview:
    """A copy in which those doors are drawn."""
    states, last = overview.states.copy(), np.array(overview.states.shape)[:, None] - 1
    for door in doors:
        reach = door.width / 2 + _PAST_THE_JAMBS
        line = np.add.outer([-0.04, 0.04], 1j * np.arange(-reach, reach, 0.05)).ravel()
        cells = (door.position + line * door.through - overview.origin) / COARSE
        rows, columns = np.clip([cells.imag, cells.real], 0, last).astype(np.intp)
        states[rows, columns] = np.where(states[rows, columns] == WALL, WALL, _DOOR)
    return overview._replace(states=states)


def floor_features(overview: Overview, spots: np.ndarray) -> np.ndarray:
    """All but the last group, for N spots of an overview with its doors drawn."""
    states = overview.states
    cells = flat_indices((spots - overview.origin) / COARSE, states.shape[1])
    rays, wide = (states.take(np.add.outer(cells, each)) for each in _offsets(states.shape[1]))
    corners = np.column_stack(np.divmod(cells, states.shape[1])) - _SIDE
    blocks = np.array([states[r : r + 2 * _SIDE, c : c + 2 * _SIDE] for r, c in corners.tolist()])
    columns = [*_views(rays), *_floods(blocks), *_building(wide == FREE)]
    return np.arcsinh(np.concatenate(columns, axis=1, dtype=np.float32))


def building_length(rows: np.ndarray) -> float:
    """Metres: the most that any of these spots sees, of the floor within 12 m."""
    return float(np.sinh(rows[:, FLOOR_FEATURE_COUNT - 5].max()))


def with_leads(rows: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The whole rows, given the scene ELM's margin at each spot."""
    margins = np.clip(margins, -MOST_LEAD, MOST_LEAD)
    return np.column_stack([rows, margins, np.tanh(margins / 2)]).astype(np.float32)


@lru_cache(maxsize=2)
def _offsets(columns: int) -> list[np.ndarray]:
    """How a flat index changes along the rays, and over the wide window."""
    steps = np.arange(2, _STEPS + 2) * _STEP / COARSE
    rays = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)[:, None] * steps
    cells = (rays, _WIDE_WINDOW)
    return [(each.imag.round() * columns + each.real.round()).astype(np.intp) for each in cells]


def _views(rays: np.ndarray) -> list[np.ndarray]:
    """The first four groups, of the cells [N, rays, steps]."""
    count = len(rays)
    rays[..., -1] = UNSEEN
    stops = np.stack([rays != FREE, (rays == WALL) | (rays == UNSEEN)], axis=1).argmax(axis=3)
    ranges = (stops + 2) * np.float32(_STEP)  # [N, 2, rays]
    chords = ranges[..., : _RAYS // 2] + ranges[..., _RAYS // 2 :]
    shut = ranges[:, 0]
    kinds = np.take_along_axis(rays, stops[:, 0, :, None], 2)[..., 0]
    bins = np.maximum(kinds, 1).astype(np.intp) * 4 - 4 + _BAND_EDGES.searchsorted(shut)
    bins += 12 * np.arange(count)[:, None]
    ends = np.bincount(bins.ravel(), shut.ravel() * (2 * np.pi / _RAYS), 12 * count)
    return [
        np.sort(ranges).take(_RANGE_RANKS, axis=2).reshape(count, -1),
        np.sort(chords).take(_CHORD_RANKS, axis=2).reshape(count, -1),
        ends.reshape(count, 12),
        np.count_nonzero(np.abs(shut - np.roll(shut, 1, axis=1)) > _JUMPS, axis=2).T,
    ]


def _floods(blocks: np.ndarray) -> list[np.ndarray]:
    """The next four groups, of the cells [N, 128, 128]."""
    count, middle = len(blocks), slice(_SIDE // 2, -_SIDE // 2)
    near = blocks[:, middle, middle].reshape(count, -1)
    marks = np.stack([near == FREE, near == WALL, near == _DOOR], axis=1)
    free, wall, door = _packed(marks).transpose(1, 0, 2)
    wide = _shrunk(_shrunk(free, diagonal=True))
    seed = np.zeros_like(free)
    seed[:, _SIDE // 2] = 1 << _SIDE // 2
    for _ in range(3):  # far enough to reach the wide ways from beside a wall
        seed |= _grown(seed) & free
    pairs = (blocks[:, ::2] == FREE) & (blocks[:, 1::2] == FREE)
    far = _packed((pairs[..., ::2] & pairs[..., 1::2]).reshape(count, -1))
    # Within doors; through doors; at least 0.75 m wide; at least 1.05 m wide; twice as far.
    ways = np.stack([free, free | door, wide, _shrunk(wide), far], axis=1)
    ways = np.asfortranarray(ways)  # so that a shift of rows moves whole blocks of memory
    flood, stages = np.asfortranarray(seed[:, None] & ways), []
    for number in range(1, _ROUNDS[-1] + 1):
        if number % 2:
            flood = _grown(flood) & ways
        else:  # along the rows and then the columns, which rounds the flood but cuts no corner
            flood = _up_and_down((flood | flood << _ONE | flood >> _ONE) & ways) & ways
        if number in _ROUNDS:
            stages.append(flood)
    floods = np.ascontiguousarray(np.stack(stages, axis=2))  # [N, ways, stages, 64]
    others = np.stack([wall, door, ~(free | wall | door)], axis=1)
    shores = _grown(floods[:, :1]) & others[:, :, None]
    return [
        _count(floods).reshape(count, -1) * COARSE**2,
        _count(shores).reshape(count, -1) * COARSE,
        *_shapes(_unpacked(flood[:, [0, 2, 4]]), _MOMENTS),
        (marks.astype(np.float32) @ _RINGS).reshape(count, -1) * COARSE**2,
    ]


def _building(free: np.ndarray) -> list[np.ndarray]:
    """A home ends within the window, and an office does not."""
    areas = free.astype(np.float32) @ _WIDE_RINGS * _WIDE_CELL_AREA
    return [areas, *_shapes(free[:, None], _WIDE_MOMENTS)]


def _shapes(cells: np.ndarray, moments: np.ndarray) -> list[np.ndarray]:
    """Of marked cells [N, kinds, cells], from their second moments."""
    sums = (cells.astype(np.float32) @ moments).view(np.complex64)
    _, middle, square, size = np.moveaxis(sums / np.maximum(sums[..., :1].real, 1), 2, 0)
    spread, stretch = size.real - np.abs(middle) ** 2, np.abs(square - middle**2)
    sides = (np.sqrt(6 * np.maximum(spread + sign * stretch, 0)) for sign in (1, -1))
    return [each * COARSE for each in (*sides, np.abs(middle))]


def _packed(marks: np.ndarray) -> np.ndarray:
    return np.packbits(marks, axis=-1, bitorder="little").view(np.uint64)


def _unpacked(rows: np.ndarray) -> np.ndarray:
    return np.unpackbits(np.ascontiguousarray(rows).view(np.uint8), axis=-1, bitorder="little")


def _count(rows: np.ndarray) -> np.ndarray:
    return np.asarray(_BITS.take(rows.view(np.uint16)).sum(axis=-1))


def _up_and_down(rows: np.ndarray) -> np.ndarray:
    grown = rows.copy(order="K")
    grown[..., 1:] |= rows[..., :-1]
    grown[..., :-1] |= rows[..., 1:]
    return grown


def _grown(rows: np.ndarray) -> np.ndarray:
    return _up_and_down(rows) | rows << _ONE | rows >> _ONE


def _shrunk(rows: np.ndarray, diagonal: bool = False) -> np.ndarray:
    others = ~rows
    return ~(_up_and_down(others | others << _ONE | others >> _ONE) if diagonal else _grown(others))
