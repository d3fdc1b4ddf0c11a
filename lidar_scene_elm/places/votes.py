"""What the scene ELM says of virtual scans all over a map."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, ROOM, SCENE_CLASSES
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.places.canvas import Canvas
from lidar_scene_elm.scan.inputs import FEATURE_SETS
from lidar_scene_elm.scan.ring import BEARINGS, FAR, FRONT_SIZE, RING_SIZE
from lidar_scene_elm.sim.floor import FREE, SOLID, Floor
from lidar_scene_elm.sim.lidar import RayCaster
from lidar_scene_elm.world.plan import CELL

_SCANS_AT_ONCE = 64  # more would spill out of the cache


def corridor_votes(canvas: Canvas, spots: np.ndarray, model: Model) -> np.ndarray:
    """For each spot, from -1 for surely a room to 1 for surely a corridor."""
    materials = np.where(canvas.free, FREE, SOLID).astype(np.uint8)
    caster = RayCaster(Floor(materials, materials, CELL, SCENE_CLASSES))
    head = model.head_for(has_rear=True)
    features, leads = FEATURE_SETS[model.inputs], [np.empty(0)]
    degrees = FRONT_SIZE if features.reads == "raw" else RING_SIZE
    for start in range(0, len(spots), _SCANS_AT_ONCE):
        part = spots[start : start + _SCANS_AT_ONCE]
        rings = caster.cast(part, np.tile(BEARINGS, (len(part), 1)), FAR)
        logits = model.logits_from(
            head, features.heads[head](np.clip(rings[:, :degrees], CELL, FAR))
        )
        leads.append(
            logits[:, model.classes.index(CORRIDOR)] - logits[:, model.classes.index(ROOM)]
        )
    return np.tanh(np.concatenate(leads) / 2)
