"""The docs' pictures: a real drive, real grids with their classes, and both pages."""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import DATA, LOCALISED, entries_of, run_parts
from editing import editor_of
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from lidar_scene_elm import Pipeline, open_recording
from lidar_scene_elm.base.labels import CORRIDOR, ROOM, SCENE_CLASSES, UNKNOWN, colours_of
from lidar_scene_elm.doors.candidates import candidates_of, logits_of
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.learn import cnn
from lidar_scene_elm.maps.nav2_file import read_map, write_map
from lidar_scene_elm.recordings.playback import classified, with_places
from lidar_scene_elm.recordings.recording import SourceSettings
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building

DOCS, COLOURS, DOOR = Path(__file__).parents[1] / "docs", colours_of(SCENE_CLASSES), "#D55E00"
GRIDS = {
    "An office": "labelled/fr079_west",
    "A house, by a cheap lidar": "cheap/blanding_house",
    "A workshop, with half of the beams lost": "cheap/slambot_works",
}


def drive() -> None:
    """The lidar alone gives the labels. The bag's localiser only lays them on the map."""
    bag, grid = str(LOCALISED / "drive"), read_map(LOCALISED)
    pipeline, scans, doors = Pipeline(label_from="lidar"), [], {}
    with TemporaryDirectory() as scratch, open_recording(bag) as plain:
        map_places(LOCALISED, Path(scratch))
        with with_places(plain, bag, SourceSettings(places=scratch), pipeline) as recording:
            for seen, result in classified(recording, pipeline):
                if (labeller := pipeline.labeller) and labeller.onto and labeller.position:
                    scans.append((labeller.position, result.label, seen.truth))
                    for door in pipeline.tracks.near:
                        if abs(labeller.onto(door.position) - labeller.position) < 1.5:
                            doors[door.id] = door.moved(labeller.onto).jambs
                for number in pipeline.tracks.withdrawn:
                    doors.pop(number, None)
    positions, said, truths = map(np.array, zip(*scans, strict=True))
    figure = Figure(figsize=(11, 5))
    axes = figure.add_subplot()
    low, high = grid.layout.to_map(np.array([0, grid.cells.shape @ np.array([1j, 1])]))
    greys = np.select([grid.walls, grid.free], [0.2, 1], 0.9)
    extent = low.real, high.real, low.imag, high.imag
    axes.imshow(greys, "gray", vmin=0, vmax=1, origin="lower", extent=extent)
    for name in SCENE_CLASSES:
        own = positions[said == name]
        axes.plot(own.real, own.imag, ".", color=COLOURS[name], ms=4, label=name)
    ends = np.array([[*jambs, np.nan] for jambs in doors.values()]).ravel()
    axes.plot(ends.real, ends.imag, color=DOOR, lw=3, label="tracked door")
    wrong = positions[(said != truths) & (truths != UNKNOWN)]
    axes.plot(wrong.real, wrong.imag, "k.", ms=1.5, label="wrong")
    axes.set(xlim=(positions.real.min() - 2, positions.real.max() + 2))
    axes.set(ylim=(positions.imag.min() - 2, positions.imag.max() + 2))
    axes.set_axis_off()
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False, markerscale=3)
    figure.savefig(DOCS / "drive.png", dpi=100, bbox_inches="tight")


def draw_the_grid(axes: Any, bag: Path) -> None:
    """Halfway through the drive."""
    with open_recording(str(bag)) as recording:
        half = sum(1 for _ in classified(recording, Pipeline())) // 2
    with open_recording(str(bag)) as recording:
        for number, (seen, _) in enumerate(classified(recording, pipeline := Pipeline())):
            if number >= half and (lidar := seen.observation.position) is not None:
                break
    model, window = pipeline.model, pipeline.local_map.window(lidar or 0j)
    assert model.cnn and model.door and model.place  # noqa: PT018
    feature_map = model.cnn.infer(window)
    floor, wall = cnn.INPUTS[window.levels].transpose(2, 0, 1)
    picture = np.dstack([0.82 + 0.18 * floor] * 3)
    margins = logits_of(model.place, feature_map.features(*np.indices(cnn.CENTRES.shape)))
    colours = np.where(margins[..., None] > 0, to_rgb(COLOURS[CORRIDOR]), to_rgb(COLOURS[ROOM]))
    middle = np.s_[(rim := len(picture) // 2 - cnn.SIDE) : -rim]
    tint = 0.55 * (floor[middle, middle, None] > 0)
    picture[middle, middle] += tint * (colours.repeat(2, 0).repeat(2, 1) - picture[middle, middle])
    picture *= 1 - np.minimum(2.5 * wall, 1)[..., None]
    axes.imshow(picture, origin="lower", extent=(-6.4, 6.4) * 2)
    found = candidates_of(feature_map)
    for jambs in window.pose.inverse()(found.jambs[logits_of(model.door, found.features) > 0]):
        axes.plot(jambs.real, jambs.imag, color=DOOR, lw=3)
    axes.plot(0, 0, "k*")
    axes.set(xticks=[], yticks=[])


def grids() -> None:
    figure = Figure(figsize=(11, 3.9), constrained_layout=True)
    for axes, (title, name) in zip(figure.subplots(1, len(GRIDS)), GRIDS.items(), strict=True):
        draw_the_grid(axes, DATA / name)
        axes.set_title(title, fontsize=11)
    figure.savefig(DOCS / "grids.png", dpi=90)


def editor() -> None:
    grid = map_of_building(random_building(np.random.default_rng(0), "home"))
    with TemporaryDirectory() as scratch, sync_playwright() as driver:
        write_map(path := Path(scratch, "map.yaml"), grid)
        places = map_places(path, folder := Path(scratch, "places"))
        chromium = driver.chromium.launch(executable_path=shutil.which("chromium"))
        with editor_of(folder) as address:
            page = chromium.new_page(viewport={"width": 1000, "height": 620})
            page.goto(address)
            page.fill("#find", max(places.by_id.values(), key=lambda place: place.area).name)
            page.press("#find", "Enter")
            page.click("#fit")
            page.wait_for_timeout(500)
            page.screenshot(path=DOCS / "editor.png")


def labelling() -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as driver:
        entries = entries_of(str(DATA / "drives" / "zaragoza"))
        first_half = entries[-1].time / 2
        labelled = (e if e.time < first_half else e._replace(label=UNKNOWN) for e in entries)
        write_bag(bag := Path(scratch, "drive"), labelled)
        chromium = driver.chromium.launch(executable_path=shutil.which("chromium"))
        with editor_of(bag, "label") as address:
            page = chromium.new_page(viewport={"width": 1000, "height": 620})
            page.goto(address)
            page.wait_for_selector("#reading")
            page.wait_for_selector("#reading", state="hidden", timeout=120_000)
            page.click("#doubt")
            page.wait_for_timeout(1000)
            page.screenshot(path=DOCS / "labelling.png")


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (drive, grids, editor, labelling)})
