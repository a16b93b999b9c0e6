"""A cache key for files of which some may be damaged."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress

from etils import epath

from ttn_keras.data.sources.files import read_bytes
from ttn_keras.errors import FileError


def fingerprint(root: epath.Path, names: Iterable[str], *facts: object) -> str:
    """Hashes `facts`, and the files' names and contents. One that cannot be read has none."""
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name in sorted(names):
        digest.update(name.encode())
        with suppress(FileError):
            digest.update(hashlib.sha256(read_bytes(root / name)).digest())
    return digest.hexdigest()
