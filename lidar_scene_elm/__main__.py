"""python -m lidar_scene_elm is scene_elm."""

import sys

from lidar_scene_elm.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
