"""The package's log, as a node's."""

from __future__ import annotations

import logging

from rclpy.node import Node


def log_through(node: Node) -> None:
    log = logging.getLogger("lidar_scene_elm")
    log.handlers, log.propagate = [_ToRosLog(node)], False
    log.setLevel(logging.INFO)


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
