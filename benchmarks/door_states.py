"""Doors that shut and open: in real homes' plans, in simulated buildings, and on plain drives."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from common import DATA, print_table, run_parts

from lidar_scene_elm import Pipeline, open_recording
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry, Labels
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.scoring.door_log import DoorLog
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour

SIMULATED, WITHIN_SECONDS = 40, 1.0


def judged(entries: Iterable[Entry], shut: float, opened: float) -> tuple[bool, bool, bool]:
    """Whether shutting was followed, and opening, and whether anything else was called shut."""
    pipeline, log, first = Pipeline(shipped_model()), DoorLog(), None
    for seen, _ in played(entries, pipeline):
        first = seen.time if first is None else first
        log.add(seen.time - first, pipeline.known_doors, ())

    def changed(at: float, state: str) -> set[int]:
        return {
            k.door.id
            for t, k in log.changes()
            if k.state == state and -0.01 < t - at <= WITHIN_SECONDS
        }

    false = any(known.shut and not shut - 0.01 < time < opened for time, known in log.changes())
    return bool(changed(shut, "shut")), bool(changed(shut, "shut") & changed(opened, "open")), false


def of_a_home(bag: Path) -> tuple[bool, bool, bool]:
    play = json.loads(bag.with_suffix(".json").read_text())
    with open_recording(str(bag), labels=Labels.IGNORED) as recording:
        return judged(recording.entries, play["shut"], play["opened"])


def simulated(number: int) -> tuple[bool, bool, bool]:
    rng, lidar = np.random.default_rng([number, 4]), Lidar(360.0, max_range=8.0, dropouts=0.03)
    while not (tour := Tour(random_building(rng), lidar, rng, 15, door_plays=1)).plays:
        pass
    (play,) = tour.plays
    return judged(tour_entries(tour), play.shut / lidar.rate, play.opened / lidar.rate)


def plays() -> None:
    outcomes = {
        "homes' `door_play`": in_parallel(
            of_a_home, sorted(DATA.glob("plans/homes/*/door_play")), usable_cores()
        ),
        "simulated": in_parallel(simulated, range(SIMULATED), usable_cores()),
    }
    rows = (
        [name, len(each), *np.sum(each, axis=0)]
        for name, each in zip(outcomes, map(list, outcomes.values()), strict=True)
    )
    print_table(["Plays", "Bags", "Shutting followed", "And opening", "With a false `shut`"], rows)


def on_a_drive(bag: Path) -> tuple[int, int]:
    """Scans in a doorway whose nearest door is shut, and doors that were ever called shut."""
    pipeline, passing, ever = Pipeline(shipped_model()), 0, set()
    with open_recording(str(bag)) as recording:
        for seen, _ in played(recording.entries, pipeline):
            shut = [k.door for k in pipeline.known_doors if k.shut]
            lidar = seen.observation.position
            ever |= {door.id for door in shut}
            passing += lidar is not None and any(door.holds(lidar) > 0.5 for door in shut)
    return passing, len(ever)


def drives() -> None:
    bags = sorted([*DATA.glob("labelled/*"), *DATA.glob("plans/homes/*/drive")])
    passing, ever = np.sum(list(in_parallel(on_a_drive, bags, usable_cores())), axis=0)
    print(f"\n{len(bags)} drives: {passing} scans lie in a shut door; {ever} doors are ever shut")


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (plays, drives)})
