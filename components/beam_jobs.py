"""Runs independent jobs through Beam, and brings their complaints about the input back."""

import os
import threading
from collections.abc import Callable

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from etils import epath

from schemas.config import BeamSettings
from ttn_keras.errors import InputError
from ttn_keras.progress import progress
from ttn_keras.stored import atomically

# Beam's default runner would first try to download Prism.
_LOCAL_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"

# Threads find their job here, since Beam would keep many copies of a source's whole index.
_JOBS: dict[str, Callable[[int], object]] = {}


def beam_options(settings: BeamSettings, processes: bool = False) -> PipelineOptions:
    """The user's own arguments come last, so they win."""
    workers = settings.workers or len(os.sched_getaffinity(0))
    mode = "in_memory" if workers == 1 else "multi_processing" if processes else "multi_threading"
    local = [_LOCAL_RUNNER, f"--direct_running_mode={mode}", f"--direct_num_workers={workers}"]
    return PipelineOptions([*local, *settings.args])


def run_jobs(
    job: Callable[[int], object],
    count: int,
    title: str,
    folder: epath.Path,
    options: PipelineOptions,
) -> None:
    """Calls `job(0)` to `job(count - 1)` in one single-branch pipeline, in any order.

    Each job writes its own files and leaves a receipt in `folder`. Beam's file sinks are avoided,
    since some runners lose their records without an error.
    """
    receipts = folder / ".receipts"
    receipts.mkdir(parents=True)
    key, settings = str(receipts), options.get_all_options()
    local = _LOCAL_RUNNER.endswith(f"={settings['runner']}")
    in_this_process = local and settings["direct_running_mode"] != "multi_processing"
    pipeline = beam.Pipeline(options=options)
    _ = (
        pipeline
        | beam.Create(range(count))
        | beam.Reshuffle()
        | beam.Map(_run_job, job=None if in_this_process else job, receipts=key)
    )
    over = threading.Event()
    watcher = threading.Thread(target=_show_progress, args=(receipts, count, title, over))
    watcher.start()
    _JOBS[key] = job
    try:
        pipeline.run().wait_until_finish()
    finally:
        del _JOBS[key]
        over.set()
        watcher.join()
    for index in range(count):
        if complaint := (receipts / str(index)).read_text():
            raise InputError(complaint)
    receipts.rmtree()


def _run_job(index: int, job: Callable[[int], object] | None, receipts: str) -> None:
    complaint = ""
    try:
        (job or _JOBS[receipts])(index)
    except InputError as error:
        complaint = str(error)
    with atomically(epath.Path(receipts) / str(index)) as draft:
        draft.write_text(complaint)


def _show_progress(receipts: epath.Path, count: int, title: str, over: threading.Event) -> None:
    done = 0
    for index in progress(range(count), title):
        while done <= index and not over.wait(0.5):
            done = len(list(receipts.iterdir()))
