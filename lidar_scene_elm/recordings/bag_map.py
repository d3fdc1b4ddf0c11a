"""The map in a bag."""

from __future__ import annotations

import itertools
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.grid_map import GridMap, map_of
from lidar_scene_elm.recordings import bag as bags
from lidar_scene_elm.recordings.topics import chosen_topic

OCCUPANCY_GRID = "nav_msgs/msg/OccupancyGrid"


def last_map(path: Path, topic: str = "") -> GridMap:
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
