"""How long an edit takes, from the page's request to its new picture. It needs chromium."""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import print_machine, print_table
from playwright.sync_api import sync_playwright

from lidar_scene_elm.demo.process import running
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, Layout, OccupancyGrid
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building

VERBS = ("rename", "class", "split", "merge", "keepout add", "undo")
TIMED = """async ([verb, values]) => {
    const { Picture } = await import("./picture.js"), { Server } = await import("./server.js");
    document.body.innerHTML = "<header></header><aside></aside><footer></footer>";
    window.picture ??= new Picture(document.createElement("canvas"));
    const server = new Server((view) => picture.show(view), (error) => { if (error) throw error; });
    server.revision = (await (await fetch("places")).json()).revision;
    const started = performance.now();
    await server.edit(verb, () => values);
    await new Promise(requestAnimationFrame);
    return (performance.now() - started) / 1000;
}"""


def thousand_rooms() -> OccupancyGrid:
    """Twenty corridors with rooms of 3.2 × 4.5 m on both sides."""
    room = np.full((96, 67), OCCUPIED, np.int8)
    room[3:93, 3:] = room[93:, 9:27] = 0
    side = np.tile(room, 25)
    cells = np.tile(np.vstack([side, np.zeros((36, side.shape[1]), np.int8), side[::-1]]), (20, 1))
    return OccupancyGrid(np.pad(cells, 3, constant_values=OCCUPIED), Layout(0.05))


def seconds(page: Any, places: Places) -> Iterator[str]:
    room = max((p for p in places.by_id.values() if p.kind == "room"), key=lambda p: p.area)
    x, y, _ = room.pose
    line = [[x - 1, y + 0.5], [x + 1, y + 0.5]]
    other = f"room_{places.last_id + 1}"
    requests: list[Any] = [
        [room.name, "a"],
        ["a", "lab"],
        line,
        ["a", other],
        [[[x, y], [x + 1, y + 1]]],
        [],
    ]
    for verb, values in zip(VERBS, requests, strict=True):
        yield f"{page.evaluate(TIMED, [verb, values]):.2f}"


@contextmanager
def editor_of(folder: Path, verb: str = "edit") -> Iterator[str]:
    """Its address."""
    command = [sys.executable, "-m", "lidar_scene_elm", verb, str(folder), "--no-browser"]
    with running(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield next(word for word in server.stdout.readline().split() if "://" in word)


def rows(browser: Any, scratch: Path) -> Iterator[list[object]]:
    home = map_of_building(random_building(np.random.default_rng(0), "home"))
    for name, grid in (("home", home), ("hotel", thousand_rooms())):
        write_map(scratch / "map.yaml", grid)
        places = map_places(scratch / "map.yaml", scratch / name)
        with editor_of(scratch / name) as address:
            page = browser.new_page()
            page.goto(f"{address}editor.css")  # the editor's origin, without its own polling
            time.sleep(1)
            yield [len(places.by_id), *seconds(page, places)]


if __name__ == "__main__":
    print_machine()
    with sync_playwright() as driver, TemporaryDirectory() as folder:
        chromium = driver.chromium.launch(executable_path=shutil.which("chromium"))
        print_table(["Places", *VERBS], rows(chromium, Path(folder)))
