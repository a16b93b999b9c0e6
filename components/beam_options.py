"""Beam's options for our jobs: on this machine, or on the runner that `beam.args` names."""

import importlib.util
import os

from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.runners import create_runner

from schemas.config import BeamSettings
from ttn_keras.errors import InputError

# Beam's default runner would first try to download Prism.
_LOCAL = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_DASK = "apache_beam.runners.dask.dask_runner.DaskRunner"  # Beam has no short name for it
_MOST_PARTITIONS = 256  # each carries its own copy of the source's index


def beam_options(settings: BeamSettings, jobs: int, processes: bool = False) -> PipelineOptions:
    """The user's own arguments come after our defaults, so they win."""
    runner = runner_of(settings)
    defaults = []
    if runner == _LOCAL:
        workers = min(settings.workers or len(os.sched_getaffinity(0)), jobs)
        several = "multi_processing" if processes else "multi_threading"
        mode = several if workers > 1 else "in_memory"
        defaults = [f"--direct_running_mode={mode}", f"--direct_num_workers={workers}"]
    elif runner == _DASK and not any(a.startswith("--dask_partition_size") for a in settings.args):
        # Left to itself, it gives the first 128 jobs to one worker.
        defaults = [f"--dask_npartitions={min(jobs, _MOST_PARTITIONS)}"]
    options = PipelineOptions([*defaults, *settings.args, f"--runner={runner}"])
    try:
        known = options.get_all_options()
    except SystemExit:  # argparse's way to complain
        raise InputError(f"beam.args: Beam cannot read {' '.join(settings.args)}") from None
    # Beam would drop a misspelt option, and perhaps start a cluster of its own.
    for name in (a[2:].partition("=")[0] for a in settings.args if a.startswith("--")):
        if name not in known and name in options.get_all_options(retain_unknown_options=True):
            raise InputError(f"beam.args: Beam has no option --{name}")
    return options


def runner_of(settings: BeamSettings) -> str:
    """The runner's name, or an `InputError` if it cannot be had."""
    runner = PipelineOptions(list(settings.args)).view_as(StandardOptions).runner or _LOCAL
    if runner.lower() in ("dask", "daskrunner", _DASK.lower()):
        if not importlib.util.find_spec("distributed"):
            raise InputError("beam.args: the Dask runner needs `uv sync --extra dask`")
        runner = _DASK
    try:
        create_runner(runner)  # which also imports its options
    except (ValueError, ImportError, AttributeError) as error:
        raise InputError(f"beam.args: cannot use the runner {runner} ({error})") from error
    return runner


def runs_in_this_process(options: PipelineOptions) -> bool:
    local = options.view_as(StandardOptions).runner == _LOCAL
    return local and options.view_as(DirectOptions).direct_running_mode != "multi_processing"
