"""The one exception that means a user's mistake rather than a bug."""


class InputError(ValueError):
    """Bad input. Commands and nodes print the message as one line, with no traceback."""
