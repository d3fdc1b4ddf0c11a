"""The demo: the real nodes as processes, and a recording replayed to them over loopback."""

from __future__ import annotations

import math
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.learn.metrics import Answer
from lidar_scene_elm.nodes.runtime import ros_started
from lidar_scene_elm.recordings.recording import Labels, Recording, SourceSettings, open_recording
from lidar_scene_elm.replay.loopback import stay_on_loopback
from lidar_scene_elm.replay.player import Player
from lidar_scene_elm.replay.process import node_command, running
from lidar_scene_elm.report.html import write_report
from lidar_scene_elm.report.tables import as_text, score_tables
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountFinder, MountSettings
from lidar_scene_elm.scan.observer import Observer
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.training.evaluation import Evaluation
from lidar_scene_elm.training.tours import TourSettings, write_tour

_TRAINING_TOURS = (TourSettings(1, 150.0, "office"), TourSettings(2, 150.0, "lab"))
_REPLAYED_TOUR = TourSettings(5, 80.0, "office")  # many doors, and a typical score
_LONGEST_PAUSE = 0.5


def run_demo(bag: str | None, output: Path, speed: float, source: SourceSettings) -> None:
    stay_on_loopback()
    output.mkdir(parents=True, exist_ok=True)
    report = output / "report.html"
    check_outputs([str(report)])
    with TemporaryDirectory() as scratch:
        model = "" if bag else _train(Path(scratch), output / "model.npz")
        if not bag:
            bag = str(Path(scratch) / "another_building")
            write_tour(Path(bag), _REPLAYED_TOUR, Lidar())
        parameters = {"model_path": model, "scan_timeout": 60.0, **_mount_parameters(bag, source)}
        _say(f"Replaying {Path(bag).name} to scene_classifier, {speed:g} times as fast")
        with (
            open_recording(bag, source, Labels.OPTIONAL) as recording,
            running(node_command("scene_classifier", parameters)),
            ros_started([]),
        ):
            evaluation = _replay(recording, Player(), speed)
    tables = score_tables("Scores", {"": evaluation.scores()}) if evaluation.truths() else []
    print(f"\n{as_text(tables) or 'The bag has no labels, so there is no score.'}")
    write_report(report, "Demo: labels from the live node", tables, evaluation)
    _say(f"Report: {report}")


def _train(scratch: Path, model: Path) -> str:
    _say(f"Training with scene_trainer on tours of {len(_TRAINING_TOURS)} simulated buildings")
    bags = [scratch / f"{tour.style}_tour" for tour in _TRAINING_TOURS]
    for bag, tour in zip(bags, _TRAINING_TOURS, strict=True):
        write_tour(bag, tour, Lidar())
    parameters = {"bags": [str(bag) for bag in bags], "model_path": str(model)}
    with running(node_command("scene_trainer", parameters)) as trainer:
        if trainer.wait():
            raise InputError("scene_trainer failed; its reason is above")
    return str(model)


def _mount_parameters(bag: str, source: SourceSettings) -> dict[str, Any]:
    """The bag's mount as parameters, which work without tf2_msgs too."""
    finder, frame = MountFinder(MountSettings()), ""
    with open_recording(bag, source, Labels.IGNORED) as recording:
        for _, event, _ in recording.entries:
            if isinstance(event, StaticTransform):
                finder.add(event)
            elif isinstance(event, Scan):
                frame = event.frame
    mount = finder.mount(frame)
    return {
        "mount_yaw_deg": round(math.degrees(mount.yaw), 3),
        "mount_upside_down": mount.upside_down,
        "mount_x": round(mount.x, 3),
        "mount_y": round(mount.y, 3),
    }


def _replay(recording: Recording, player: Player, speed: float) -> Evaluation:
    """The labels are the live node's. The local observer only supplies the report's pictures."""
    evaluation, observer = Evaluation(SCENE_CLASSES), Observer()
    evaluation.start(recording.name)
    player.connect()
    shown, previous, sent = "", 0.0, time.monotonic()
    for moment, event, truth in recording.entries:
        if not isinstance(event, Scan):
            observer.add(event)
            if isinstance(event, Odometry):
                player.send(event)
            continue
        player.pause(sent + min((moment - previous) / speed, _LONGEST_PAUSE) - time.monotonic())
        previous, sent = moment, time.monotonic()
        label, confidence = player.ask(event)
        seen = observer.observe(event)
        evaluation.add(moment, Answer(truth, label, confidence), seen.position, seen.ring)
        if label != shown:
            remark = "" if truth in (label, UNKNOWN) else f"  (truly {truth})"
            print(f"{moment:7.1f} s  {(shown := label):<9} {confidence:4.0%}{remark}", flush=True)
    return evaluation


def _say(text: str) -> None:
    print(f"\n== {text}", flush=True)
