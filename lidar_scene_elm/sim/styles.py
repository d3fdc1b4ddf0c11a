"""Random buildings of every kind."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.sim import offices
from lidar_scene_elm.sim.building import Building
from lidar_scene_elm.sim.homes import home
from lidar_scene_elm.sim.large_floors import hotel, open_plan, warehouse
from lidar_scene_elm.sim.site import Style

STYLES = offices.STYLES | {
    "home": Style((1.0, 2.9), (2.5, 7.5), (9.0, 16.0), (6.5, 11.5), 0.5, 0.3),
    "flat": Style((1.0, 2.6), (1.8, 5.0), (6.0, 10.5), (5.0, 8.5), 0.5, 0.2),
    "hotel": Style((1.1, 2.8), (14, 34), (2.2, 5.0), (3.0, 6.5), 0.15, 0.2),
    "open_plan": Style((1.2, 2.4), (14, 32), (2.5, 6.0), (7.0, 18.0), 1.0, 0.0),
    "warehouse": Style((1.1, 3.0), (14, 30), (3.0, 6.0), (9.0, 20.0), 1.0, 0.0),
}
"""Of a home, the room's width and depth are the footprint's."""

_BUILDERS = {
    "home": home,
    "flat": home,
    "hotel": hotel,
    "open_plan": open_plan,
    "warehouse": warehouse,
}
_CHANCES = {
    "office": 0.18,
    "cubicles": 0.07,
    "lab": 0.11,
    "annex": 0.02,
    "suite": 0.01,
    "home": 0.22,
    "flat": 0.21,
    "hotel": 0.11,
    "open_plan": 0.05,
    "warehouse": 0.02,
}


def random_building(rng: np.random.Generator, style: str | None = None) -> Building:
    """A furnished floor, labelled with room, doorway and corridor."""
    style = style or str(rng.choice(list(_CHANCES), p=list(_CHANCES.values())))
    return _BUILDERS.get(style, offices.corridor_building)(rng, STYLES[style])
