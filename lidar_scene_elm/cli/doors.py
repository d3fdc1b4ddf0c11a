"""scene_elm doors"""

from __future__ import annotations

import argparse
import logging

from lidar_scene_elm.cli.options import RECORDINGS_HELP, add_pipeline, pipeline_of
from lidar_scene_elm.doors.log import DoorLog
from lidar_scene_elm.recordings.playback import classified
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, open_recording

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="BAG", help=RECORDINGS_HELP)
    add_pipeline(parser)


def run(options: argparse.Namespace) -> None:
    pipeline, doors, has_poses = pipeline_of(options), DoorLog(), False
    source = SourceSettings.pick(vars(options))
    with open_recording(options.recording, source, Labels.IGNORED) as recording:
        for seen, _ in classified(recording, pipeline):
            doors.follow(seen.time, pipeline.tracker.tracks)
            has_poses |= seen.observation.position is not None
    if not has_poses:
        _log.warning(
            "%s has no odometry, and its scans give no poses to track doors by", recording.name
        )
    print("time,id,x,y,yaw,width,confidence")
    for time, door in doors.rows():
        numbers = (door.position.real, door.position.imag, door.yaw, door.width, door.confidence)
        print(f"{time:.3f},{door.id},{','.join(f'{each:.3f}' for each in numbers)}")
