"""The geometric features of one ring, as plain loops. The fast code must give the same."""

import cmath
import math

import numpy as np

from lidar_scene_elm.scan.features import GAP_PROBES, RANKS, WALL_PROBES
from lidar_scene_elm.scan.ring import FAR


def point(ring, degree):
    return cmath.rect(ring[degree % 360], math.radians(degree))


def bell(distance, width):
    return round(math.exp(-0.5 * (distance / width) ** 2), 4)


def apart(first, second):
    """Degrees between two lines."""
    return abs((first - second + 90) % 180 - 90)


def straight_wall(ring, degree):
    """The metres of straight wall at that degree, and its normal."""
    left, middle, right = (point(ring, degree + step) for step in (-4, 0, 4))
    before, after, chord = abs(middle - left), abs(right - middle), abs(right - left)
    straight = before + after < 1.02 * chord and max(before, after) < 0.8 * chord
    seen = all(ring[(degree + step) % 360] < FAR for step in (-4, 0, 4))
    normal = round(math.degrees(cmath.phase(right - left)) + 90) % 180
    return min(chord, 1.5) / 8 if straight and seen else 0, normal


def votes_for(direction, walls):
    return sum(
        metres * (bell(apart(normal, direction), 4) + bell(90 - apart(normal, direction), 4) / 2)
        for metres, normal in walls
        if metres
    )


def wall_frame(ring, walls):
    """The main walls' normal, and the ring's degree for each degree of the wall frame."""
    axis = max(range(0, 180, 2), key=lambda direction: votes_for(direction, walls))
    flips = [(0, 1), (0, -1), (180, -1), (180, 1)]
    orders = [[(axis + turn + hand * d) % 360 for d in range(360)] for turn, hand in flips]

    def near_on_x_and_far_on_y(order):
        angles = np.radians(np.arange(360))
        return np.log(ring[order]) @ (np.sin(angles) - np.cos(angles))

    return axis, max(orders, key=near_on_x_and_far_on_y)


def wall_groups(points, walls, axis):
    sides, askew = np.zeros((4, 101)), 0
    for place, (metres, normal) in zip(points, walls, strict=True):
        if apart(normal, axis) < 12:
            sides[0 if place.real >= 0 else 1, int(10 * abs(place.real))] += metres
        elif apart(normal, axis) > 78:
            sides[2 if place.imag >= 0 else 3, int(10 * abs(place.imag))] += metres
        else:
            askew += metres
    peaks = [[side @ [bell(b - at, 1.2) for b in range(101)] for at in range(60)] for side in sides]
    distances = [(np.argmax(each) + 0.5) / 10 for each in peaks]
    bands = [np.split(side, [4, 7, 10, 14, 19, 25, 33, 45]) for side in sides]
    return {
        "wall_distance": distances,
        "wall_spacing": [distances[0] + distances[1], distances[2] + distances[3]],
        "wall_length": [max(each) for each in peaks],
        "wall_bands": [band.sum() for side in bands for band in side],
        "askew_wall": [askew],
    }


def range_groups(ranges, points):
    sectors = [[ranges[d % 360] for d in range(at - 7, at + 8)] for at in range(0, 360, 15)]
    found = [place if far < FAR else 0j for place, far in zip(points, ranges, strict=True)]
    measures = {
        "ranges": ranges,
        "steps": [
            10 * abs(b - a) / ((a + b) / 2)
            for a, b in zip(ranges, np.roll(ranges, -1), strict=True)
        ],
        "chords": [ranges[d] + ranges[(d + 180) % 360] for d in range(360)],
        "extent_x": [place.real for place in found],
        "extent_y": [place.imag for place in found],
    }
    return {
        "sector_nearest": [min(each) for each in sectors],
        "sector_farthest": [max(each) for each in sectors],
        **{name: np.sort(values)[RANKS[name]] for name, values in measures.items()},
    }


def gap_groups(ranges, points):
    nearest = int(np.argmin(ranges))
    near_end = points[nearest]
    far_side = [points[(nearest + step) % 360] for step in range(100, 261)]
    far_end = min(far_side, key=lambda place: abs(place - near_end))
    width, middle = abs(far_end - near_end), (near_end + far_end) / 2
    direction = (far_end - near_end) / width
    offset = middle / direction
    probes = middle + direction * (GAP_PROBES if offset.imag < 0 else GAP_PROBES.conj())

    def clearance(probe):
        return min(1.8, *(abs(place - probe) for place in points))

    return {
        "gap_clearance": [clearance(probe) for probe in probes],
        "wall_clearance": [clearance(probe) for probe in WALL_PROBES[0]],
        "gap_width": [width, min(width, 0.8)],
        "gap_offset": [min(abs(offset.real), 1), min(abs(offset.imag), 1)],
        "gap_direction": [abs(direction.real), abs(direction.imag)],
    }


def plain_features(ring):
    """Each group's values, by name."""
    walls = [straight_wall(ring, degree) for degree in range(360)]
    axis, order = wall_frame(ring, walls)
    ranges = ring[order]
    points = [point(ranges, degree) for degree in range(360)]
    directions = [0, 10, 20, 44, 70, 80, 90, 100, 110, 136, 160, 170]
    return {
        "wall_directions": [votes_for(order[each], walls) for each in directions],
        **wall_groups(points, [walls[degree] for degree in order], axis),
        **range_groups(ranges, points),
        **gap_groups(ranges, points),
    }
