"""Lists the files of a user's folder."""

import os
import re
from collections import deque
from collections.abc import Iterator

from etils import epath

from ttn_keras.errors import InputError
from ttn_keras.stored import RUN_MARKER

# Also a Synology drive's thumbnails, and what file systems keep at the top of a disk.
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def entries(folder: epath.Path) -> dict[str, epath.Path]:
    """A folder's visible entries by their lower-case name."""
    return {e.name.lower(): e for e in folder.iterdir() if not e.name.startswith(_HIDDEN)}


def names_under(
    root: epath.Path, suffixes: tuple[str, ...], doubtful: tuple[str, ...] = ()
) -> Iterator[str]:
    """The paths below `root` with one of these suffixes, in any case.

    A `doubtful` suffix, such as .mp4, may also end the name of a folder.

    Leaves out hidden files and the output folders of runs. A folder that links lead to is
    listed once.
    """
    real_root = os.path.realpath(root)
    seen = {real_root}
    waiting = deque([""])
    while waiting:
        prefix = waiting.popleft()
        found = sorted(((e.name, e) for e in (root / prefix).iterdir()), key=lambda pair: pair[0])
        if prefix and any(name == RUN_MARKER for name, _ in found):
            continue
        folders = []
        for name, entry in found:
            if name.startswith(_HIDDEN):
                continue
            if name.lower().endswith(suffixes):
                if re.search("[\ud800-\udfff]", prefix + name):  # undecodable bytes
                    raise InputError(f"{str(entry)!r}: the name is not UTF-8; rename it")
                yield prefix + name
            elif entry.is_dir():
                folders.append(entry)
            elif name.lower().endswith(doubtful) and name.isprintable():
                yield prefix + name
        for folder in sorted(folders, key=os.path.islink):
            real = os.path.realpath(folder)
            if real not in seen and not real_root.startswith(real.rstrip("/") + "/"):
                seen.add(real)
                waiting.append(f"{prefix}{folder.name}/")
