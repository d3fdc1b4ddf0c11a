"""scene_elm events"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator

from lidar_scene_elm.cli.options import add_namespace, add_pipeline, connected, pipeline_of
from lidar_scene_elm.recordings.playback import classified, with_places
from lidar_scene_elm.recordings.recording import (
    Labels,
    SourceSettings,
    itinerary_of,
    open_recording,
)
from lidar_scene_elm.visits import Event


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a bag; with --places, the names are the map's (default: the running nodes)"
    parser.add_argument("recording", nargs="?", metavar="BAG", help=text)
    add_namespace(parser)
    add_pipeline(parser)


def run(options: argparse.Namespace) -> None:
    for event in _of_a_bag(options) if options.recording else _live(options):
        print(json.dumps(event, ensure_ascii=False), flush=True)


def _live(options: argparse.Namespace) -> Iterator[Event]:
    with connected(options, only_events=True) as client:
        yield from client.events()


def _of_a_bag(options: argparse.Namespace) -> Iterator[Event]:
    pipeline, source = pipeline_of(options), SourceSettings.pick(vars(options))
    if source.places:
        itinerary_of(options.recording, source)  # says so if the robot is not on that map
    with (
        open_recording(options.recording, source, Labels.IGNORED) as plain,
        with_places(plain, options.recording, source, pipeline) as recording,
    ):
        for seen, result in classified(recording, pipeline):
            yield from ({"time": round(seen.time, 3), **event} for event in result.events)
