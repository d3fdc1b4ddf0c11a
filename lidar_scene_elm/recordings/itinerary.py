"""The places that a bag's robot passed, from its poses on the map."""

from __future__ import annotations

import bisect
import logging
import math
from typing import Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.places.navigation.localisation import Localisation
from lidar_scene_elm.places.navigation.map_labeller import MapLabeller
from lidar_scene_elm.places.navigation.whereabouts import Whereabouts
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.recordings.bag import Bag
from lidar_scene_elm.recordings.topics import frame_topics
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Sweep

_MOST_OUTSIDE = 0.2  # of the poses; more suggests the places of another map
_log = logging.getLogger(__name__)


class Itinerary:
    """What the node `scene_places` would have said at each time of the bag."""

    def __init__(self, bag: Bag, scan_topic: str, places: Places) -> None:
        self._times, self._stays = [-math.inf], [(UNKNOWN, UNKNOWN)]
        ranks, where = frame_topics(bag, scan_topic), Whereabouts(places)
        localisation, poses, outside = Localisation(namespace=scan_topic.rpartition("/")[0]), 0, 0
        doubt = ""
        for topic, time, message in bag.messages([scan_topic, *ranks]):
            if topic in ranks:
                _hear(localisation, topic, time, message, ranks[topic])
            where.update(position := localisation.position(places.frame, time))
            doubt = doubt or localisation.doubt()
            poses += position is not None
            outside += position is not None and where.name == UNKNOWN
            if (where.name, where.kind) != self._stays[-1]:
                self._times.append(time)
                self._stays.append((where.name, where.kind))
        if not poses and localisation.candidates:
            names = ", ".join(localisation.candidates)
            raise InputError(f"{bag.path}: the scans' topic does not tell its robot among {names}")
        if not poses:
            raise InputError(
                f"{bag.path} has no {places.frame} → base transforms, so its scans have no place; "
                "record /tf while the robot is localised"
            )
        if doubt:
            _log.warning("%s: %s", bag.path, doubt)
        if outside > _MOST_OUTSIDE * poses:
            cause = "are these the places of its map?"
            _log.warning(
                "%s: %.0f%% of the poses lie in no place; %s",
                bag.path,
                100 * outside / poses,
                cause,
            )

    def at(self, time: float) -> tuple[str, str]:
        """The place's name, and the class."""
        return self._stays[bisect.bisect_right(self._times, time) - 1]

    def label_at(self, time: float) -> str:
        return self.at(time)[1]


class MapFrames:
    """Reads a bag's TF alongside its scans, so that a pipeline knows its pose on the map."""

    def __init__(self, bag: Bag, scan_topic: str, frame: str) -> None:
        self._ranks = frame_topics(bag, scan_topic)
        self._frame = frame
        self._scan_topic = scan_topic
        self._messages, self._time = bag.messages([scan_topic, *self._ranks]), 0.0
        self._localisation = Localisation(namespace=scan_topic.rpartition("/")[0])

    def to_the_next_scan(self) -> None:
        for topic, time, message in self._messages:
            self._time = time
            if topic == self._scan_topic:
                return
            _hear(self._localisation, topic, self._time, message, self._ranks[topic])

    def onto_the_map(self, robot: Odometry) -> SE2 | None:
        return self._localisation.onto_the_map(self._frame, self._time, robot)


class PoseCheck:
    """Call it with each of a bag's sweeps: True unless the scans deny the pose on the map."""

    def __init__(self, bag: Bag, scan_topic: str, places: Places) -> None:
        self._frames, self._guide = MapFrames(bag, scan_topic, places.frame), MapLabeller(places)

    def __call__(self, sweep: Sweep) -> bool:
        self._frames.to_the_next_scan()
        self._guide.update(sweep, self._frames.onto_the_map)
        return not self._guide.is_mislocalised


def _hear(localisation: Localisation, topic: str, time: float, message: Any, rank: int) -> None:
    if topic.endswith("/tf"):
        localisation.add_stamped(message, rank, time)
    else:
        localisation.add([link for _, link in message], rank)
