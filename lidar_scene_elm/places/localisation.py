"""The robot's pose on the map, from the latest links of TF."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable

from lidar_scene_elm.scan.frames import (
    BASE_NAMES,
    FrameTree,
    namespaces_of,
    on_the_floor,
    top_of_the_robot,
)
from lidar_scene_elm.scan.messages import StaticTransform

POSE_TIMEOUT = 3.0  # seconds; a busy localiser may skip a second or two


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
        self._tree = FrameTree()
        self._chains: dict[str, list[str]] = {}  # by the map's frame

    def add(self, links: Iterable[StaticTransform], rank: int, now: float = math.inf) -> None:
        """Of two topics that name the same frame, the one of higher rank is right."""
        shape = self._tree.shape
        for link in links:
            self._tree.add(link, rank, now)
        if self._tree.shape != shape:
            self._chains = {}

    def position(self, frame: str, now: float) -> complex | None:
        """None if it is not known; `problem` then says why."""
        pose = self.pose(frame, now)
        return pose[0] if pose else None

    def pose(self, frame: str, now: float) -> tuple[complex, complex] | None:
        """The position, and the heading as a unit vector."""
        if frame not in self._chains:
            self._chains = {frame: self._chain_to(frame)}
        if not (chain := self._chains[frame]):
            return None
        for child in chain[:-1]:
            if now - self._tree.links[child].time > self._timeout:
                self.problem = f"TF has stopped for {self._tree.parents[child]} → {child}"
                return None
        self.problem, (x, y, yaw) = "", on_the_floor(self._tree.along(chain))
        return complex(x, y), cmath.rect(1, yaw)

    def _chain_to(self, frame: str) -> list[str]:
        """From the robot to the map, whose name may have a robot's prefix."""
        chains = {}
        for child in self._tree.links:
            chain = self._tree.chain(child)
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
        links = self._tree.links
        bases = {name for name in links if name.rpartition("/")[2] in BASE_NAMES}
        if bases - chains.keys():
            return []
        moving = (
            chain
            for chain in chains.values()
            if len(chain) > 2 and any(links[name].time < math.inf for name in chain[:-1])
        )
        return sorted({top_of_the_robot(chain) for chain in moving})
