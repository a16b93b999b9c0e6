"""What each subcommand does. Each returns the text to print."""

import os
from argparse import Namespace
from contextlib import AbstractContextManager
from pathlib import Path

from etils import epath

from pipeline.output import noise_sent_to
from pipeline.running import run
from pipeline.settings import load_config
from ttn_keras.errors import InputError
from ttn_keras.stored import RUN_MARKER, atomically, write_document


def _quietly() -> AbstractContextManager:
    return noise_sent_to(Path(os.devnull))


def run_pipeline(arguments: Namespace) -> str:
    names = "data", "targets", "known", "labels", "votes", "out", "preset"
    flags = {name: getattr(arguments, name) for name in names}
    return run(load_config(flags, arguments.config, arguments.set))


def evaluate(arguments: Namespace) -> str:
    with _quietly():
        from ttn_keras.data.sources.detect import open_source
        from ttn_keras.report.evaluating import evaluate_model
        from ttn_keras.report.table import format_results
        from ttn_keras.serving.loading import load_model

        destination = epath.Path(arguments.out) / "results.json" if arguments.out else None
        if destination and (destination.parent / RUN_MARKER).exists():
            raise InputError(f"{arguments.out}: holds a run's own results; use another --out")
        source = open_source(arguments.data)
        results = evaluate_model(load_model(arguments.model), source, arguments.split)
    if destination:
        write_document(destination, results)
    return results.model_dump_json(indent=2) if arguments.json else format_results(results)


def render(arguments: Namespace) -> str:
    sizes = {name: getattr(arguments, name) for name in ("buildings", "points", "views", "size")}
    demo = {name: value for name, value in sizes.items() if value is not None}
    flags = {"preset": arguments.preset, "seed": arguments.seed, "demo": demo}
    config = load_config(flags, arguments.config, arguments.set)
    folder = epath.Path(Path(arguments.folder).resolve())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{arguments.folder}: exists and is not an empty folder")
    # Drafting inside the folder keeps it in place, since it may be the user's working directory.
    finished = folder / ".rendered"
    with _quietly(), atomically(finished) as draft:
        from components.rendering import write_buildings

        write_buildings(draft, config.demo, config.seed, config.beam)
    for entry in list(finished.iterdir()):
        entry.rename(folder / entry.name)
    finished.rmdir()
    views = config.demo.buildings * config.demo.points * config.demo.views
    return f"Wrote {views} views of {config.demo.buildings} buildings to {arguments.folder}"


def aggregate_votes(arguments: Namespace) -> str:
    from ttn_keras.correlation.gamma import aggregate_to_csv

    return aggregate_to_csv(arguments.file)


def list_tasks(arguments: Namespace) -> str:
    with _quietly():
        from ttn_keras.tasks.registry import all_tasks

    return "\n".join(f"{t.name:<18}{t.description} [{t.unit}]" for t in all_tasks().values())
