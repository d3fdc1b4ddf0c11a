"""scene_elm: parses the command line, and runs one subcommand."""

from __future__ import annotations

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from lidar_scene_elm.base import exits
from lidar_scene_elm.base.cores import use_one_blas_thread

COMMANDS = {
    "train": "train a model on labelled recordings, or adapt one",
    "classify": "print a label for each scan of a recording",
    "doors": "print the doors found along a recording",
    "map": "find a map's places and doors, and write a speed mask for Nav2",
    "edit": "correct a map's places, in a browser or by a verb",
    "go": "send the robot to a place, a spot or a door, through Nav2 (needs ROS)",
    "patrol": "send the robot to several, or to every room (needs ROS)",
    "events": "print the places that the robot enters and the doors that shut, as JSON",
    "evaluate": "score a model on labelled recordings",
    "info": "describe a model, a converter, places or a recording",
    "plot": "draw each class's scans, before and after cleaning",
    "export": "write recordings as a scan table",
    "simulate": "write a labelled tour of a random building or of your map",
    "study": "run the classic study",
    "convert": "fit a converter from one lidar to another",
    "rebuild": "train the shipped model anew, on the simulator alone",
    "label": "label a bag in a browser; or, with ROS, a live drive from the keyboard",
    "demo": "run the nodes on a simulated tour, or on your bag (needs ROS)",
}
_FITS_LARGE_MATRICES = ("train", "study", "convert", "rebuild", "demo")
_RESULT_IS_THE_OUTPUT = ("classify", "doors", "events", "evaluate", "info", "study")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    return exits.run("scene_elm", lambda: _run(words))


def _run(words: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="scene_elm", description="Room, doorway or corridor, from a 2D lidar."
    )
    if "--version" in words[:1]:
        print(f"scene_elm {importlib.import_module('lidar_scene_elm').__version__}")
        return
    parser.add_argument("--version", action="store_true", help="print the version")
    if words[:1] and words[0] not in _FITS_LARGE_MATRICES and "numpy" not in sys.modules:
        use_one_blas_thread()
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # only the chosen command pays for its imports
            command = importlib.import_module(f"lidar_scene_elm.cli.{name}")
            command.add_arguments(subparser)
    options = parser.parse_args(words)
    log = logging.getLogger("lidar_scene_elm")
    log.handlers = [_ToStderr()]
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        command.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        if words[0] not in _RESULT_IS_THE_OUTPUT or getattr(options, "report", None):
            raise
        exits.silence(sys.stdout)  # as in `| head`


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        exits.tell(prefix + record.getMessage())
