"""The robot's pose on the map, from the latest links of TF."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple

from lidar_scene_elm.scan.frames import BASE_NAMES, chain_of, namespaces_of, top_of_the_robot
from lidar_scene_elm.scan.messages import StaticTransform, yaw_of

POSE_TIMEOUT = 3.0
_MOST_LINKS = 2000


class _Link(NamedTuple):
    shift: complex
    turn: complex
    rank: int
    heard: float  # infinite for a static link


class Localisation:
    """All times are those of arrival, so the robot's clocks need not agree."""

    def __init__(
        self, base_frame: str = "", namespace: str = "", timeout: float = POSE_TIMEOUT
    ) -> None:
        """In a tree that holds several robots, ours has `namespace`, or its start, as a prefix."""
        self.problem = ""
        self.candidates: list[str] = []  # for the robot's frame, where no usual name is on the map
        self._given, self._timeout = base_frame.lstrip("/"), timeout
        self._prefixes = [each[1:] for each in namespaces_of(f"/{namespace.strip('/')}/")][::-1]
        self._links: dict[str, _Link] = {}
        self._parents: dict[str, str] = {}
        self._chains: dict[str, list[str]] = {}  # by the map's frame

    def add(self, links: Iterable[StaticTransform], rank: int, now: float = math.inf) -> None:
        """Of two topics that name the same frame, the one of higher rank is right."""
        for parent, child, (x, y, _), rotation in links:
            child, old = child.lstrip("/"), self._links.get(child.lstrip("/"))
            usable = abs(x) + abs(y) < 1e8 and 0.5 < math.hypot(*rotation) < 2
            if usable and (rank >= old.rank if old else len(self._links) < _MOST_LINKS):
                turn = cmath.rect(1, yaw_of(*rotation))
                self._links[child] = _Link(complex(x, y), turn, rank, now)
                if self._parents.get(child) != parent.lstrip("/"):
                    self._parents[child], self._chains = parent.lstrip("/"), {}

    def position(self, frame: str, now: float) -> complex | None:
        """None if it is not known; `problem` then says why."""
        pose = self.pose(frame, now)
        return pose[0] if pose else None

    def pose(self, frame: str, now: float) -> tuple[complex, complex] | None:
        """The position, and the heading as a unit vector."""
        if frame not in self._chains:
            self._chains = {frame: self._chain_to(frame)}
        chain, position, turn = self._chains[frame], 0j, 1 + 0j
        if not chain:
            return None
        for child in chain[:-1]:
            link = self._links[child]
            if now - link.heard > self._timeout:
                self.problem = f"TF has stopped for {self._parents[child]} → {child}"
                return None
            position, turn = link.shift + link.turn * position, link.turn * turn
        self.problem = ""
        return position, turn

    def _chain_to(self, frame: str) -> list[str]:
        """From the robot to the map, whose name may have a robot's prefix."""
        chains = {}
        for child in self._links:
            chain = chain_of(child, self._parents)
            ends = [n for n, name in enumerate(chain) if f"/{name}".endswith(f"/{frame}")]
            if ends and ends[0]:
                chains[child] = chain[: (chain.index(frame) if frame in chain else ends[0]) + 1]
        usual = [prefix + name for prefix in self._prefixes for name in BASE_NAMES]
        if base := next(
            (name for name in ([self._given] if self._given else usual) if name in chains), ""
        ):
            return chains[base]
        self.candidates = tops = self._other_robots(chains)
        if len(tops) == 1 and not self._given:
            return chains[tops[0]]
        self.problem = f"TF has no transform from {frame} to {self._given or BASE_NAMES[0]}"
        self.problem += (
            f"; set base_frame to one of {', '.join(tops[:8])}"
            if tops
            else ", so the robot is not localised"
        )
        return []

    def _other_robots(self, chains: dict[str, list[str]]) -> list[str]:
        """The top frames of what moves on the map; none if ours is in TF, but not on the map."""
        bases = {name for name in self._links if name.rpartition("/")[2] in BASE_NAMES}
        if bases - chains.keys():
            return []
        moving = (
            chain
            for chain in chains.values()
            if len(chain) > 2 and any(self._links[name].heard < math.inf for name in chain[:-1])
        )
        return sorted({top_of_the_robot(chain) for chain in moving})
