"""The errors that users are meant to read."""


class InputError(ValueError):
    """Bad data or settings. The message is one line that names the file or setting and the cause."""
