"""The demo: the real nodes as processes, and a recording replayed to them over loopback."""

from __future__ import annotations

import itertools
import math
import os
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs, scratch_in
from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.demo.player import Player
from lidar_scene_elm.demo.process import node_command, running, stay_on_loopback
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.jobs.saving import PlacesFolder
from lidar_scene_elm.maps.nav2_file import read_map, write_map
from lidar_scene_elm.nodes.common.runtime import ros_started
from lidar_scene_elm.pipeline import LIDAR, Pipeline
from lidar_scene_elm.places.editing.operations import rename
from lidar_scene_elm.places.navigation.mask import speed_mask
from lidar_scene_elm.places.navigation.speed import SpeedLimiter, SpeedSettings
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.storage.folder import Folder
from lidar_scene_elm.recordings.playback import LabelledScan, played
from lidar_scene_elm.recordings.recording import (
    Entry,
    Labels,
    Recording,
    SourceSettings,
    open_recording,
)
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.report.drive_page import write_report
from lidar_scene_elm.report.page import heading, image
from lidar_scene_elm.report.places_page import places_parts
from lidar_scene_elm.report.plots import speed_timeline
from lidar_scene_elm.report.tables import announcement_tables, as_text, score_tables, state_tables
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountFinder, MountSettings
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.optics import CHEAP
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.sim.wear import lived_in

_METRES = 60.0  # of the tour: several rooms, in half a minute
_LIDAR = Lidar(field_of_view=360.0, max_range=8.0)  # a cheap one
_FEWEST_HALL_VISITS, _FEWEST_PASSAGES = 3, 6
_USUAL_NAMES = ("living_room", "bedroom", "kitchen", "study")  # for the largest rooms
_LONGEST_PAUSE = 0.5  # seconds; a gap in the bag is skipped
_SPEEDS = SpeedSettings()


class _Replayed(NamedTuple):
    evaluation: Evaluation
    limits: list[float]  # at each scan
    distances: list[float]  # likewise, to the door ahead


def run_demo(
    bag: str | None, output: Path, speed: float, source: SourceSettings, seed: int = 0
) -> None:
    """Without a bag, it tours the home of that seed."""
    stay_on_loopback()
    output.mkdir(parents=True, exist_ok=True)
    report = output / "report.html"
    check_outputs([str(report)])
    with scratch_in() as scratch:
        places, poses = None, iter(list[SE2]())
        if not bag:
            bag = str(scratch / f"building_{seed}")
            places, poses = _simulate(Path(bag), output / f"building_{seed}", seed)
        evaluation, limits, distances = _classify(bag, source, speed, places, poses)
        scores = evaluation.scores() if evaluation.truths() else None
        tables = (
            score_tables("Scores", {"": scores}) + announcement_tables(scores) if scores else []
        )
        if not scores:
            print("\nThe bag has no labels, so there is no score.")
        tables += state_tables(evaluation.tracks[0].drive_log.log.changes())
        print(f"\n{as_text(tables)}")
        more = list(_speed_parts(evaluation, limits, distances))
        if places:
            grid = read_map(output / f"building_{seed}")
            more += [
                heading("The map's places"),
                *places_parts(grid, places, speed_mask(places, _SPEEDS), _SPEEDS),
            ]
        write_report(report, "Demo: the shipped model in the live node", tables, evaluation, more)
        if places:
            _teach(bag, output / "model.npz")
    if scores:
        _say(
            f"The shipped model labelled {scores.accuracy:.1%} of the scans right, and found "
            f"{scores.doors_found} of {scores.doors} doors, with {scores.false_doors} false ones"
        )
    _say(f"Report: {report}")
    if places:
        folder = shlex.quote(str(output / f"building_{seed}" / "places"))
        _say(f"To correct its places in a browser: scene_elm edit {folder}")


def demo_tour(seed: int) -> tuple[Tour, Iterator[Entry]]:
    """The seed's first tour that has all there is to show, and its recording without odometry."""
    rng = np.random.default_rng(seed)
    while True:
        home = lived_in(random_building(rng, "home"), rng)
        tour = Tour(home, _LIDAR, rng, _METRES, door_plays=1, optics=CHEAP)
        runs = Counter(label for label, _ in itertools.groupby(tour.labels))
        if (
            tour.plays
            and runs[CORRIDOR] >= _FEWEST_HALL_VISITS
            and runs[DOORWAY] >= _FEWEST_PASSAGES
        ):
            return tour, (
                each for each in tour_entries(tour) if not isinstance(each.event, Odometry)
            )


