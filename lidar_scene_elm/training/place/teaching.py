"""Teaching the place ELM: the floor round a robot is what the label said."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import in_parallel
from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.training.examples.records import StoredTrack
from lidar_scene_elm.training.examples.store import Examples
from lidar_scene_elm.training.place.examples import NO_SPOTS, as_sample, spots_on_a_drive
from lidar_scene_elm.training.scene.fitting import joined
from lidar_scene_elm.training.yes_or_no import corrected


class PassedSpots(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # 1 for a corridor
    scans: np.ndarray  # of the examples

    def taught(self, place: Head, allowed: np.ndarray) -> Head:
        """`allowed` marks the scans to learn from."""
        chosen = allowed[self.scans]
        return corrected(place, Sample(self.rows[chosen], self.labels[chosen]))


def passed_spots(examples: Examples, model: Model) -> PassedSpots:
    """As `model` reads them, so that the lesson holds where its scene ELM is still wrong."""
    tracks = examples.replays(examples.index["label"] > 0)
    work = partial(_on_a_track, model.without_rehearsal())
    parts = [PassedSpots(*NO_SPOTS, NO_SPOTS.labels), *in_parallel(work, tracks, examples.workers)]
    return joined(*parts)


def _on_a_track(model: Model, track: StoredTrack) -> PassedSpots:
    pipeline = Pipeline(model)
    spots = list(spots_on_a_drive(track.through(pipeline), pipeline))
    scans = np.array([track.number_of(seen) for seen, _ in spots], np.intp)
    return PassedSpots(*as_sample(spots), scans)
