"""The shipped model, trained on simulated buildings alone."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from lidar_scene_elm.base.cores import counted, in_parallel, usable_cores
from lidar_scene_elm.learn.model import UNTRAINED, Head, Model
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.scan.inputs import GEOMETRIC
from lidar_scene_elm.sim.lidar import random_lidar
from lidar_scene_elm.sim.offices import corridor_building
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.training.door_elm import fit_door_elm, gaps_of_building
from lidar_scene_elm.training.examples import encode, open_examples
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.place_elm import fit_place_elm, spots_of_building
from lidar_scene_elm.training.recipe import RECIPES, SIMULATED_LIDAR
from lidar_scene_elm.training.train import Trained, Training

BUILDINGS = 1200  # about what two cores tour in a quarter of an hour
_SHARE_FOR_DOORS = 0.75  # of that number; they are other buildings, toured with a faster lidar
_SHARE_FOR_PLACES = 0.5  # likewise
_FEWEST = 20  # buildings, two of each style; a door or place ELM from fewer does harm
_METRES_PER_BUILDING = 80  # many short tours vary more than a few long ones
_RECIPE = RECIPES["default"]._replace(
    neurons=3000, regularisation=200.0, class_balance=0.7, simulated_weight=0.0
)
_HELD_OUT_SHARE = 0.05  # of so many scans, that is plenty for a score
_SAMPLE_ROWS = 120_000  # that shape and calibrate an ELM, and fit in memory


def train_on_simulation(buildings: int = BUILDINGS, seed: int = 0) -> Trained:
    """Build the shipped model. Every building has its own lidar and its own tour."""
    door = _door_elm(max(_FEWEST, round(buildings * _SHARE_FOR_DOORS)), seed)
    with open_examples(GEOMETRIC, usable_cores()) as examples:
        tours = in_parallel(partial(_encoded_tour, seed), range(buildings), usable_cores())
        for number, encoded in enumerate(counted(tours, buildings, "buildings for the scene ELMs")):
            examples.start(f"building {number}")
            examples.add(*encoded)
        training = Training(examples, _RECIPE._replace(seed=seed), None, _SAMPLE_ROWS, door)
        trained = training.run(_HELD_OUT_SHARE)
    floors = round(buildings * _SHARE_FOR_PLACES)
    place = _place_elm(trained.model, floors, seed) if floors >= _FEWEST else None
    step = {**trained.model.trained_on[0], "recordings": [f"{buildings} simulated buildings"]}
    return trained._replace(model=replace(trained.model, trained_on=(step,), place=place))


def _door_elm(buildings: int, seed: int) -> Head:
    gaps = in_parallel(partial(gaps_of_building, seed), range(buildings), usable_cores())
    return fit_door_elm(joined(*counted(gaps, buildings, "buildings for the door ELM")), seed)


def _place_elm(model: Model, buildings: int, seed: int) -> Head:
    work = partial(spots_of_building, model.without_replay_buffers(), seed)
    spots = in_parallel(work, range(buildings), usable_cores())
    return fit_place_elm(joined(*counted(spots, buildings, "buildings for the place ELM")), seed)


def _encoded_tour(seed: int, number: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    rng = np.random.default_rng([seed, number, 1])  # no `simulate --seed` gives these buildings
    steps = Tour(corridor_building(rng), random_lidar(rng), rng, _METRES_PER_BUILDING)
    pipeline = Pipeline(UNTRAINED, SIMULATED_LIDAR)
    return encode(GEOMETRIC, [seen for seen, _ in played(tour_entries(steps), pipeline)])
