"""A study's files in the output folder. It replaces only what it wrote there itself."""

import hashlib
from collections.abc import Mapping

from etils import epath

from ttn_keras.errors import InputError
from ttn_keras.stored import atomically

_SUFFIXES = "csv", "png", "json"


class StudyFiles:
    """A name such as labels.csv may well be the user's, so the digests of ours are kept."""

    def __init__(self, out: epath.PathLike, name: str) -> None:
        self.paths = {suffix: epath.Path(out) / f"{name}.{suffix}" for suffix in _SUFFIXES}
        self._digests = epath.Path(out) / f".{name}.sha256"

    def require_ours(self) -> None:
        ours = self._ours()
        for path in self.paths.values():
            if path.exists() and (path.is_dir() or _digest(path.read_bytes()) not in ours):
                raise InputError(
                    f"{path}: ttn did not write this, or it was changed since; "
                    "move it, or use another --out"
                )

    def write(self, contents: Mapping[str, bytes]) -> None:
        self.require_ours()
        with atomically(self._digests) as draft:  # the old ones too, in case this is cut short
            draft.write_text("\n".join([*self._ours(), *map(_digest, contents.values())]))
        for suffix, content in contents.items():
            with atomically(self.paths[suffix]) as draft:
                draft.write_bytes(content)

    def _ours(self) -> list[str]:
        return self._digests.read_text().split() if self._digests.exists() else []


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
