"""The tree of frames, and what /tf can tell that no other topic has."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import MOST_LIDARS
from lidar_scene_elm.scan.messages import Odometry, StaticTransform

BASE_NAMES = ("base_link", "base_footprint")
_WORLD_WORDS = {"odom", "odometry", "map", "world", "earth", "utm"}
_MOST_LINKS = 2000  # so that a publisher which keeps inventing frames cannot fill the memory


class Link(NamedTuple):
    transform: StaticTransform
    rank: int  # how specific its topic's namespace is, since robots often share frame names
    time: float  # infinite for a static link


class FrameTree:
    """The latest link to each frame's parent. It answers every question about frames."""

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}  # by child; no name has a leading slash
        self.parents: dict[str, str] = {}
        self.shape = 0  # rises whenever a frame gets another parent

    def add(self, transform: StaticTransform, rank: int = 0, time: float = math.inf) -> bool:
        """Like tf2, ignore an invalid link and let a repeated one replace, unless outranked."""
        parent, child = transform.parent.lstrip("/"), transform.child.lstrip("/")
        old = self.links.get(child)
        has_room = rank >= old.rank if old else len(self.links) < _MOST_LINKS
        if not (has_room and is_valid(transform)):
            return False
        self.links[child] = Link(transform, rank, time)
        if self.parents.get(child) != parent:
            self.parents[child], self.shape = parent, self.shape + 1
        return True

    def frames(self) -> set[str]:
        return {*self.parents, *self.parents.values()}

    def chain(self, frame: str) -> list[str]:
        return chain_of(frame.lstrip("/"), self.parents)

    def along(self, chain: Sequence[str]) -> np.ndarray:
        """The pose of a chain's first frame in its last, as a 4 × 4 matrix."""
        pose = np.eye(4)
        for child in chain[:-1]:
            pose = matrix_of(self.links[child].transform) @ pose
        return pose

    def pose(self, frame: str, within: str) -> np.ndarray:
        """Of one frame in another that has the same root."""
        return np.linalg.solve(self.along(self.chain(within)), self.along(self.chain(frame)))

    def base_of(self, frame: str, wanted: str = "") -> str:
        """The robot's frame among a frame's relatives: the `wanted` one, if it is among them."""
        chain = self.chain(frame)
        relatives = chain + [name for name in self.links if self.chain(name)[-1] == chain[-1]]
        # Only the whole name tells: a lidar's own description may have a lidar_base_link.
        # Every relative gets the same answer, so that mounts and odometry agree.
        names = (name for name in (wanted, *BASE_NAMES) if name and name in relatives)
        return next(names, top_of_the_robot(chain))


def is_valid(transform: StaticTransform) -> bool:
    return 0.5 < math.hypot(*transform.rotation) < 2 and math.hypot(*transform.translation) < 1e8


def matrix_of(transform: StaticTransform) -> np.ndarray:
    size = math.hypot(*transform.rotation)
    x, y, z, w = (part / size for part in transform.rotation)
    ahead, left, up = transform.translation
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), ahead],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), left],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), up],
            [0, 0, 0, 1],
        ]
    )


def on_the_floor(pose: np.ndarray) -> tuple[float, float, float]:
    """The x, y and yaw of a 4 × 4 pose."""
    return float(pose[0, 3]), float(pose[1, 3]), math.atan2(pose[1, 0], pose[0, 0])


def chain_of(frame: str, parents: Mapping[str, str]) -> list[str]:
    """From a frame to its root."""
    chain = [frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain


def top_of_the_robot(chain: Sequence[str]) -> str:
    """The last frame of a chain that moves with the robot. Its parent is the odometry's frame."""
    for number, name in enumerate(chain[1:]):
        if _WORLD_WORDS & set(name.lower().replace("/", "_").split("_")):
            return chain[number]
    return next((name for name in reversed(chain) if name in BASE_NAMES), chain[-1])


def namespaces_of(topic: str) -> list[str]:
    """From "/" to the topic's own, each with a slash at its end."""
    return [topic[: at + 1] for at, letter in enumerate(topic) if letter == "/"]


class FrameReader:
    """Turns TF into the pipeline's events: mounts as static links, and odom → base as poses."""

    def __init__(self, wants_odometry: bool) -> None:
        self.wants_odometry = wants_odometry
        self._tree, self._traced_shape = FrameTree(), 0
        self._lidars: list[str] = []
        self._mount_links: set[str] = set()
        self._top = ""
        self._mounted = False

    @property
    def needs_tf(self) -> bool:
        return self.wants_odometry or not self._mounted

    def static(self, links: Iterable[StaticTransform], rank: int = 0) -> list[StaticTransform]:
        accepted = [link for link in links if self._tree.add(link, rank)]
        self._retrace()
        return accepted

    def moving(
        self, links: Iterable[tuple[float, StaticTransform]], rank: int = 0
    ) -> list[Odometry | StaticTransform]:
        """Each link comes with its stamp."""
        known = self._mount_links
        children = {link.child.lstrip("/") for at, link in links if self._tree.add(link, rank, at)}
        if self._tree.shape != self._traced_shape:
            self._retrace()
        return self._events(children | (self._mount_links - known))

    def lidar(self, frame: str) -> list[Odometry | StaticTransform]:
        """Call this before each scan. For a new frame it gives what /tf has said so far."""
        frame = frame.lstrip("/")
        if frame in self._lidars:
            return []
        self._lidars = [*self._lidars, frame][-MOST_LIDARS:]
        self._retrace()
        return self._events(self._tree.links)

    def _retrace(self) -> None:
        links, tops = set(), []
        for chain in map(self._tree.chain, self._lidars):
            tops.append(top_of_the_robot(chain))
            links |= set(chain[: chain.index(tops[-1])])
        self._mount_links, self._top = links, tops[0] if tops else ""
        self._traced_shape = self._tree.shape
        self._mounted = bool(tops) and all(
            top in self._tree.links or top.rpartition("/")[2] in BASE_NAMES for top in tops
        )

    def _events(self, children: Iterable[str]) -> list[Odometry | StaticTransform]:
        events: list[Odometry | StaticTransform] = []
        for child in sorted(children):
            link, _, stamp = self._tree.links[child]
            if stamp < math.inf and child in self._mount_links:
                events.append(link)
            elif stamp < math.inf and child == self._top and self.wants_odometry:
                events.append(Odometry.of(stamp, link))
        return events
