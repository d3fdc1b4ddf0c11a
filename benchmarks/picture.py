"""The docs' pictures of simulated buildings: a drive, a home's places, and the editor."""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from editing import editor_of
from playwright.sync_api import sync_playwright

from lidar_scene_elm import Pipeline
from lidar_scene_elm.base.labels import SCENE_CLASSES, colours_of
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.places.editing.numbering import named
from lidar_scene_elm.places.places import Segments
from lidar_scene_elm.report.places_page import places_figure
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour

METRES = 200
DOCS = Path(__file__).parents[1] / "docs"


def tour_picture() -> None:
    rng, pipeline, labels, doors = np.random.default_rng(0), Pipeline(), [], {}
    floor = random_building(rng, "office")
    tour, grid = Tour(floor, Lidar(), rng, METRES), map_of_building(floor)
    for step, heading in zip(tour, tour.headings, strict=True):
        pipeline.add(step.odometry)
        labels.append(pipeline.process(step.scan).label)
        drifted, turn = complex(*step.odometry[1:3]), np.exp(1j * (heading - step.odometry.yaw))
        for door in pipeline.tracker.tracks.near:  # from the odometry's frame onto the plan
            doors[door.id] = step.position + (np.array(door.jambs) - drifted) * turn
        for number in pipeline.tracker.tracks.withdrawn:
            doors.pop(number, None)
    nothing = Segments(np.zeros(grid.cells.shape, np.uint16), {}, [])
    figure = places_figure(grid, named(nothing, grid.layout, grid.frame))
    (axes,), said, colours = figure.axes, np.array(labels), colours_of(SCENE_CLASSES)
    for name in SCENE_CLASSES:
        own = tour.positions[said == name]
        axes.plot(own.real, own.imag, ".", color=colours[name], ms=6, label=name)
    ends = np.array([[*jambs, np.nan] for jambs in doors.values()]).ravel()
    axes.plot(ends.real, ends.imag, color="#D55E00", lw=3, label="tracked door")
    wrong = tour.positions[said != tour.labels]
    axes.plot(wrong.real, wrong.imag, "k.", ms=2, label="wrong")
    right = 1 - len(wrong) / len(said)
    axes.set_title(f"A simulated building that the model has never seen: {right:.0%} right")
    axes.set_axis_off()
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False, markerscale=2)
    figure.savefig(DOCS / "tour.png", dpi=80, bbox_inches="tight")


def home_pictures() -> None:
    grid = map_of_building(random_building(np.random.default_rng(0), "home"))
    with TemporaryDirectory() as scratch, sync_playwright() as driver:
        write_map(path := Path(scratch, "map.yaml"), grid)
        places = map_places(path, folder := Path(scratch, "places"))
        places_figure(grid, places).savefig(DOCS / "places.png", dpi=80, bbox_inches="tight")
        chromium = driver.chromium.launch(executable_path=shutil.which("chromium"))
        with editor_of(folder) as address:
            page = chromium.new_page(viewport={"width": 1000, "height": 620})
            page.goto(address)
            page.fill("#find", max(places.by_id.values(), key=lambda place: place.area).name)
            page.press("#find", "Enter")
            page.click("#fit")
            page.wait_for_timeout(500)
            page.screenshot(path=DOCS / "editor.png")


if __name__ == "__main__":
    tour_picture()
    home_pictures()
