"""What a lidar cannot see: its own robot, sectors that never return, and its blind side."""

from __future__ import annotations

import re

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import changed_ranges
from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE, front_of

AUTO, NONE = "auto", "none"
_ROBOT_REACH, _JITTER = 0.6, 0.025  # metres: the farthest part of a robot, and its range noise
_BEHIND_THE_PART = 0.1  # metres; a return from further away is of the surroundings
# A view is new if that share of its returns, and at least so many, have moved by so many metres.
_MOVED, _CHANGED_SHARE, _LEAST_RETURNS = 0.08, 0.35, 15
_VIEWS_KEPT, _VIEWS_NEEDED, _STEADY_SHARE = 40, 5, 0.6  # a part stays put in that share of views
_VIEWS_TO_DIE, _NARROWEST_DEAD_SECTOR = 300, 11  # views; degrees, beyond any dropout
_CHECK_SECONDS = 0.15  # so that a fast lidar costs no more
_NUMBER = r"\s*([-+]?\d+(?:\.\d+)?)\s*°?\s*"

SLIT_DEGREES = 20
"""A blind sector up to this wide is bridged from its sides, where memory has nothing for it."""

_WIDE = 45  # degrees of a blind sector that can turn the ring
_FRONT_COVERED = 170  # degrees of the front half, for a lidar that faces ahead


class BlindBearings:
    """Learns from views, which are rings that differ throughout from the view before.

    A parked robot gets no new views, and so learns nothing from the wall beside it. A return from
    beyond a blind spot always counts, so a wrong guess costs no more than the guess itself.
    """

    def __init__(self) -> None:
        self.blind = np.zeros(RING_SIZE, bool)
        self._hidden_within = np.zeros(RING_SIZE, np.float32)
        self._views = np.full((_VIEWS_KEPT, RING_SIZE), NO_RETURN, np.float32)
        self._count = 0
        self._unchanged = np.zeros(RING_SIZE, np.int32)  # views in a row that showed nothing new
        self._fill = np.full(RING_SIZE, NO_RETURN, np.float32)
        self._unchecked = 0.0

    def hidden(self, ring: np.ndarray) -> np.ndarray:
        """The degrees of this ring that show nothing of the surroundings."""
        return self.blind & (
            (ring < self._hidden_within) | (ring >= NO_RETURN) | (ring == self._fill)
        )

    def learn(self, ring: np.ndarray, visible: np.ndarray, elapsed: float) -> bool:
        """True if returns have just turned out to be the robot's own."""
        self._unchecked += elapsed
        if self._unchecked < _CHECK_SECONDS:
            return False
        self._unchecked, last = 0.0, self._views[(self._count - 1) % _VIEWS_KEPT]
        if self._count and not self._is_new_view(last, ring):
            return False
        same = ring == last if self._count else True
        self._unchanged = np.where((ring >= NO_RETURN) | same, self._unchanged + 1, 0)
        self._views[self._count % _VIEWS_KEPT] = ring
        self._count += 1
        if self._count < _VIEWS_NEEDED:
            return False
        had_parts, self._hidden_within = self._hidden_within.any(), self._own_parts()
        dead = self._dead(visible)
        self._fill = np.where(dead, ring, NO_RETURN)
        if not np.array_equal(blind := (self._hidden_within > 0) | dead, self.blind):
            self.blind = blind
        return bool(self._hidden_within.any() and not had_parts)

    def _is_new_view(self, last: np.ndarray, ring: np.ndarray) -> bool:
        changed, compared = changed_ranges(
            last, ring, _MOVED, (ring > _ROBOT_REACH) & (ring != last)
        )
        return changed > max(_CHANGED_SHARE * compared, _LEAST_RETURNS)

    def _own_parts(self) -> np.ndarray:
        """For each degree, the range up to which it shows the robot; a degree wider each way."""
        views, within = self._views[: self._count], np.zeros(RING_SIZE, np.float32)
        often_near = (np.count_nonzero(views < _ROBOT_REACH, axis=0) > len(views) / 2).nonzero()[0]
        if not len(often_near):
            return within
        ranges = views[:, often_near]
        usual = np.median(ranges, axis=0)
        steady = np.count_nonzero(np.abs(ranges - usual) < _JITTER, axis=0)
        needed = np.maximum(
            _STEADY_SHARE * np.count_nonzero(ranges < NO_RETURN, axis=0), _VIEWS_NEEDED
        )
        within[often_near] = np.where(steady >= needed, usual + _BEHIND_THE_PART, 0)
        return np.maximum.reduce([np.roll(within, step) for step in (-1, 0, 1)])

    def _dead(self, visible: np.ndarray) -> np.ndarray:
        """Wide sectors that have never returned, or not for very long."""
        dead = visible & (self._unchanged >= min(self._count, _VIEWS_TO_DIE))
        if np.count_nonzero(dead) < _NARROWEST_DEAD_SECTOR:
            return np.zeros(RING_SIZE, bool)
        return sectors_wider_than(dead, _NARROWEST_DEAD_SECTOR - 1)


