"""The shipped model's recipe: examples, the CNN, and then each ELM."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from lidar_scene_elm.base.cores import counted, in_parallel, usable_cores
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.cnn import CNN
from lidar_scene_elm.learn.model import DOOR, PLACE, Model
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.scan.inputs import GEOMETRIC
from lidar_scene_elm.training.examples import open_examples
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.recipe import RECIPES
from lidar_scene_elm.training.shipped.grid_elms import DOOR_RECIPE, PLACE_RECIPE, rows_of_building
from lidar_scene_elm.training.shipped.tours import scans_in, source_of, toured, windows_in
from lidar_scene_elm.training.train import Trained, Training
from lidar_scene_elm.training.yes_or_no import fit_yes_or_no

SCENE = "scene"
_FEWEST = 20  # buildings, two of each style; a door or place ELM from fewer does harm
_MOST_FOR_SCENES, _MOST_FOR_THE_GRID = 1500, 700  # buildings; more do not help those ELMs
_SCENE_RECIPE = RECIPES["default"]._replace(
    regularisation=200.0, class_balance=0.7, simulated_weight=0.0
)
_HELD_OUT_SHARE = 0.03  # of so many scans, that is plenty for a score
_SAMPLE_ROWS = 120_000  # that shape and calibrate an ELM, and fit in memory
_log = logging.getLogger(__name__)


class Size(NamedTuple):
    buildings: int
    steps: int  # of gradient descent
    scene_neurons: int


SIZES = {"full": Size(1800, 15_000, 3000), "small": Size(140, 500, 1000)}


@dataclass(frozen=True)
class RebuildSettings(Settings):
    recipe: str = setting("full", "The shipped model's, or one for trials.", choices=tuple(SIZES))
    buildings: int | None = setting(None, "Simulated buildings to tour.", (2, 100_000), kind=int)
    seed: int = setting(0, "Seed of the buildings and of all random weights.", (0, 2**32 - 1))
    filters: bool = setting(False, "Fit the CNN too. That needs torch.")
    fine_tune: bool = setting(False, "With --filters, continue from the model's CNN.")
    steps: int | None = setting(None, "Of gradient descent, for --filters.", (1, 10**7), kind=int)
    only: str | None = setting(None, "Fit this ELM alone.", kind=str, choices=(SCENE, DOOR, PLACE))
    model: str = setting("", "The model that gives what is not fitted; empty for the shipped one.")
    cache: str = setting(
        "~/.cache/lidar_scene_elm", "The folder that keeps the simulated examples."
    )


def rebuilt(settings: RebuildSettings) -> Trained:
    size, seed, only = SIZES[settings.recipe], settings.seed, settings.only
    if settings.filters and (only or not find_spec("torch")):
        raise InputError("--filters needs torch, and every ELM fitted anew, so no --only")
    model = load_model(settings.model)
    if (settings.fine_tune or settings.steps) and not settings.filters:
        raise InputError("--fine-tune and --steps need --filters")
    if not model.cnn and (settings.fine_tune or not settings.filters):
        raise InputError(f"{settings.model} has no CNN")
    files = _examples(typed_path(settings.cache), seed, settings.buildings or size.buildings)
    if settings.filters:
        start = model.cnn if settings.fine_tune else None
        model = replace(model, cnn=_fitted_cnn(files, settings.steps or size.steps, seed, start))
    if only in (DOOR, PLACE) or settings.filters or (not only and len(files) >= _FEWEST):
        model = _with_grid_elms(model, files[-_MOST_FOR_THE_GRID:], only, seed)
    if only in (DOOR, PLACE):
        return Trained(model, None, None)
    with open_examples(GEOMETRIC, usable_cores()) as examples:
        for number, file in enumerate(files[:_MOST_FOR_SCENES]):
            examples.start(source_of(seed, number))
            examples.add(*scans_in(file))
        recipe = _SCENE_RECIPE._replace(neurons=size.scene_neurons, seed=seed)
        trained = Training(examples, recipe, model, sample_rows=_SAMPLE_ROWS).run(_HELD_OUT_SHARE)
    step = {**trained.model.trained_on[0], "recordings": [f"{len(files)} simulated buildings"]}
    return trained._replace(model=replace(trained.model, trained_on=(step,)))


def _examples(cache: Path, seed: int, buildings: int) -> list[Path]:
    cache.mkdir(parents=True, exist_ok=True)
    _log.info("the examples are kept in %s, which you may delete", cache)
    files = in_parallel(partial(toured, cache, seed), range(buildings), usable_cores())
    return list(counted(files, buildings, "buildings"))


def _fitted_cnn(files: Sequence[Path], steps: int, seed: int, start: CNN | None) -> CNN:
    """The last tenth of the buildings is spared, so that the ELMs are calibrated on unseen ones."""
    from lidar_scene_elm.training.shipped.descent import fit_cnn  # only this needs torch

    fit = hashlib.sha256(f"{files[-1].name} {steps}".encode())  # of the code, seed and count
    for weights in start.weights.values() if start else ():
        fit.update(weights.tobytes())
    windows = joined(*map(windows_in, files[: len(files) - len(files) // 10]))
    checkpoint = files[0].with_name(f"{fit.hexdigest()[:12]}.pt")
    return fit_cnn(windows, steps, seed, start, checkpoint)


def _with_grid_elms(model: Model, files: Sequence[Path], only: str | None, seed: int) -> Model:
    assert model.cnn
    rows = in_parallel(partial(rows_of_building, model.cnn), files, usable_cores())
    doors, spots = zip(*counted(rows, len(files), "buildings for the grid's ELMs"), strict=True)
    if only != PLACE:
        model = replace(model, door=fit_yes_or_no(joined(*doors), DOOR_RECIPE, seed, "door ELM"))
    if only != DOOR:
        model = replace(model, place=fit_yes_or_no(joined(*spots), PLACE_RECIPE, seed, "place ELM"))
    return model
