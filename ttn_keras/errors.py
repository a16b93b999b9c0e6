"""The errors that users are meant to read."""


class InputError(ValueError):
    """Bad data or settings. Its text names the file or setting, and the cause, in one line."""
