"""Keeps count of the damaged files that reading skips."""

from collections.abc import Iterator
from contextlib import contextmanager

from ttn_keras.errors import FileError, InputError, UnreachableError


class Damage:
    """
    Attributes:
        causes: What is wrong, by file.
        ids: The samples that lost their photo or a label.
    """

    def __init__(self) -> None:
        self.causes: dict[str, str] = {}
        self.ids: set[str] = set()

    @contextmanager
    def skipping(self, id_: str) -> Iterator[None]:
        """Notes a `FileError` in the block against this sample, and goes on after the block."""
        try:
            yield
        except UnreachableError:
            raise
        except FileError as error:
            self.causes[error.file] = error.cause
            self.ids.add(id_)

    def summary(self) -> str:
        file, cause = next(iter(self.causes.items()))
        more = len(self.causes) - 1
        return f"{file}: {cause}" + (f" (and {more} more damaged files)" if more else "")


class _Strict(Damage):
    @contextmanager
    def skipping(self, id_: str) -> Iterator[None]:
        yield


STRICT = _Strict()  # lets the first error through


def require_little_damage(damage: Damage, samples: int, max_share: float) -> None:
    """Past this share, the cause is more likely a wrong format than a few bad files.

    One image is no sign of that, however few there are, so only a share of 0 refuses it.
    """
    if len(damage.ids) > max(max_share * samples, max_share > 0 and samples > 1):
        raise InputError(
            f"{damage.summary()}; {len(damage.ids)} of {samples} images have a damaged file, "
            f"which is past ingest.max_damage ({max_share:.0%})"
        )
