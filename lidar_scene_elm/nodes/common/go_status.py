"""The topics that send a robot to a place, and the words of their answers."""

from __future__ import annotations

GO_TO, GO_TO_STATUS = "scene/go_to", "scene/go_to_status"
REPLACED, CANCELLED = "replaced", "cancelled"


def going(name: str) -> str:
    return f"going to {name}"


def arrived(name: str) -> str:
    return f"arrived at {name}"


def failed(name: str, reason: str = "") -> str:
    return f"failed to reach {name}: {reason}"
