"""The errors that users are meant to read."""


class InputError(ValueError):
    """Bad data or settings. Its text names the file or setting, and the cause, in one line."""


class FileError(InputError):
    """One file cannot be used, for a cause that lies in that file."""

    def __init__(self, file: object, cause: str) -> None:
        super().__init__(str(file), cause)
        self.file, self.cause = str(file), cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class UnreachableError(FileError):
    """The system failed to read a file. It may well be sound, so it is never skipped as damage."""
