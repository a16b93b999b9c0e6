"""Runs independent jobs on any Beam runner, and brings back their results and their errors."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from etils import epath

from components.beam_options import runs_in_this_process
from ttn_keras.errors import InputError
from ttn_keras.progress import progress
from ttn_keras.stored import atomically

Job = Callable[[int], Any]

# Threads find their job here, since Beam would keep many copies of a source's whole index.
_JOBS: dict[str, Job] = {}
_FAILURES = "failures"
_BAD_INPUT = "input"  # ends a failure's name, where a system error has its errno


def run_jobs(
    job: Job, count: int, title: str, receipts: epath.Path, options: PipelineOptions
) -> list[Any]:
    """Returns `job(0)` to `job(count - 1)`, which are JSON values, from one single-branch pipeline.

    Jobs run in any order, and again if their worker dies. Each writes its own files and leaves its
    result in the folder `receipts`, which a later call goes on from until the caller removes it.
    Beam's file sinks are avoided, since some runners lose their records without an error. A job's
    `InputError` or `OSError` is raised here as what it was.
    """
    (receipts / _FAILURES).rmtree(missing_ok=True)
    (receipts / _FAILURES).mkdir(parents=True)
    key, sent = str(receipts), None if runs_in_this_process(options) else job
    pipeline = beam.Pipeline(options=options)
    _ = pipeline | beam.Create(range(count)) | beam.Reshuffle() | beam.Map(_run_job, sent, key)
    with ExitStack() as stack:
        stack.enter_context(_progress_shown(receipts, count, title))
        _JOBS[key] = job
        stack.callback(_JOBS.pop, key)
        running = pipeline.run()
        if hasattr(running, "client"):  # Dask's; closing it also cancels what is left to do
            stack.callback(running.client.close)
        running.wait_until_finish()
    if failures := sorted((receipts / _FAILURES).iterdir()):
        failure = _read_failure(failures[0])
        if not _finished(receipts):
            receipts.rmtree()
        raise failure
    if missing := count - _finished(receipts):
        raise InputError(
            f"{receipts.parent}: {missing} of {count} Beam jobs left no result; "
            "every worker must be able to write to this folder, under the same name"
        )
    return [json.loads((receipts / str(index)).read_text()) for index in range(count)]


def _run_job(index: int, job: Job | None, key: str) -> None:
    """Keeps expected errors from Beam, whose workers hang when they cannot log one."""
    receipts = epath.Path(key)
    try:
        if not ((receipts / str(index)).exists() or any((receipts / _FAILURES).iterdir())):
            result = (job or _JOBS[key])(index)
            with atomically(receipts / str(index)) as draft:
                draft.write_text(json.dumps(result))
    except (InputError, OSError) as error:
        kind, text = _BAD_INPUT, str(error)
        if isinstance(error, OSError):
            kind, text = str(error.errno or 0), str(error.filename or "") if error.errno else text
        with suppress(OSError):  # a full disk still takes a file's name
            (receipts / _FAILURES / f"{index:09d}.{kind}").write_text(json.dumps(text))


def _read_failure(file: epath.Path) -> Exception:
    kind, text = file.suffix[1:], json.loads(file.read_text() or "null")
    if kind == _BAD_INPUT:
        return InputError(text)
    return OSError(code, os.strerror(code), text or None) if (code := int(kind)) else OSError(text)


@contextmanager
def _progress_shown(receipts: epath.Path, count: int, title: str) -> Iterator[None]:
    over = threading.Event()

    def show() -> None:
        done = 0
        for index in progress(range(count), title):
            while done <= index and not over.wait(0.5):
                done = _finished(receipts)

    watcher = threading.Thread(target=show)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _finished(receipts: epath.Path) -> int:
    return sum(entry.name.isdigit() for entry in receipts.iterdir())
