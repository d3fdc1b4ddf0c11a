"""The traits of whole robots, each beside the same drive with an honest header."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import both, entries_of, evaluated, print_machine, print_table, spoiled

from lidar_scene_elm import Scan
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.recordings.recording import Entry, SourceSettings

TRAITS = {
    "fr079_west": (
        "mount_on_tf",
        "lidar_base_link",
        "odometry_on_tf",
        "other_clock",
        "two_robots",
        "posts",
        "padded",
    ),
    "saarbruecken_360": ("posts", "body", "blanked", "two_lidars"),
}
LOSE_THE_REAR = ("body", "blanked")


def cropped(entry: Entry) -> Entry:
    """To the 270° in front."""
    if not isinstance(scan := entry.event, Scan):
        return entry
    angles = np.angle(
        np.exp(1j * (scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))))
    )
    kept = np.argsort(angles)[np.abs(np.sort(angles)) < np.radians(134.9)]
    return entry._replace(event=scan._replace(angle_min=angles[kept[0]], ranges=scan.ranges[kept]))


def rows(scratch: Path) -> Iterator[list[object]]:
    for name, traits in TRAITS.items():
        clean, short = (
            evaluated(shipped_model(), each)
            for each in (entries_of(name), [*map(cropped, entries_of(name))])
        )
        for trait in traits:
            source = SourceSettings("/a/scan" if trait == "two_robots" else "")
            found = evaluated(shipped_model(), entries_of(spoiled(name, trait, scratch), source))
            honest = short if trait in LOSE_THE_REAR else clean
            ours, theirs = (
                [answer.label for answer in each.tracks[0].answers] for each in (found, honest)
            )
            same = np.mean(np.array(ours[1::2] if trait == "two_lidars" else ours) == theirs)
            scores = [
                cell
                for each in (found, honest)
                for cell in (both(each.scores()), each.scores().false_doors)
            ]
            yield [f"{name}, `{trait}`", *scores, f"{100 * same:.1f}"]


if __name__ == "__main__":
    print_machine()
    with TemporaryDirectory() as folder:
        print_table(
            ["Trait", "Score", "False doors", "Honest header", "False doors", "Same labels, %"],
            rows(Path(folder)),
        )
