"""Ways to repair dropouts, on real scans from which beams are removed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from common import entries_of, print_table

from lidar_scene_elm.scan.classic import neighbour_mean
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import resample
from lidar_scene_elm.scan.ring import FAR, FRONT_SIZE, NO_RETURN, clean, front_of

DEGREES = np.arange(FRONT_SIZE)
WRONG_METRES = 0.1
LOSSES = {"10% singly": (0.1, 1), "40% singly": (0.4, 1), "20% in bursts of 4°": (0.2, 4)}


def straight_line(ring: np.ndarray) -> np.ndarray:
    known = front_of(ring) < NO_RETURN
    return np.interp(DEGREES, DEGREES[known], front_of(ring)[known])


REPAIRS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none: no return is far": partial(clean, max_dropout=0),
    "the classic neighbour mean": lambda ring: neighbour_mean(front_of(ring)),
    "a straight line over every gap": straight_line,
    **{
        f"jump-aware, gaps up to {degrees}°": partial(clean, max_dropout=degrees)
        for degrees in (2, 4, 8, 16, 60)
    },
}


def wrong_share(
    repair: Callable[[np.ndarray], np.ndarray], rings: np.ndarray, truth: np.ndarray
) -> str:
    repaired = np.minimum([front_of(repair(ring)) for ring in rings], FAR)
    return (
        f"{100 * np.mean(np.abs(repaired - front_of(np.minimum(truth, FAR))) > WRONG_METRES):.1f}"
    )


def rows(true: np.ndarray) -> Iterator[list[str]]:
    rng, short = np.random.default_rng(0), np.where(true < 3.5, true, NO_RETURN)
    short = short[(short < NO_RETURN).any(axis=1)]
    cases = []
    for share, width in LOSSES.values():
        lost = (rng.random((len(true), 360 // width)) < share).repeat(width, axis=1)
        cases.append((np.where(lost, NO_RETURN, true), true))
    for name, repair in REPAIRS.items():
        yield [name, *(wrong_share(repair, *case) for case in [*cases, (short, short)])]


def main() -> None:
    events = (entry.event for name in ("fr079_west", "intel") for entry in entries_of(name))
    true = np.array([resample(e, Mount(), 0.05)[0] for e in events if isinstance(e, Scan)])
    print_table(["Repair", *LOSSES, "None, but a 3.5 m lidar"], rows(true))


if __name__ == "__main__":
    main()
