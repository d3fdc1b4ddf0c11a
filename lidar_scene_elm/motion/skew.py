"""Undoing the robot's motion during a scan, where the scans show that no driver has done so."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.motion.icp import Surfaces, align
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import DIRECTIONS, FAR, NO_RETURN, RING_SIZE
from lidar_scene_elm.scan.sweep import Sweep

# A header says how long a scan takes. It does not say which beam came first, or if that is undone.
_UNDONE, _FIRST_TO_LAST, _LAST_TO_FIRST = range(3)
_HARMLESS_METRES, _HARMLESS_RADIANS = 0.04, 0.008  # during a scan; the ring is no finer
_TELLING_RADIANS = 0.035  # by which the turns during two scans must differ, for a comparison
_NEAR = 0.7  # metres and radians together between those scans
_LONGEST_GAP = 0.6  # seconds between scans, over which the motion is even
_FEWEST_POINTS, _ON_THE_LINE = 30, 0.03  # metres
_LEAD, _COMPARISONS = 0.2, 40  # of their summed misfits that an order needs; after so many it stays
_DEGREES = np.arange(RING_SIZE)


class Skew:
    def __init__(self) -> None:
        self._order, self._misfits, self._comparisons = _UNDONE, np.zeros(3), 0
        self._last = Sweep(0)
        # Sweeps as they came, each with the lidar's motion during it.
        self._earlier: tuple[Sweep, Rigid] | None = None
        self._unlearnt: tuple[Sweep, Rigid] | None = None

    @property
    def matters(self) -> bool:
        return self._order != _UNDONE

    def undone(self, sweep: Sweep, during: Rigid) -> Sweep:
        """As if all beams were measured at its stamp. `during` is the lidar's motion meanwhile."""
        return sweep._replace(ring=_straightened(sweep, during, self._order))

    def follow(self, sweep: Sweep) -> Sweep | None:
        """The last sweep, if it needs straightening. Only this one's pose tells how it moved."""
        last, self._last, self._unlearnt = self._last, sweep, None
        if not (last.pose and sweep.pose) or sweep.pose.changeover or sweep.elapsed > _LONGEST_GAP:
            return None
        step = last.pose.of_the_ring.step_to(sweep.pose.of_the_ring)
        if step.size > _NEAR:
            return None
        self._unlearnt = last, step.times(last.seconds / max(sweep.elapsed, last.seconds))
        return self.undone(*self._unlearnt) if self.matters else None

    def learn(self) -> None:
        """From the last two sweeps that turned differently; those skewed alike tell nothing."""
        if not self._unlearnt or self._comparisons >= _COMPARISONS:
            return
        sweep, during = self._unlearnt
        earlier, self._earlier = self._earlier, self._unlearnt
        if not (earlier and sweep.pose and earlier[0].pose):
            return
        step = earlier[0].pose.of_the_ring.step_to(sweep.pose.of_the_ring)
        if step.size > _NEAR or sweep.pose.changeover:
            return
        if abs(during.turn - earlier[1].turn) < _TELLING_RADIANS:
            self._earlier = earlier if step.size < _NEAR / 2 else self._earlier
            return
        pairs = (
            [_straightened(*each, order) for each in (earlier, (sweep, during))]
            for order in range(3)
        )
        misfits = np.array([_misfit(Surfaces.of(a), Surfaces.of(b), step) for a, b in pairs])
        self._misfits += misfits
        self._comparisons += 1
        best = int(self._misfits.argmin())
        self._order = best if self._misfits[_UNDONE] - self._misfits[best] > _LEAD else _UNDONE


def _misfit(known: Surfaces, scan: Surfaces, guess: Rigid) -> float:
    """From 0 to 1."""
    if min(len(known.points), len(scan.points)) < _FEWEST_POINTS:
        return 1.0
    moved = scan.moved(align(scan, known, columns := known.columns(), guess).pose)
    paired = known.at(moved.nearest(columns))
    off = ((moved.points - paired.points) * paired.normals.conj()).real
    return float(np.mean(off**2 / (off**2 + _ON_THE_LINE**2)))


def _straightened(sweep: Sweep, during: Rigid, order: int) -> np.ndarray:
    is_small = abs(during.shift) < _HARMLESS_METRES and abs(during.turn) < _HARMLESS_RADIANS
    if order == _UNDONE or is_small or sweep.beam_order is None:
        return sweep.ring
    late = sweep.beam_order if order == _FIRST_TO_LAST else 1 - sweep.beam_order
    returned = sweep.ring < NO_RETURN
    # Each point as seen from the start, in the frame of its own beam.
    points = np.where(returned, sweep.ring, FAR) * np.exp(1j * during.turn * late)
    points += during.shift * late * DIRECTIONS.conj()
    turns, beams = np.angle(points, deg=True), _DEGREES
    for _ in range(2):
        beams = (_DEGREES - turns[beams]).round().astype(np.intp) % RING_SIZE
    return np.where(returned[beams], np.abs(points[beams]), NO_RETURN).astype(np.float32)
