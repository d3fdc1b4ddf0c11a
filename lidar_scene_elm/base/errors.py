"""A user's mistake, and the sizes past which input is refused at once."""

from __future__ import annotations

MAX_BEAMS = 20_000
MAX_CLASSES = 64
MAX_CLASS_NAME_LENGTH = 100
MAX_NEURONS = 10_000
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_MAP_CELLS = 40_000_000
MAP_RESOLUTIONS = (0.005, 0.25)  # metres a cell
MAX_MAP_SQUARE_METRES = 60_000  # of the box round the free space, for `scene_elm map`
MOST_LIDARS = 8  # on one topic, which bounds the work of each scan


class InputError(ValueError):
    """Bad input. Commands and nodes print the message as one line, with no traceback."""


class Conflict(InputError):
    """What is saved is no longer what the one who asked for a change has seen."""


class Failure(Exception):  # noqa: N818  (it is the word of the response)
    """Of a request to the robot. `reason` is a word for programs, and the text is for people."""

    def __init__(self, reason: str, text: str) -> None:
        super().__init__(text)
        self.reason = reason