def sectors(degrees: np.ndarray) -> list[tuple[int, int]]:
    """The first index and the width of each run of marked degrees."""
    if degrees.all():
        return [(0, RING_SIZE)]
    before = np.concatenate([degrees[-1:], degrees[:-1]])
    starts, ends = (degrees & ~before).nonzero()[0], (before & ~degrees).nonzero()[0]
    widths = (ends.take(ends.searchsorted(starts), mode="wrap") - starts) % RING_SIZE
    return list(zip(starts.tolist(), widths.tolist(), strict=True))


def sectors_wider_than(degrees: np.ndarray, limit: int) -> np.ndarray:
    wide = np.zeros(RING_SIZE, bool)
    for start, width in sectors(degrees):
        if width > limit:
            wide.put(np.arange(start, start + width), True, mode="wrap")
    return wide


def as_text(degrees: np.ndarray) -> str:
    """The form that `stated` reads."""
    firsts = [((start + 90) % RING_SIZE - 180, width) for start, width in sectors(degrees)]
    return ", ".join(f"{first}..{first + width - 1}" for first, width in sorted(firsts)) or NONE


def stated(text: str) -> np.ndarray | None:
    """The degrees that a setting such as "135..225, -50..-40" names; None for auto."""
    word, degrees = text.strip().lower(), np.zeros(RING_SIZE, bool)
    if word in (AUTO, ""):
        return None
    for part in re.split("[,;]", word) if word != NONE else ():
        match = re.fullmatch(rf"{_NUMBER}\.\.{_NUMBER}", part)
        if not match or max(abs(float(each)) for each in match.groups()) > RING_SIZE:
            form = f"{AUTO}, {NONE}, or degrees such as 135..225, -50..-40"
            raise InputError(f"blind_bearings must be {form}, not {text!r}")
        first, last = (round(float(each)) for each in match.groups())
        degrees.put(first + 90 + np.arange((last - first) % RING_SIZE + 1), True, mode="wrap")
    return degrees


class Lidar:
    def __init__(self, mount: Mount, stated: np.ndarray | None) -> None:
        self.mount = mount
        self._learner = BlindBearings() if stated is None else None
        self._unlearnt: tuple[np.ndarray, np.ndarray, float] | None = None
        self._use(np.zeros(RING_SIZE, bool) if stated is None else stated)

    def unblinded(
        self, ring: np.ndarray, visible: np.ndarray, elapsed: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ring and its visible degrees, without those that are blind."""
        self._unlearnt = (ring, visible, elapsed)
        if not self._any_blind:
            return ring, visible
        hidden = self._learner.hidden(ring) if self._learner else self.blind
        return np.where(hidden, np.float32(NO_RETURN), ring), visible & ~hidden

    def learn(self) -> bool:
        """From the last ring. True if returns have just turned out to be the robot's own."""
        unlearnt, self._unlearnt = self._unlearnt, None
        if not (self._learner and unlearnt):
            return False
        found_parts = self._learner.learn(*unlearnt)
        if self._learner.blind is not self.blind:
            self._use(self._learner.blind)
        return found_parts

    def _use(self, blind: np.ndarray) -> None:
        self.blind, self._any_blind = blind, bool(blind.any())
        slits = blind & ~sectors_wider_than(blind, SLIT_DEGREES)
        self.slits = slits if slits.any() else None


class FieldOfView:
    """All that the headers have covered, so that a scan whose span shrinks faces no other way."""

    def __init__(self) -> None:
        self._covered = np.zeros(RING_SIZE, bool)
        self._last: tuple[np.ndarray | None, np.ndarray | None] = (None, None)
        self._facing = 0

    def facing(self, visible: np.ndarray, blind: np.ndarray) -> int:
        """A lidar that faces sideways or backwards is read as if the robot faced that way."""
        if visible is self._last[0] and blind is self._last[1]:
            return self._facing
        self._last, self._covered, self._facing = (visible, blind), self._covered | visible, 0
        start, width = max(
            sectors(~self._covered | blind), key=lambda each: each[1], default=(0, 0)
        )
        seen = (np.arange(RING_SIZE) - start) % RING_SIZE >= width
        needed = min(_FRONT_COVERED, RING_SIZE - width - 11)  # a narrow lidar cannot cover it all
        if width > _WIDE and np.count_nonzero(front_of(seen)) < needed:
            self._facing = round(start + (width - 1) / 2 + 90) % RING_SIZE
        return self._facing
