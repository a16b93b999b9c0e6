"""The output folder: claiming it, and sending library noise to its log."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ttn_keras import progress
from ttn_keras.errors import InputError
from ttn_keras.stored import RUN_MARKER

_REPLACED = (
    "config.json",
    "meta",
    "models",
    "results.json",
    "run.log",
    "serving",
    "tensorboard",
    "tfx",
)


@contextmanager
def claimed(out: Path, command: str = "") -> Iterator[None]:
    """Holds `out` for one run. It must not have anyone else's files where a run puts its own.

    A `command` that writes results.json keeps the folder from the other one that does.
    """
    marker = out / RUN_MARKER
    theirs = [name for name in _REPLACED if (out / name).exists()]
    if theirs and not marker.exists():
        raise InputError(f"{out}: has a {theirs[0]} that ttn did not write; use another --out")
    try:
        out.mkdir(parents=True, exist_ok=True)
        marker.touch()
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is using this folder") from None
    except OSError as error:
        raise InputError(f"{out}: cannot be written to ({error.strerror})") from None
    with lock:
        if command:
            if marker.read_text() not in ("", command) and (out / "results.json").exists():
                raise InputError(
                    f"{out}: holds results of `ttn {marker.read_text()}`; use another --out"
                )
            marker.write_text(command)
        yield


@contextmanager
def noise_sent_to(log: Path) -> Iterator[None]:
    """Redirects both output descriptors, since TensorFlow and child processes write straight to
    them. Progress still reaches the real standard error."""
    streams = sys.stdout, sys.stderr
    for stream in streams:
        stream.flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log.open("a") as file, os.fdopen(os.dup(2), "w", buffering=1) as console:
        for descriptor in originals:
            os.dup2(file.fileno(), descriptor)
        progress.show_on(console)
        try:
            yield
        finally:
            progress.show_on(None)
            for stream in streams:
                stream.flush()
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)


def quietly() -> AbstractContextManager:
    return noise_sent_to(Path(os.devnull))
