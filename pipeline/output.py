"""The output folder: claiming it, and sending library noise to its log."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from absl import logging
from etils import epath
from filelock import Timeout

from ttn_keras import progress
from ttn_keras.errors import InputError
from ttn_keras.stored import RUN_MARKER, exclusively, is_url, remove

_REPLACED = (
    "config.json",
    "meta",
    "models",
    "report.html",
    "results.json",
    "run.log",
    "serving",
    "tensorboard",
    "tfx",
)


@contextmanager
def working_in(out: epath.PathLike, command: str = "") -> Iterator[None]:
    """Holds `out` for one run, and sends the libraries' output to its log.

    A `command` that writes results.json keeps the folder from the other one that does.
    """
    folder = epath.Path(out)
    with _claimed(folder, command), _local(folder / "run.log") as log, _noise_sent_to(log):
        logging.set_verbosity(logging.INFO)
        yield


@contextmanager
def _claimed(out: epath.Path, command: str) -> Iterator[None]:
    """It must not have anyone else's files where a run puts its own."""
    marker = out / RUN_MARKER
    theirs = [name for name in _REPLACED if (out / name).exists()]
    if theirs and not marker.exists():
        raise InputError(f"{out}: has a {theirs[0]} that ttn did not write; use another --out")
    try:
        out.mkdir(parents=True, exist_ok=True)
        marker.touch()
        lock = exclusively(out / ".lock", blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is using this folder") from None
    except OSError as error:
        raise InputError(f"{out}: cannot be written to ({error.strerror})") from None
    with lock:
        if command and marker.read_text() != command:
            if marker.read_text() and (out / "results.json").exists():
                raise InputError(
                    f"{out}: holds results of `ttn {marker.read_text()}`; use another --out"
                )
            marker.write_text(command)
        for folder in "", "models/", "serving/", "serving/*/":  # what a killed run was writing
            for draft in list(out.glob(f"{folder}.*.partial")):
                remove(draft)
        yield


@contextmanager
def _local(log: epath.Path) -> Iterator[Path]:
    """A descriptor needs a local file, so a log with a URL is copied there at the end."""
    if not is_url(log):
        yield Path(log)
        return
    with tempfile.NamedTemporaryFile() as file:
        try:
            yield Path(file.name)
        finally:
            log.write_bytes(file.read())


@contextmanager
def _noise_sent_to(log: Path) -> Iterator[None]:
    """Redirects both output descriptors, since TensorFlow and child processes write straight to
    them. Progress still reaches the real standard error."""
    _flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log.open("a") as file, os.fdopen(os.dup(2), "w", buffering=1) as console:
        for descriptor in originals:
            os.dup2(file.fileno(), descriptor)
        progress.show_on(console)
        try:
            yield
        finally:
            progress.show_on(None)
            with suppress(OSError):  # a full disk must not keep its own message from the user
                _flush()
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def quietly() -> AbstractContextManager:
    return _noise_sent_to(Path(os.devnull))
