"""Tells how long the robot spent in each room of a bag: python3 time_in_rooms.py BAG"""

import sys
from collections import defaultdict

from lidar_scene_elm import Pipeline, Scan, open_recording

pipeline, seconds, last = Pipeline(), defaultdict[str, float](float), 0.0
with open_recording(sys.argv[1]) as recording:
    for time, message, _ in recording.entries:
        if isinstance(message, Scan):
            seconds[pipeline.process(message).place] += time - last
            last = time
        else:
            pipeline.add(message)
for place, total in seconds.items():
    print(f"{place}: {total:.0f} s")
