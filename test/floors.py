"""A map small enough to know every answer, and drives on it."""

import itertools

import numpy as np
import yaml
from PIL import Image
from scenes import link

from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED, Layout, OccupancyGrid
from lidar_scene_elm.maps.paint import COLOURS
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import Moving
from lidar_scene_elm.scan.messages import Odometry, Scan
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.sim.building import FREE, SOLID, Box, Building
from lidar_scene_elm.sim.door_plays import add_leaf

CORRIDOR, ROOMS, DOORS = 7 + 1.3j, (2.6 + 5j, 7 + 5j, 11.4 + 5j), (2 + 2.3j, 6.5 + 2.3j, 11 + 2.3j)
GREEN, RED, BLUE = COLOURS


def flat(resolution=0.05, layout=None):
    """A corridor of 13 x 1.8 m, and three rooms along it, each with a door of 0.9 m."""
    ys, xs = (np.mgrid[: round(8 / resolution), : round(14 / resolution)] + 0.5) * resolution

    def box(left, right, bottom, top):
        return (xs > left) & (xs < right) & (ys > bottom) & (ys < top)

    free = box(0.5, 13.5, 0.4, 2.2)
    for left, door in zip((0.5, 4.9, 9.3), DOORS, strict=True):
        free |= box(left, left + 4.2, 2.4, 7.4) | box(door.real - 0.45, door.real + 0.45, 2, 3)
    cells = np.select([free, box(0.3, 13.7, 0.2, 7.6)], [0, OCCUPIED], UNEXPLORED)
    return OccupancyGrid(cells.astype(np.int8), layout or Layout(resolution))


def remade(grid, move):
    """The same building, mapped in a frame to which `move` leads."""
    rows, columns = grid.cells.shape
    corners = move(grid.layout.to_map(np.array([0, columns, 1j * rows, columns + 1j * rows])))
    layout = Layout(0.05, complex(corners.real.min(), corners.imag.min()) - 0.33 - 0.21j)
    size = layout.to_cells(complex(corners.real.max(), corners.imag.max())) + 5 + 5j
    points = layout.to_map(
        np.arange(int(size.real)) + 0.5 + 1j * (np.arange(int(size.imag))[:, None] + 0.5)
    )
    return OccupancyGrid(
        grid.layout.sample(grid.cells, move.inverse()(points), -1).astype(np.int8), layout
    )


def way(*points, step=0.05):
    legs = zip(points, points[1:], strict=False)
    return np.concatenate([np.linspace(a, b, round(abs(b - a) / step), False) for a, b in legs])


WAY = way(2 + 5j, 2 + 1.3j, 6.5 + 1.3j, 6.5 + 5j)


def localised(positions=WAY, prefix=""):
    """A drive in `flat`, with map → odom → base_link on /tf."""
    materials = np.where(flat().free, FREE, SOLID).astype(np.uint8)
    angles, shift = np.radians(np.arange(360)), 3 - 2j
    caster = Building(materials, materials, 0.05, ("room",)).ray_caster()
    ranges, entries = caster.cast(positions, np.tile(angles, (len(positions), 1)), 12), []
    for number, (position, row) in enumerate(zip(positions - shift, ranges, strict=True)):
        time, (x, y) = 100 + number / 10, (float(position.real), float(position.imag))
        entries += [
            (
                time - 3e-3,
                Moving(time, link("map", f"{prefix}odom", x=shift.real, y=shift.imag)),
                "",
            ),
            (time - 2e-3, Moving(time, link(f"{prefix}odom", f"{prefix}base_link", x=x, y=y)), ""),
            Entry(time - 1e-3, Odometry(time, x, y, 0.0)),
            Entry(time, Scan(time, 0.0, angles[1], 0.05, 12.0, row, "laser")),
        ]
    return entries


def place_at(places, point):
    return places.by_id.get(int(places.layout.sample(places.ids, point)))


def edit(folder, place, **changes):
    content = yaml.safe_load((folder / "places.yaml").read_text(encoding="utf-8"))
    next(each for each in content["places"] if each["id"] == place.id).update(changes)
    (folder / "places.yaml").write_text(
        yaml.safe_dump(content, allow_unicode=True), encoding="utf-8"
    )


def paint(folder, low, high, colour):
    """Fill a rectangle of labels.png, walls and all."""
    pixels = np.array(Image.open(folder / "labels.png"))[::-1].copy()
    low, high = low / 0.05, high / 0.05
    pixels[round(low.imag) : round(high.imag), round(low.real) : round(high.real)] = colour
    Image.fromarray(pixels[::-1]).save(folder / "labels.png")


def percent_at(folder, point):
    """As Nav2's map server and speed filter read a raw mask, with base 0 and multiplier 1."""
    mask = yaml.safe_load((folder / "speed_mask.yaml").read_text())
    assert mask["mode"] == "raw" and {"negate", "free_thresh", "occupied_thresh"} <= mask.keys()
    cells = np.array(Image.open(folder / mask["image"]))[::-1]
    assert cells.dtype == np.uint8 and cells.min() >= 1 and cells.max() <= 100
    cell = (point - complex(*mask["origin"][:2])) / mask["resolution"]
    return int(cells[int(cell.imag), int(cell.real)])


def with_leaf(entries, positions, middle, direction, scans):
    """A door of 0.9 m is shut in the scans of those numbers. The robot faces along x."""
    changed, numbers = [], itertools.count()
    for entry in entries:
        if isinstance(scan := entry[1], Scan) and (number := next(numbers)) in scans:
            ranges = scan.ranges[None].copy()
            bearings = scan.angle_min + scan.angle_increment * np.arange(ranges.size)[None]
            add_leaf(
                ranges, bearings, positions[number : number + 1], Box(middle, direction, 0.9, 0.1)
            )
            entry = entry._replace(event=scan._replace(ranges=ranges[0]))
        changed.append(entry)
    return changed


def hotel(corridor):
    """Rooms of 3.2 x 4.5 m on both sides of a corridor, with doors that face each other."""
    room = np.full((96, 67), OCCUPIED, np.int8)
    room[3:93, 3:] = room[93:, 9:27] = 0
    side = np.tile(room, 12)
    way = np.zeros((round(corridor / 0.05), side.shape[1]), np.int8)
    way[:, :3] = OCCUPIED
    cells = np.vstack([side, way, side[::-1]])
    return OccupancyGrid(np.pad(cells, ((0, 0), (0, 3)), constant_values=OCCUPIED), Layout(0.05))


def walled(grid):
    """`flat` with two more walls, each halfway across a room."""
    cells = grid.cells.copy()
    cells[98:101, 10:70] = cells[98:101, 118:182] = OCCUPIED
    return grid._replace(cells=cells)


def bent(grid, pivot, degrees):
    """The part to the right of the pivot is turned about it. Also that move."""
    move, (rows, columns) = SE2(pivot).align_to(SE2(pivot, np.radians(-degrees))), grid.cells.shape
    points = grid.layout.to_map(np.arange(columns + 30) + 0.5 + 1j * (np.c_[:rows] + 0.5))
    sources = np.where(points.real > pivot.real, move.inverse()(points), points)
    return grid._replace(cells=grid.layout.sample(grid.cells, sources, -1).astype(np.int8)), move
