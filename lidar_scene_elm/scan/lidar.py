"""One lidar of a robot: its mount, and its blind bearings as stated or as learnt."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.scan.blind import BlindBearings, sectors_wider_than
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import RING_SIZE

SLIT_DEGREES = 20
"""A blind sector up to this wide is bridged from its sides, where memory has nothing for it."""


class Lidar:
    def __init__(self, mount: Mount, stated: np.ndarray | None) -> None:
        self.mount = mount
        self._learner = BlindBearings() if stated is None else None
        self._lesson: tuple[np.ndarray, np.ndarray, float] | None = None
        self._use(np.zeros(RING_SIZE, bool) if stated is None else stated)

    def unblinded(
        self, ring: np.ndarray, visible: np.ndarray, elapsed: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ring and its visible degrees, without those that are blind."""
        self._lesson = (ring, visible, elapsed)
        if not self._any_blind:
            return ring, visible
        hidden = self._learner.hidden(ring) if self._learner else self.blind
        return np.where(hidden, np.float32(NO_RETURN), ring), visible & ~hidden

    def learn(self) -> bool:
        """From the last ring. True if returns have just turned out to be the robot's own."""
        lesson, self._lesson = self._lesson, None
        if not (self._learner and lesson):
            return False
        found_parts = self._learner.learn(*lesson)
        if self._learner.blind is not self.blind:
            self._use(self._learner.blind)
        return found_parts

    def _use(self, blind: np.ndarray) -> None:
        self.blind, self._any_blind = blind, bool(blind.any())
        slits = blind & ~sectors_wider_than(blind, SLIT_DEGREES)
        self.slits = slits if slits.any() else None
