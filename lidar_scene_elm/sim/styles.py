"""Random buildings of every kind."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.sim import offices
from lidar_scene_elm.sim.building import Building
from lidar_scene_elm.sim.homes import home
from lidar_scene_elm.sim.large_floors import hotel, open_plan, warehouse
from lidar_scene_elm.sim.site import Style

STYLES = {
    "office": Style((1.3, 3.2), (8, 26), (2.4, 5.5), (3.2, 6.5), 0.08, 0.15, (0.7, 1.0), 0.05),
    "cubicles": Style((1.0, 2.6), (6, 20), (2.0, 3.6), (2.2, 4.5), 0.08, 0.05),
    "lab": Style((1.8, 4.6), (9, 28), (3.5, 8.0), (4.0, 8.0), 0.3, 0.25, (0.5, 1.0), 0.03),
    "annex": Style((0.8, 1.6), (3.5, 10), (2.2, 5.5), (2.4, 5.5), 0.03, 0.5),
    "suite": Style((0.9, 1.9), (1.5, 4), (2.0, 5.0), (2.2, 5.0), 0.02, 0.6),
    "passage": Style((0.68, 5.6), (3, 40), (2.0, 6.0), (2.2, 6.0), 0.1, 0.2, (-0.4, 0.5), 0.55),
    "home": Style((1.0, 3.2), (2.5, 9), (9.0, 16.0), (6.5, 11.5), 0.5, 0.3, (0.9, 1.2), 0.12),
    "flat": Style((1.0, 2.7), (1.8, 5.0), (6.0, 10.5), (5.0, 8.5), 0.5, 0.2, (1, 1), 0.12),
    "narrow_flat": Style((0.65, 1.4), (2, 15), (7, 20), (4.5, 10.5), 0.3, 0.2, (0.45, 1.1), 0.05),
    "hotel": Style((0.9, 3.2), (14, 34), (2.2, 5.0), (3.0, 6.5), 0.15, 0.2, (1, 1), 0.45),
    "open_plan": Style((1.2, 2.4), (9, 32), (2.5, 6.0), (6.0, 18.0), 1.0, 0.0),
    "warehouse": Style((1.1, 3.0), (14, 30), (3.0, 6.0), (9.0, 20.0), 1.0, 0.0),
}
"""Of a home, the room's width and depth are the footprint's."""

_BUILDERS = {
    "home": home,
    "flat": home,
    "narrow_flat": home,
    "hotel": hotel,
    "open_plan": open_plan,
    "warehouse": warehouse,
}
_CHANCES = {
    "office": 0.13,
    "cubicles": 0.04,
    "lab": 0.1,
    "annex": 0.02,
    "suite": 0.01,
    "passage": 0.14,
    "home": 0.13,
    "flat": 0.13,
    "narrow_flat": 0.17,
    "hotel": 0.06,
    "open_plan": 0.05,
    "warehouse": 0.02,
}


def random_building(rng: np.random.Generator, style: str | None = None) -> Building:
    """A furnished floor, labelled with room, doorway and corridor."""
    style = style or str(rng.choice(list(_CHANCES), p=list(_CHANCES.values())))
    return _BUILDERS.get(style, offices.corridor_building)(rng, STYLES[style])