def _simulate(bag: Path, folder: Path, seed: int) -> tuple[Places, Iterator[SE2]]:
    """Write a tour and the building's map. Return its places, and the true pose at each scan."""
    tour, entries = demo_tour(seed)
    write_bag(bag, entries)
    _say("A simulated home that the model has never seen, and a cheap lidar with no odometry")
    _say("With no map yet, these are the events of the drive's first half")
    with open_recording(bag) as recording:
        scans = itertools.islice(played(recording.entries, Pipeline()), recording.scan_count // 2)
        for seen, result in scans:
            for event in result.events:
                print(f"{seen.time:7.1f} s  * {event['event']} {event['name']}")
    folder.mkdir(exist_ok=True)
    write_map(folder / "map.yaml", map_of_building(tour.floor))
    map_places(folder / "map.yaml", folder / "places")
    places = PlacesFolder(folder / "places").change(_named, "name the rooms").places
    _say(f"The home's map has {places.summary()}; the demo names its rooms by their size")
    return places, map(SE2, tour.positions.tolist(), tour.headings.tolist())


def _named(folder: Folder) -> Folder:
    """As its owner would. Names that an earlier run or the editor gave stay."""
    places = sorted(folder.places.by_id.values(), key=lambda place: -place.area)
    if any(place.own_name for place in places):
        return folder
    for kind, names in ((ROOM, _USUAL_NAMES), (CORRIDOR, ("hall",))):
        for place, name in zip((p for p in places if p.kind == kind), names, strict=False):
            folder = rename(folder, place.name, name)
    return folder


def _teach(bag: str, model: Path) -> None:
    _say("Teaching the model this drive, with scene_trainer")
    parameters = {"bags": [bag], "from_model": "shipped", "model_path": str(model)}
    plain_lines = os.environ | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}"}
    with running(node_command("scene_trainer", parameters), env=plain_lines) as trainer:
        if trainer.wait():
            raise InputError("scene_trainer failed; its reason is above")


def _classify(
    bag: str, source: SourceSettings, speed: float, places: Places | None, poses: Iterator[SE2]
) -> _Replayed:
    parameters = {"scan_timeout": 60.0, **_mount_parameters(bag, source)}
    _say(f"Replaying {Path(bag).name} to scene_classifier, {speed:g} times as fast")
    with (
        open_recording(bag, source, Labels.OPTIONAL) as recording,
        running(node_command("scene_classifier", parameters)),
        ros_started([]),
    ):
        return _replay(recording, Player(), speed, places, poses)


def _mount_parameters(bag: str, source: SourceSettings) -> dict[str, Any]:
    """The bag's mount as parameters, which work without tf2_msgs too."""
    finder, frame = MountFinder(MountSettings()), ""
    with open_recording(bag, source, Labels.IGNORED) as recording:
        for _, event, _ in recording.entries:
            if isinstance(event, StaticTransform):
                finder.add(event)
            elif isinstance(event, Scan):
                frame = event.frame
    mount = finder.mount(frame)
    return {
        "mount_yaw_deg": round(math.degrees(mount.yaw), 3),
        "mount_upside_down": mount.upside_down,
        "mount_x": round(mount.x, 3),
        "mount_y": round(mount.y, 3),
    }


def _replay(
    recording: Recording, player: Player, speed: float, places: Places | None, poses: Iterator[SE2]
) -> _Replayed:
    """Labels and distances are the live node's, by the lidar alone.

    A local pipeline adds the rest. The true `poses` stand in for its localiser.
    """
    evaluation, pipeline = Evaluation(SCENE_CLASSES), Pipeline(places=places, label_from=LIDAR)
    pipeline.localise = lambda robot: robot.pose.align_to(pose)
    evaluation.start(recording.name)
    limiter, limits = SpeedLimiter(_SPEEDS), list[float]()
    player.connect()
    shown, previous, sent = ("", False, False), 0.0, time.monotonic()
    for moment, event, truth in recording.entries:
        if not isinstance(event, Scan):
            pipeline.add(event)
            if isinstance(event, Odometry):
                player.send(event)
            continue
        player.pause(sent + min((moment - previous) / speed, _LONGEST_PAUSE) - time.monotonic())
        previous, sent, pose = moment, time.monotonic(), next(poses, SE2())
        local = pipeline.process(event)
        label, confidence = player.ask(event)
        distance = player.door_distances[-1]
        result = local._replace(label=label, confidence=confidence, door_distance=distance)
        evaluation.add(LabelledScan(moment, truth, result.observation), result, pipeline)
        limit = limiter.limit(moment, label, result.door_distance, is_unsure=bool(result.caution))
        limits.append(limit)
        name = result.place
        for news in result.events:
            print(f"{moment:7.1f} s  * {news['event']} {news['name']}", flush=True)
        is_shut = any(known.shut for known in pipeline.known_doors)
        if (state := (label, result.door_distance < math.inf, is_shut)) != shown:
            shown = state
            ahead = (
                f"{('shut ' if is_shut else '')}door in {result.door_distance:.1f} m"
                if state[1]
                else ""
            )
            remark = "" if truth in (label, UNKNOWN) else f"(truly {truth})"
            print(
                f"{moment:7.1f} s  {label:<9} {name:<12} limit {limit:3.0f}%  {ahead:<19} {remark}",
                flush=True,
            )
    return _Replayed(evaluation, limits, player.door_distances)


def _speed_parts(
    evaluation: Evaluation, limits: list[float], distances: list[float]
) -> Iterator[str]:
    track = evaluation.tracks[0]
    distances = distances[: len(track.times)]
    yield heading("Doors ahead, and the speed limit")
    yield "<p>The limit follows from the live answers, by the rule of scene_speed_limit.</p>"
    yield image(speed_timeline(track.times, distances, limits), "Door distance and speed limit")


def _say(text: str) -> None:
    print(f"\n== {text}", flush=True)
