"""Which of a bag's topics belong to the robot whose scans are read, and its map."""

from __future__ import annotations

import itertools
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import TRUTH_TOPIC
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid, map_of
from lidar_scene_elm.recordings import bag as bags
from lidar_scene_elm.scan.frames import namespaces_of

OCCUPANCY_GRID = "nav_msgs/msg/OccupancyGrid"


def chosen_topic(bag: bags.Bag, message_type: str, given: str, usual: str) -> str:
    choices = bag.topics_of(message_type)
    kind, topic = message_type.rpartition("/")[2], bags.absolute(given or usual)
    if topic in choices:
        return topic
    if not choices:
        has = ", ".join(bag.topics) or "no messages"
        raise InputError(f"{bag.path} has no {kind} messages; it has {has}")
    if given:
        raise InputError(f"{bag.path} has no {kind} topic {topic}; it has {', '.join(choices)}")
    if len(choices) > 1:
        raise InputError(
            f"{bag.path} has several {kind} topics; choose one of {', '.join(choices)} "
            f"with --{usual}-topic (parameter {usual}_topic)"
        )
    return choices[0]


def odometry_topic(bag: bags.Bag, given: str, scan_topic: str) -> str | None:
    if given:
        return chosen_topic(bag, bags.ODOMETRY, given, "odom")
    choices = [
        name for name in bag.topics_of(bags.ODOMETRY) if not _of_another(bag, name, scan_topic)
    ]
    for namespace in reversed(namespaces_of(scan_topic)):
        own = [name for name in choices if name.startswith(namespace)]
        if f"{namespace}odom" in own or len(own) == 1:
            return own[0] if len(own) == 1 else f"{namespace}odom"
    return chosen_topic(bag, bags.ODOMETRY, "", "odom") if choices else None


def frame_topics(bag: bags.Bag, scan_topic: str) -> dict[str, int]:
    """Each TF topic, and its rank: of two that name the same frame, the higher one is right."""
    ranks = {}
    for name in bag.topics_of(bags.TF_MESSAGE):
        namespace, _, leaf = name.rpartition("/")
        if leaf in ("tf", "tf_static") and not _of_another(bag, name, scan_topic):
            ranks[name] = len(namespace) + 1 if scan_topic.startswith(f"{namespace}/") else 0
    return ranks


def truth_topic(bag: bags.Bag, scan_topic: str) -> str | None:
    """Of several robots' labels, those of the namespace that the scans are in."""
    topics = [name for name in bag.topics_of(bags.STRING) if name.endswith(f"/{TRUTH_TOPIC}")]
    own = [name for name in topics if scan_topic.startswith(name.removesuffix(TRUTH_TOPIC))]
    return max(own, key=len) if own else topics[0] if len(topics) == 1 else None


def _of_another(bag: bags.Bag, topic: str, scan_topic: str) -> bool:
    """Whether it lies in a namespace that has scans, but not ours."""
    foreign = set(namespaces_of(topic)) - set(namespaces_of(scan_topic))
    return any(scans.startswith(tuple(foreign)) for scans in bag.topics_of(bags.LASER_SCAN))


def last_map(path: Path, topic: str = "") -> OccupancyGrid:
    with bags.open_bag(path) as bag:
        maps = [name for name in bag.topics_of(OCCUPANCY_GRID) if name.endswith("/map")]
        only = maps[0] if len(maps) == 1 else ""  # the others are costmaps
        topic = chosen_topic(bag, OCCUPANCY_GRID, topic or only, "map")
        numbers = itertools.count(1)
        last = bag.messages([topic], lambda _: next(numbers) < bag.topics[topic].messages)
        try:
            return map_of(list(last)[-1][2])
        except IndexError:
            raise InputError(f"{path}: the last message of {topic} is missing") from None
