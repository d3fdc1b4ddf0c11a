"""One correction from the map to the odometry: how often it comes, and from how many nodes."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from lidar_scene_elm.scan.messages import StaticTransform, yaw_of
from lidar_scene_elm.scan.rigid import Rigid, wrapped

_GAPS_KEPT, _GAPS_TO_STOP = 4, 2.5  # it has stopped after so many of its longest recent gaps
_LONGEST_HOLD = 120.0  # seconds; by then any odometry has drifted
_JUMP = 0.25  # metres and radians at the robot; one localiser's corrections are smaller
_BACK = 0.3  # of the jump: how near to an earlier value a correction must land to return to it
_RETURNS_TO_NAME = 3  # one stray correction and its repair are no second localiser
_FORGOTTEN_SECONDS = 30.0  # of silence, after which a publisher has gone


@dataclass
class _Publisher:
    """TF does not say who sent a link, so publishers are told apart by their values."""

    value: Rigid
    heard: float
    repeats: int = 0
    has_changed: bool = False

    @property
    def merit(self) -> tuple[bool, bool]:
        """A real localiser keeps correcting, whereas a stand-in stays put, mostly at zero."""
        return self.has_changed, self.value != Rigid()

    def hear(self, value: Rigid, now: float) -> None:
        self.has_changed |= value != self.value
        self.value, self.heard, self.repeats = value, now, self.repeats + 1


class Localisers:
    """Those that publish one link. Of two it follows one, so that the pose does not flicker."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._returns = timeout, 0
        self._gaps: deque[float] = deque([0.0], _GAPS_KEPT)
        self._followed: _Publisher | None = None
        self._other: _Publisher | None = None

    @property
    def are_two(self) -> bool:
        return self._returns >= _RETURNS_TO_NAME

    @property
    def hold(self) -> float:
        """Seconds for which the last correction counts."""
        return max(self._timeout, min(_GAPS_TO_STOP * max(self._gaps), _LONGEST_HOLD))

    def accepts(self, link: StaticTransform, now: float, robot: complex) -> bool:
        """`robot` is its position in the link's child frame."""
        value = Rigid(complex(*link.translation[:2]), yaw_of(*link.rotation))
        followed = self._followed = self._followed or _Publisher(value, now)
        if self._other and now - self._other.heard > _FORGOTTEN_SECONDS:
            self._other, self._returns = None, 0
        sender, before = self._sender(value, now, robot, followed), followed.heard
        if sender is followed:
            sender.hear(value, now)
        else:
            is_new = sender is not self._other
            self._returns += not is_new and before >= sender.heard
            self._other = sender
            sender.hear(value, now)
            if is_new and value == Rigid():  # a stand-in, unless it stays the only one
                return False
            if self._returns and now - before < self.hold and not self._wins(sender, followed):
                return False
            self._followed, self._other = sender, followed
        self._gaps.append(now - before)
        return True

    def _wins(self, sender: _Publisher, followed: _Publisher) -> bool:
        """At the first return, the earlier publisher wins a tie."""
        return sender.merit > followed.merit or (
            self._returns == 1 and sender.merit == followed.merit
        )

    def _sender(self, value: Rigid, now: float, robot: complex, followed: _Publisher) -> _Publisher:
        def apart(publisher: _Publisher) -> float:
            old = publisher.value
            return abs(value(robot) - old(robot)) + abs(wrapped(value.turn - old.turn))

        other = self._other
        if other and self.are_two:
            for fixed, free in ((other, followed), (followed, other)):
                if fixed.repeats > _RETURNS_TO_NAME and not fixed.has_changed:
                    return fixed if value == fixed.value else free
            return min(followed, other, key=apart)
        if apart(followed) < _JUMP:
            return followed
        return other if other and apart(other) < _BACK * apart(followed) else _Publisher(value, now)
