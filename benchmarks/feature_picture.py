"""The picture of what is measured on a scan."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lidar_scene_elm.learn.model import UNTRAINED
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.scan.features import WALL_PROBES, narrowest_gap
from lidar_scene_elm.scan.ring import FAR
from lidar_scene_elm.scan.walls import UNIT, straight_segments, wall_distances, wall_frame
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour

OUTPUT = Path(__file__).parents[1] / "docs" / "features.png"
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"


def draw(ring: np.ndarray) -> None:
    lengths, normals = straight_segments(ring[None])
    order, axis, _ = wall_frame(ring[None], lengths, normals)
    ranges, lengths = ring.take(order), lengths.take(order)
    distances = wall_distances(ranges, lengths, normals.take(order) - axis)[0]
    points, gap = (ranges * UNIT)[ranges < FAR], narrowest_gap(ranges)

    figure = Figure(figsize=(11, 4.6), constrained_layout=True)
    walls, sectors, probes = panels = figure.subplots(1, 3)
    straight = (ranges * UNIT)[lengths > 0]
    walls.plot(straight.real, straight.imag, "o", color=BLUE, ms=4, label="straight wall")
    for side, direction in enumerate((1, -1, 1j, -1j)):
        end, name = distances[side] * direction, None if side else "wall_distance"
        walls.plot([0, end.real], [0, end.imag], color=ORANGE, lw=2, label=name)
    by_sector, bearings = np.roll(ranges[0], 7).reshape(24, 15), np.roll(UNIT, 7)
    for name, reduce, colour in (("farthest", np.max, BLUE), ("nearest", np.min, ORANGE)):
        outline = reduce(by_sector, axis=1).repeat(15) * bearings
        sectors.fill(outline.real, outline.imag, color=colour, alpha=0.4, label=f"sector_{name}")
    ends = ((gap.middle + gap.width * [-0.5, 0.5]) * gap.direction)[0]
    probes.plot(ends.real, ends.imag, color=ORANGE, lw=3, label="gap_width")
    for name, spots, colour in (("gap", gap.probes()[0], GREEN), ("wall", WALL_PROBES[0], BLUE)):
        probes.plot(spots.real, spots.imag, "+", color=colour, ms=5, label=f"{name}_clearance")
    for axes, title in zip(panels, ("Walls", "Ranges", "The gap, and probes"), strict=True):
        axes.plot(points.real, points.imag, "k.", ms=1.5)
        axes.plot(0, 0, "k*")
        axes.set(title=title, xlim=(-4, 4), ylim=(-3.5, 5.5), aspect="equal")
        axes.set(xlabel="x of the wall frame, m")
        axes.legend(loc="upper left", fontsize=8)
    figure.savefig(OUTPUT, dpi=90)


def main() -> None:
    rng = np.random.default_rng(0)
    steps = list(Tour(random_building(rng, "office"), Lidar(360.0), rng, 400))
    step = steps[[step.label for step in steps].index("doorway") + 4]
    draw(Pipeline(UNTRAINED).process(step.scan).observation.ring)


if __name__ == "__main__":
    main()
