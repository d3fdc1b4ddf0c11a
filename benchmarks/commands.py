"""The time of whole commands, beside another checkout's: commands.py [OTHER_CHECKOUT]"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import DATA, bag, print_machine, print_table


def cost(checkout: Path, *arguments: object) -> str:
    """Seconds, and CPU seconds."""
    command = [sys.executable, "-m", "lidar_scene_elm", *map(str, arguments)]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    subprocess.run(command, check=True, capture_output=True, cwd=checkout, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.perf_counter() - started:.1f}; {cpu:.1f}"


if __name__ == "__main__":
    checkouts = [Path(__file__).parents[1], *map(Path, sys.argv[1:])]
    print_machine()
    with TemporaryDirectory() as scratch:
        east, home = bag("fr079_east"), DATA / "plans/homes/10146/furnished.yaml"
        cost(checkouts[0], "map", home, "-o", places := Path(scratch, "places"))
        commands: dict[str, list[object]] = {
            "`classify` slambot_works": ["classify", DATA / "cheap/slambot_works"],
            "`train --from shipped`": [
                "train",
                east,
                "--from",
                "shipped",
                "-o",
                f"{scratch}/m.npz",
            ],
            "`info`": ["info", east],
            "`edit DIR list`": ["edit", places, "list"],
        }
        rows = ([name, *(cost(c, *words) for c in checkouts)] for name, words in commands.items())
        print_table(["Seconds; CPU seconds", *map(str, checkouts)], rows)
