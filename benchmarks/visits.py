"""Places without a map, beside the true rooms of the floor plans."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import numpy as np
from common import DATA, print_table

from lidar_scene_elm import Pipeline, open_recording
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.recordings.bag import open_bag
from lidar_scene_elm.recordings.itinerary import MapFrames
from lidar_scene_elm.recordings.playback import played


def counts_of(folder: Path) -> list[int]:
    """Scans outside doorways, those right by room and by name, `entered`, and true changes."""
    rooms, layout = read_numbers(folder / "rooms.png"), read_map(min(folder.glob("*.yaml"))).layout
    pairs, entered = [], -1
    with open_bag(folder / "drive") as bag, open_recording(folder / "drive") as recording:
        frames = MapFrames(bag, "/scan", "map")
        for seen, result in played(recording.entries, Pipeline()):
            frames.to_the_next_scan()
            entered += sum(event["event"] == "entered" for event in result.events)
            pose = seen.observation.sweep.pose
            if pose and (onto := pose.into(frames.onto_the_map)):
                room = int(layout.sample(rooms, onto(pose.position)))
                if room and seen.truth not in (DOORWAY, UNKNOWN):
                    pairs.append((room, result.place))
    counts = Counter(pairs)
    mains = [{pair[side]: n for pair, n in reversed(counts.most_common())} for side in (0, 1)]
    changes = np.count_nonzero(np.diff([room for room, _ in pairs]))
    return [len(pairs), *(sum(main.values()) for main in mains), entered, int(changes)]


def row(name: str) -> list[str]:
    folders = sorted(drive.parent for drive in DATA.glob(f"plans/{name}/*/drive"))
    scans, named, placed, entered, changes = np.sum(
        list(in_parallel(counts_of, folders, usable_cores())), axis=0
    )
    return [name, f"{named / scans:.1%}", f"{placed / scans:.1%}", f"{entered / changes:.2f}"]


if __name__ == "__main__":
    headings = ["Bear their room's main name", "Lie in their name's main room", "entered a change"]
    print_table(["Plans", *headings], map(row, ("homes", "flats")))
