"""Visits every room, and prints each door that is shut. Its argument is the robot's namespace."""

import sys

from lidar_scene_elm import SceneClient


def tell(event: dict) -> None:
    if event["event"] == "shut":
        print(event["name"], "is shut")


with SceneClient(*sys.argv[1:]) as robot:
    print(robot.patrol(on_event=tell).message)
