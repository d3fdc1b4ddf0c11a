"""Which of a robot's frames is its base, and what /tf can tell that no other topic has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from lidar_scene_elm.scan.messages import Odometry, StaticTransform, yaw_of

BASE_NAMES = ("base_link", "base_footprint")
_WORLD_WORDS = {"odom", "odometry", "map", "world", "earth", "utm"}
_MOST_LINKS = 2000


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
    """Turns TF into the pipeline's events: mounts as static transforms, and odom → base as poses.

    A link's `rank` is how specific its topic's namespace is. Robots often share frame names.
    """

    def __init__(self, wants_odometry: bool) -> None:
        self.wants_odometry = wants_odometry
        self._parents: dict[str, str] = {}
        self._ranks: dict[str, int] = {}
        self._moving: dict[str, tuple[float, StaticTransform]] = {}  # the latest on /tf, by child
        self._lidars: list[str] = []
        self._mount_links: set[str] = set()
        self._top = ""
        self._mounted = False

    @property
    def needs_tf(self) -> bool:
        return self.wants_odometry or not self._mounted

    def static(self, links: Iterable[StaticTransform], rank: int = 0) -> list[StaticTransform]:
        return [link for link in links if self._accept(link, rank)]

    def moving(
        self, links: Iterable[tuple[float, StaticTransform]], rank: int = 0
    ) -> list[Odometry | StaticTransform]:
        """Each link comes with its stamp."""
        known, children = self._mount_links, set()
        for stamp, link in links:
            if self._accept(link, rank):
                self._moving[link.child.lstrip("/")] = (stamp, link)
                children.add(link.child.lstrip("/"))
        return self._events(children | (self._mount_links - known))

    def lidar(self, frame: str) -> list[Odometry | StaticTransform]:
        """Call this before each scan. For a new frame it gives what /tf has said so far."""
        frame = frame.lstrip("/")
        if frame in self._lidars:
            return []
        self._lidars = [*self._lidars[-7:], frame]
        self._retrace()
        return self._events(set(self._moving))

    def _accept(self, link: StaticTransform, rank: int) -> bool:
        parent, child = link.parent.lstrip("/"), link.child.lstrip("/")
        if rank < self._ranks.get(child, 0 if len(self._ranks) < _MOST_LINKS else rank + 1):
            return False
        self._ranks[child] = rank
        if self._parents.get(child) != parent:
            self._parents[child] = parent
            self._retrace()
        return True

    def _retrace(self) -> None:
        links, tops = set(), []
        for lidar in self._lidars:
            chain = chain_of(lidar, self._parents)
            tops.append(top_of_the_robot(chain))
            links |= set(chain[: chain.index(tops[-1])])
        self._mount_links, self._top = links, tops[0] if tops else ""
        self._mounted = bool(tops) and all(
            top in BASE_NAMES or top in self._parents or top.rpartition("/")[2] in BASE_NAMES
            for top in tops
        )

    def _events(self, children: set[str]) -> list[Odometry | StaticTransform]:
        events: list[Odometry | StaticTransform] = []
        for child in sorted(children & self._moving.keys()):
            stamp, link = self._moving[child]
            if child in self._mount_links:
                events.append(link)
            elif child == self._top and self.wants_odometry:
                x, y, _ = link.translation
                events.append(Odometry(stamp, x, y, yaw_of(*link.rotation), link.parent))
        return events
