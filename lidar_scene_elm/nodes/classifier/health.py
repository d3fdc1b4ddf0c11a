"""The classifier's diagnostics, and its warnings when scans are missing or unusable."""

from __future__ import annotations

import math
import time
from collections import deque

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.nodes.common.runtime import LiveNode
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.pipeline import LIDAR, MAP, Pipeline, Result
from lidar_scene_elm.scan.inputs import SURROUND
from lidar_scene_elm.scan.sweep import View

_RECENT_SCANS = 50  # over which the rate and the latency are taken


class Health:
    def __init__(self, node: LiveNode, pipeline: Pipeline) -> None:
        self._node, self._pipeline = node, pipeline
        self._status = Status(node, "scene", "lidar")
        self._labelled = self._heard_at = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_SCANS)  # arrival, latency
        self._last: Result | None = None
        self._scans = self._unusable = 0
        self._stale = False
        self._model_name, self._reads_rear = "", True

    def use_model(self, name: str, model: Model) -> None:
        self._model_name, self._reads_rear = name, SURROUND in model.heads

    def labelled(self) -> None:
        """Latency ends here, before the work on doors."""
        self._labelled = time.monotonic()

    def record(self, result: Result, arrived: float) -> None:
        if self._stale:
            self._recent.clear()
        self._recent.append((arrived, max(self._labelled - arrived, 0)))
        self._last, self._stale, self._heard_at = result, False, self._node.seconds()
        self._scans += 1
        self._unusable += result.observation.view is View.NONE

    def check(self, timeout: float, topic: str, of_the_places: str) -> bool:
        """Publish the diagnostics. Return true once each time that the scans stop."""
        now, was_stale = self._node.seconds(), self._stale
        self._stale = not self._recent or now - self._heard_at > timeout
        warnings: list[str] = []
        if self._stale or not self._last:
            level, message = STALE, self._why_silent(topic)
        elif self._last.observation.sweep.problem:
            level, message = WARN, self._last.observation.sweep.problem
        elif (labeller := self._pipeline.labeller) and labeller.is_mislocalised:
            level, message = WARN, labeller.why_not
        elif of_the_places:
            level, message = WARN, of_the_places
        elif warnings := self._pipeline.warnings():
            level, message = WARN, "; ".join(warnings)
        else:
            level, message = OK, "classifying"
        for doubt in warnings:
            self._status.warn_once(doubt)
        heard = self._last is not None
        self._status.report(level, message, self._values, heard=heard, quiet=bool(warnings))
        return self._stale and not was_stale and self._last is not None

    def _why_silent(self, topic: str) -> str:
        topics = self._node.get_topic_names_and_types()
        others = [
            name
            for name, types in topics
            if "sensor_msgs/msg/LaserScan" in types
            and not name.endswith("/scene/scan")
            and self._node.count_publishers(name)
        ]
        return f"no scans on {topic}; published LaserScan topics: {', '.join(others) or 'none'}"

    def _values(self) -> dict[str, object]:
        values = {"model": self._model_name, "scans": self._scans, "unusable_scans": self._unusable}
        values |= {"label": UNKNOWN, "view": View.NONE.value, "rate_hz": "0.0"}
        if self._last and not self._stale:
            seen, span = self._last.observation, self._recent[-1][0] - self._recent[0][0]
            latencies = sorted(each for _, each in self._recent)
            values |= {
                "label": self._last.label,
                "view": (View.FRONT if seen.has_rear and not self._reads_rear else seen.view).value,
                "rate_hz": f"{(len(self._recent) - 1) / span if span else 0:.1f}",
                "latency_ms": f"{1000 * latencies[len(latencies) // 2]:.2f}",
                "valid_share": f"{seen.sweep.valid_share:.2f}",
                "odometry": "yes" if seen.sweep.odometry else "no",
                "motion_from": "; ".join([self._last.motion_from, *self._last.warnings]),
                "doorway_from": self._last.doorway_source.value,
                "mount_yaw_deg": f"{math.degrees(seen.sweep.mount.yaw):.1f}",
                "mount_upside_down": str(seen.sweep.mount.upside_down).lower(),
            }
        why = self._pipeline.fallback_reason
        values["label_from"] = f"{LIDAR}: {why}" if why else MAP
        values["doors"] = len(self._pipeline.doors)
        values["blind_bearings"] = self._pipeline.blind_bearings()
        return values
