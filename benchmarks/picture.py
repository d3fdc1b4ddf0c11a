"""The README's picture: the shipped model's labels on the plan of a simulated building."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.base.palette import colours_of
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.sim.building import random_building
from lidar_scene_elm.sim.floor import FREE, SOLID, UNLABELLED
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.tour import Tour

METRES = 200
OUTPUT = Path(__file__).parents[1] / "docs" / "tour.png"


def main() -> None:
    rng, pipeline = np.random.default_rng(0), Pipeline()
    floor = random_building(rng, "office")
    steps, labels = list(Tour(floor, Lidar(), rng, METRES)), []
    for step in steps:
        pipeline.add(step.odometry)
        labels.append(pipeline.process(step.scan).label)
    places, said = np.array([step.position for step in steps]), np.array(labels)
    right = said == [step.label for step in steps]

    height, width = np.array(floor.materials.shape) * floor.resolution
    figure = Figure(figsize=(9, 9 * height / width + 0.8), constrained_layout=True)
    axes = figure.add_subplot()
    kinds = [floor.materials == FREE, floor.places == UNLABELLED, floor.materials == SOLID]
    shades = np.select(kinds, [1, 0.55, 0.3], 0.88)
    axes.imshow(shades, "gray", vmin=0, vmax=1, origin="lower", extent=(0, width, 0, height))
    for name, colour in colours_of(SCENE_CLASSES).items():
        if (own := places[said == name]).size:
            axes.plot(own.real, own.imag, ".", color=colour, ms=5, label=name)
    axes.plot(places[~right].real, places[~right].imag, "k.", ms=1.5, label="wrong")
    axes.set_title(f"A simulated building that the model has never seen: {right.mean():.0%} right")
    axes.set_axis_off()
    figure.legend(loc="outside lower center", ncols=5, frameon=False, markerscale=2.5)
    figure.savefig(OUTPUT, dpi=100)


if __name__ == "__main__":
    main()
