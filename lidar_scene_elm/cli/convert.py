"""scene_elm convert"""

from __future__ import annotations

import argparse
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.cli.options import add_settings
from lidar_scene_elm.learn.converter import ConverterSettings
from lidar_scene_elm.recordings.bag import is_bag
from lidar_scene_elm.report.tables import Table, as_text
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.training.classic.conversion import (
    MAX_STAMP_GAP,
    fit_converter,
    pair_tables,
    pair_topics,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "one bag with both topics, or two tables: the source, then the target"
    parser.add_argument("recordings", nargs="+", metavar="INPUT", help=text)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")
    parser.add_argument("--source-topic", metavar="TOPIC", help="the lidar whose scans to convert")
    parser.add_argument("--target-topic", metavar="TOPIC", help="the lidar that the model knows")
    text = f"seconds by which the stamps of a pair may differ (default: {MAX_STAMP_GAP})"
    parser.add_argument("--max-gap", type=float, default=MAX_STAMP_GAP, metavar="N", help=text)
    add_settings(parser, converter=ConverterSettings, source=MountSettings)


def run(options: argparse.Namespace) -> None:
    inputs, topics = options.recordings, (options.source_topic, options.target_topic)
    check_outputs([], inputs, archive=options.output)
    settings, bags = ConverterSettings.pick(vars(options)), [is_bag(Path(each)) for each in inputs]
    if bags == [False, False] and not any(topics):
        pairs = pair_tables(*inputs)
    elif len(inputs) == 1 and all(topics):
        pairs = pair_topics(inputs[0], *topics, MountSettings.pick(vars(options)), options.max_gap)
    else:
        raise InputError("give one bag with --source-topic and --target-topic, or two tables")
    converter, errors = fit_converter(pairs, settings)
    converter.save(Path(options.output))
    rows = [[name, *(f"{value:.3f}" for value in error)] for name, error in errors.items()]
    table = Table("Error on held-out pairs, m", [["", "mean absolute", "root mean square"], *rows])
    print(as_text([table]) if rows else "No error figures: no stretch could be held out.")
    print(f"\nSaved {options.output}, fitted to {len(pairs.times)} pairs.")
