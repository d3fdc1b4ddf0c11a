"""The robot's pose on the map, from the latest transforms of TF and whoever publishes them."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from lidar_scene_elm.scan.frames import (
    BASE_NAMES,
    FrameTree,
    is_valid,
    namespaces_of,
    on_the_floor,
    top_of_the_robot,
)
from lidar_scene_elm.scan.messages import Odometry, StaticTransform, yaw_of
from lidar_scene_elm.scan.se2 import SE2, wrapped

_GAPS_KEPT, _GAPS_TO_STOP = 4, 2.5  # it has stopped after so many of its longest recent gaps
_LONGEST_HOLD = 120.0  # seconds; by then any odometry has drifted
_JUMP = 0.25  # metres and radians at the robot; one localiser's corrections are smaller
_BACK = 0.3  # of the jump: how near to an earlier value a correction must land to return to it
_RETURNS_TO_NAME = 3  # one stray correction and its repair are no second localiser
_LONG_RUN = 3  # messages in a row; of two publishers, at least one never gets so many
_FORGOTTEN_SECONDS = 30.0  # of silence, after which a publisher has gone

ROBOT_RADIUS = 0.22  # metres, as in Nav2's stock parameters
ROBOT_RADIUS_RANGE = (0.01, 5.0)
POSE_TIMEOUT = 3.0  # seconds; a busy localiser may skip a second or two


@dataclass
class _Publisher:
    """TF does not say who sent a link, so publishers are told apart by their values."""

    value: SE2
    heard: float
    repeats: int = 0
    has_changed: bool = False
    run: int = 0  # messages in a row, the last time that it was heard

    @property
    def merit(self) -> tuple[bool, bool]:
        """A real localiser keeps correcting. A static publisher stays put, mostly at zero."""
        return self.has_changed, self.value != SE2()

    def hear(self, value: SE2, now: float) -> None:
        self.has_changed |= value != self.value
        self.value, self.heard, self.repeats = value, now, self.repeats + 1


class Localisers:
    """Those that publish one link. Of two it follows one, so that the pose does not flicker."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._returns = timeout, 0
        self._gaps: deque[float] = deque([0.0], _GAPS_KEPT)
        self._followed: _Publisher | None = None
        self._other: _Publisher | None = None
        self._latest: _Publisher | None = None

    @property
    def are_two(self) -> bool:
        return self._returns >= _RETURNS_TO_NAME

    @property
    def timeout(self) -> float:
        """Seconds for which the last correction counts."""
        return max(self._timeout, min(_GAPS_TO_STOP * max(self._gaps), _LONGEST_HOLD))

    def accepts(self, link: StaticTransform, now: float, robot: complex) -> bool:
        """`robot` is its position in the link's child frame."""
        value = SE2(complex(*link.translation[:2]), yaw_of(*link.rotation))
        followed = self._followed = self._followed or _Publisher(value, now)
        if self._other and now - self._other.heard > _FORGOTTEN_SECONDS:
            self._other, self._returns = None, 0
        sender, before = self._sender(value, now, robot, followed), followed.heard
        sender.run, self._latest = sender.run + 1 if sender is self._latest else 1, sender
        if self._other and min(followed.run, self._other.run) >= _LONG_RUN:
            # They take turns, so it is one localiser that has changed its mind.
            self._followed = followed = sender
            self._other, self._returns = None, 0
        if sender is followed:
            sender.hear(value, now)
        else:
            is_new = sender is not self._other
            self._returns += not is_new and before >= sender.heard
            self._other = sender
            sender.hear(value, now)
            if is_new and value == SE2():  # a static identity, unless it stays the only one
                return False
            if self._returns and now - before < self.timeout and not self._wins(sender, followed):
                return False
            self._followed, self._other = sender, followed
        self._gaps.append(now - before)
        return True

    def _wins(self, sender: _Publisher, followed: _Publisher) -> bool:
        """At the first return, the earlier publisher wins a tie."""
        return sender.merit > followed.merit or (
            self._returns == 1 and sender.merit == followed.merit
        )

    def _sender(self, value: SE2, now: float, robot: complex, followed: _Publisher) -> _Publisher:
        def apart(publisher: _Publisher) -> float:
            old = publisher.value
            return abs(value(robot) - old(robot)) + abs(wrapped(value.yaw - old.yaw))

        other = self._other
        if other and self.are_two:
            for fixed, free in ((other, followed), (followed, other)):
                if fixed.repeats > _RETURNS_TO_NAME and not fixed.has_changed:
                    return fixed if value == fixed.value else free
            return min(followed, other, key=apart)
        if apart(followed) < _JUMP:
            return followed
        return other if other and apart(other) < _BACK * apart(followed) else _Publisher(value, now)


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
        self._localisers: dict[str, Localisers] = {}  # of each link that hangs on a map, by child
        self._last_sent: dict[str, tuple[float, StaticTransform]] = {}  # of those, by child
        self._robot = 0j  # in the frame that the map corrects
        self._chains: dict[str, list[str]] = {}  # by the map's frame

    def add(self, links: Iterable[StaticTransform], rank: int, now: float = math.inf) -> None:
        """Of two topics that name the same frame, the one of higher rank is right."""
        shape = self._tree.shape
        for link in links:
            if now == math.inf or self._is_followed(link, rank, now):
                self._tree.add(link, rank, now)
        if self._tree.shape != shape:
            self._chains = {}

    def add_stamped(
        self, links: Iterable[tuple[float, StaticTransform]], rank: int, now: float
    ) -> None:
        """A localiser that has lost its scans may repeat its last correction, stamp and all."""
        news = []
        for stamp, link in links:
            if not stamp or self._last_sent.get(link.child) != (stamp, link):
                news.append(link)
            if link.child.lstrip("/") in self._localisers:
                self._last_sent[link.child] = stamp, link
        self.add(news, rank, now)

    def doubt(self) -> str:
        """What is wrong, although there is a pose."""
        for chain in filter(None, self._chains.values()):
            if (localisers := self._localisers.get(chain[-2])) and localisers.are_two:
                return (
                    f"two localisers publish {chain[-1]} → {chain[-2]}, and only one of them is "
                    "followed: stop the other, which may be SLAM beside AMCL or a static transform"
                )
        return ""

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
            localisers = self._localisers.get(child) if self._is_correction(child, chain) else None
            timeout = localisers.timeout if localisers else self._timeout
            if now - self._tree.links[child].time > timeout:
                self.problem = f"TF has stopped for {self._tree.parents[child]} → {child}"
                return None
        corrected = self._tree.along(chain[:-1])
        self.problem, self._robot = "", complex(*on_the_floor(corrected)[:2])
        x, y, yaw = on_the_floor(self._tree.along(chain[-2:]) @ corrected)
        return complex(x, y), cmath.rect(1, yaw)

    def onto_the_map(self, frame: str, now: float, robot: Odometry) -> SE2 | None:
        """From the frame of a pose of the robot. TF's own correction is the more exact way."""
        if not (pose := self.pose(frame, now)):
            return None
        chain, its_frame = self._chains[frame], robot.frame.lstrip("/")
        if its_frame in chain:
            x, y, yaw = on_the_floor(self._tree.along(chain[chain.index(its_frame) :]))
            return SE2(complex(x, y), yaw)
        return robot.pose.align_to(SE2(pose[0], cmath.phase(pose[1])))

    def name_in_tf(self, frame: str) -> str:
        """A map's frame may have a robot's prefix there, which the last pose has shown."""
        return (self._chains.get(frame) or [frame])[-1]

    def _is_correction(self, child: str, chain: list[str]) -> bool:
        """Whether odometry below it carries the robot on between its messages."""
        return any(self._tree.links[name].time < math.inf for name in chain[: chain.index(child)])

    def _is_followed(self, link: StaticTransform, rank: int, now: float) -> bool:
        child, parent = link.child.lstrip("/"), link.parent.rpartition("/")[2]
        old = self._tree.links.get(child)
        maps = ("map", *(frame.rpartition("/")[2] for frame in self._chains))
        if parent not in maps or not is_valid(link) or (old and rank < old.rank):
            return True  # the tree decides
        if not old or rank > old.rank or child not in self._localisers:
            if not self._tree.add(link, rank, now):
                return False
            self._localisers[child] = Localisers(self._timeout)
        return self._localisers[child].accepts(link, now, self._robot)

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
