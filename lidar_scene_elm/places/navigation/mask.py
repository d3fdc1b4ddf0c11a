"""The masks for Nav2's speed and keepout filters."""

from __future__ import annotations

import itertools
import math

import numpy as np
from PIL import Image, ImageDraw

from lidar_scene_elm.maps.morphology import widened
from lidar_scene_elm.maps.nav2_file import FREE_THRESH, MAP_SAVER_FREE, OCCUPIED_THRESH
from lidar_scene_elm.maps.occupancy_grid import Layout
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import Places

MASK_FILE, MASK_IMAGE = "speed_mask.yaml", "speed_mask.pgm"
BRINGUP_FILE = "speed_mask_for_bringup.yaml"
KEEPOUT_FILE, KEEPOUT_IMAGE = "keepout_mask.yaml", "keepout_mask.pgm"
MASK_FILES = (MASK_FILE, BRINGUP_FILE, MASK_IMAGE, KEEPOUT_FILE, KEEPOUT_IMAGE)
IMAGES = {MASK_FILE: MASK_IMAGE, BRINGUP_FILE: MASK_IMAGE, KEEPOUT_FILE: KEEPOUT_IMAGE}
_BESIDE_A_PLACE = 0.6  # metres in which a pose that slips into a wall keeps a slow place's speed
_SIDEWAYS = 2.0  # beside a door a metre counts double, since few robots approach from there


def speed_mask(places: Places, speeds: SpeedSettings) -> np.ndarray:
    """Percent for each cell. None is 0, which means no limit, and none is unknown."""
    percents = {n: round(place.percent(speeds)) for n, place in places.by_id.items()}
    usual = places.lookup(percents, round(speeds.careful_percent), np.uint8)
    side = 2 * round(_BESIDE_A_PLACE / places.layout.resolution) + 1
    for percent in {each for each in percents.values() if each < speeds.careful_percent}:
        beside = widened(usual == percent, side) & (places.ids == 0)
        usual[beside] = np.minimum(usual[beside], percent)
    mask, reach = usual.copy(), speeds.door_metres + speeds.ramp_metres + 1
    for door, window, offsets, beside in places.round_doors(reach):
        sideways = np.maximum(np.abs(offsets.imag) - door.width / 2, 0)
        metres = np.where(door.in_doorway(offsets), 0, np.hypot(offsets.real, _SIDEWAYS * sideways))
        slowed = speeds.before_a_door(usual[window].astype(float), metres).round()
        mask[window] = np.where(beside, np.minimum(mask[window], slowed), mask[window])
    return mask


def kept_out(places: Places) -> np.ndarray:
    """The cells of the zones themselves."""
    return keepout_mask(places, places.layout, places.ids.shape, 0.0)


def keepout_image(places: Places) -> np.ndarray:
    """Black where the robot's centre may not be, and white elsewhere."""
    mask = keepout_mask(places, places.layout, places.ids.shape, places.robot_radius)
    return np.asarray(np.where(~mask, np.uint8(MAP_SAVER_FREE), np.uint8(0)))


def keepout_mask(
    places: Places, layout: Layout, shape: tuple[int, ...], radius: float
) -> np.ndarray:
    """The zones grown by a robot's radius, since Nav2 keeps only its centre out."""
    image = Image.new("1", (shape[1], shape[0]))
    for zone in places.keepouts:
        cells = [layout.to_cells(corner) for corner in zone.corners]
        ImageDraw.Draw(image).polygon([(math.floor(c.real), math.floor(c.imag)) for c in cells], 1)
    mask, reach = np.asarray(image.convert("L")) > 0, radius + layout.resolution / 2
    for zone in places.keepouts if radius else ():
        for start, end in itertools.pairwise([*zone.corners, zone.corners[0]]):
            side = end - start
            window, points = layout.window(shape, start + side / 2, abs(side) / 2 + reach)
            along = np.clip(
                ((points - start) * side.conjugate()).real / (abs(side) ** 2 or 1), 0, 1
            )
            mask[window] |= np.abs(points - start - along * side) < reach
    return mask


def mask_description(layout: Layout) -> str:
    return (
        "# Each pixel is a speed in percent: use type 1, base 0.0 and multiplier 1.0.\n"
        f"image: {MASK_IMAGE}\nmode: raw\n{_placing(layout)}"
        "occupied_thresh: 1.0\nfree_thresh: 0.0\n"
    )


def bringup_description(layout: Layout) -> str:
    """The same image, scaled so that a cell is 100 less its pixel."""
    return (
        "# For speed_mask:= of nav2_bringup, which has type 1, base 100.0 and multiplier -1.0.\n"
        f"image: {MASK_IMAGE}\nmode: scale\n{_placing(layout)}"
        f"occupied_thresh: 1.0\nfree_thresh: {1 - 100 / 255:.6f}\n"
    )


def keepout_description(layout: Layout) -> str:
    return (
        "# Black is forbidden: use type 0, base 0.0 and multiplier 1.0.\n"
        f"image: {KEEPOUT_IMAGE}\nmode: trinary\n{_placing(layout)}"
        f"occupied_thresh: {OCCUPIED_THRESH}\nfree_thresh: {FREE_THRESH}\n"
    )


def _placing(layout: Layout) -> str:
    origin = f"[{layout.origin.real:.7f}, {layout.origin.imag:.7f}, {layout.yaw:.7f}]"
    return f"resolution: {layout.resolution:.7f}\norigin: {origin}\nnegate: 0\n"
