"""A study's files in the output folder. It replaces only what it wrote there itself."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from etils import epath

from ttn_keras.errors import InputError
from ttn_keras.stored import atomically

SUFFIXES = "csv", "png", "json"


class StudyFiles:
    """A name such as labels.csv may well be the user's, so the digests of ours are kept."""

    def __init__(self, out: Path, name: str) -> None:
        self.paths = {suffix: out / f"{name}.{suffix}" for suffix in SUFFIXES}
        self._digests = out / f".{name}.sha256"

    def require_ours(self) -> None:
        ours = self._digests.read_text().split() if self._digests.is_file() else []
        for path in self.paths.values():
            if path.exists() and not (path.is_file() and _digest(path.read_bytes()) in ours):
                raise InputError(
                    f"{path}: ttn did not write this, or it was changed since; "
                    "move it, or use another --out"
                )

    def write(self, contents: Mapping[str, bytes]) -> None:
        self.require_ours()
        with self._digests.open("a") as digests:
            digests.writelines(f"{_digest(content)}\n" for content in contents.values())
        for suffix, content in contents.items():
            with atomically(epath.Path(self.paths[suffix])) as draft:
                draft.write_bytes(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
