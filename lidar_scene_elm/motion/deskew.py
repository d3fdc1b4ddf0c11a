"""Undoing the robot's motion during a scan, where the scans show that no driver has done so."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.motion.icp import Surfaces, align
from lidar_scene_elm.scan.ring import DIRECTIONS, FAR, NO_RETURN, RING_SIZE
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Sweep

# A header says how long a scan takes. It does not say which beam came first, or if that is undone.
_UNDONE, _FIRST_TO_LAST, _LAST_TO_FIRST = range(3)
_HARMLESS_METRES, _HARMLESS_RADIANS = 0.04, 0.008  # during a scan; the ring is no finer
_MIN_TURN_DIFFERENCE = 0.035  # by which the turns during two scans must differ, for a comparison
_NEAR = 0.7  # metres and radians together between those scans
_LONGEST_GAP = 0.6  # seconds between scans, over which the motion is even
_FEWEST_POINTS, _ON_THE_LINE = 30, 0.03  # metres
_LEAD, _COMPARISONS = (
    0.2,
    40,
)  # of their summed residuals that an order needs; after so many it stays
_DEGREES = np.arange(RING_SIZE)


class Deskewer:
    def __init__(self) -> None:
        self._order, self._residuals, self._comparisons = _UNDONE, np.zeros(3), 0
        self._last = Sweep(0)
        self._earlier: tuple[Sweep, SE2] | None = None  # with the lidar's motion during it

    @property
    def matters(self) -> bool:
        return self._order != _UNDONE

    def deskewed(self, sweep: Sweep, during: SE2) -> Sweep:
        """As if all beams were measured at its stamp. `during` is the lidar's motion meanwhile."""
        return sweep._replace(ring=_deskewed(sweep, during, self._order))

    def update(self, newest: Sweep) -> Sweep | None:
        """Takes a raw sweep, whose pose tells how the lidar moved during the one before.

        Returns that one, deskewed, if the lidar has skew.
        """
        sweep, self._last = self._last, newest
        if not newest.seconds or newest.elapsed > _LONGEST_GAP:
            return None
        if not (step := _short_step(sweep, newest)):
            return None
        during = step.times(sweep.seconds / max(newest.elapsed, sweep.seconds))
        if self._comparisons < _COMPARISONS:
            self._learn(sweep, during)
        return self.deskewed(sweep, during) if self.matters else None

    def _learn(self, sweep: Sweep, during: SE2) -> None:
        """From two raw sweeps that turned differently; those skewed alike tell nothing."""
        earlier, self._earlier = self._earlier, (sweep, during)
        if not (earlier and (step := _short_step(earlier[0], sweep))):
            return
        if abs(during.yaw - earlier[1].yaw) < _MIN_TURN_DIFFERENCE:
            self._earlier = earlier if step.size < _NEAR / 2 else self._earlier
            return
        pairs = (
            [_deskewed(*each, order) for each in (earlier, (sweep, during))] for order in range(3)
        )
        residuals = np.array([_residual(Surfaces.of(a), Surfaces.of(b), step) for a, b in pairs])
        self._residuals += residuals
        self._comparisons += 1
        best = int(self._residuals.argmin())
        self._order = best if self._residuals[_UNDONE] - self._residuals[best] > _LEAD else _UNDONE


def _short_step(first: Sweep, second: Sweep) -> SE2 | None:
    if not (first.pose and second.pose) or second.pose.reset:
        return None
    step = first.pose.of_the_ring.between(second.pose.of_the_ring)
    if first.pose.odometry and second.pose.odometry:  # skew biases a match, but not the wheels
        ring = first.pose.robot.pose.between(first.pose.of_the_ring)
        step = first.pose.odometry.pose.compose(ring).between(
            second.pose.odometry.pose.compose(ring)
        )
    return step if step.size < _NEAR else None


def _residual(known: Surfaces, scan: Surfaces, guess: SE2) -> float:
    """From 0 to 1."""
    if min(len(known.points), len(scan.points)) < _FEWEST_POINTS:
        return 1.0
    moved = scan.moved(align(scan, known, columns := known.columns(), guess).pose)
    paired = known.at(moved.nearest(columns))
    off = ((moved.points - paired.points) * paired.normals.conj()).real
    return float(np.mean(off**2 / (off**2 + _ON_THE_LINE**2)))


def _deskewed(sweep: Sweep, during: SE2, order: int) -> np.ndarray:
    is_small = abs(during.xy) < _HARMLESS_METRES and abs(during.yaw) < _HARMLESS_RADIANS
    if order == _UNDONE or is_small or sweep.beam_order is None:
        return sweep.ring
    late = sweep.beam_order if order == _FIRST_TO_LAST else 1 - sweep.beam_order
    returned = sweep.ring < NO_RETURN
    # Each point as seen from the start, in the frame of its own beam.
    points = np.where(returned, sweep.ring, FAR) * np.exp(1j * during.yaw * late)
    points += during.xy * late * DIRECTIONS.conj()
    turns, beams = np.angle(points, deg=True), _DEGREES
    for _ in range(2):
        beams = (_DEGREES - turns[beams]).round().astype(np.intp) % RING_SIZE
    return np.where(returned[beams], np.abs(points[beams]), NO_RETURN).astype(np.float32)
