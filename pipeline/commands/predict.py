"""`ttn predict`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from pipeline.commands.parsing import Commands, add_command
from ttn_keras.errors import InputError

if TYPE_CHECKING:
    from ttn_keras.predicting.running import Outcome
    from ttn_keras.serving.loading import LoadedModel


def register(commands: Commands) -> None:
    parser = add_command(commands, "predict", "Run a model on photos.", _predict)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run's OUT, a model's folder in it, or a .keras file")
    add("photos", metavar="IMAGE_OR_DIR", nargs="+", help="for a task on pairs, two at a time")
    add("--out", metavar="DIR", required=True, help="gets a folder for each task")
    add("--tasks", metavar="A,B", default="", help="which of MODEL's tasks to run")
    add("--ply", action="store_true", help="also write depth as a point cloud")
    camera = parser.add_mutually_exclusive_group().add_argument
    camera("--fov", metavar="DEGREES", type=float, help="the horizontal field of view")
    camera("--intrinsics", metavar="FILE", help="the camera (default: the folder's, or 65 degrees)")
    add("--config", metavar="FILE", help="the settings that define a task written in Python")


def _predict(arguments: Namespace) -> str:
    from etils import epath

    from pipeline.output import quietly
    from ttn_keras.progress import say

    if not arguments.out.strip():
        raise InputError("--out: the path is empty")
    with quietly():
        from ttn_keras.predicting.cameras import Cameras
        from ttn_keras.predicting.jobs import find_photos
        from ttn_keras.predicting.running import predict_photos

        photos = find_photos(arguments.photos)
        cameras = Cameras(arguments.fov, arguments.intrinsics)
        models = _chosen_models(arguments)
        outcome = predict_photos(models, photos, epath.Path(arguments.out), cameras, arguments.ply)
    summary = _summary(outcome, arguments.out)
    if outcome.failures:
        for line in *summary.splitlines(), *sorted(outcome.failures):
            say(line)
        rest = "; the rest were written" if outcome.written else ""
        raise InputError(f"{len(outcome.failures):,} of the photos failed, as listed above{rest}")
    return summary


def _chosen_models(arguments: Namespace) -> "list[LoadedModel]":
    from pipeline.settings import load_config
    from ttn_keras.progress import say
    from ttn_keras.serving.loading import load_models
    from ttn_keras.tasks.depth import ZDepth
    from ttn_keras.tasks.python import load_python_tasks

    config = load_config({"targets": arguments.tasks.strip() or None}, arguments.config)
    load_python_tasks(config.tasks)
    names = config.targets if arguments.tasks.strip() else None
    models = list(load_models(arguments.model, names or ()).values())
    if not names:  # unrelated photos must not be taken for pairs
        fewest = min(model.task.images for model in models)
        for task in (model.task for model in models if model.task.images > fewest):
            say(
                f"{task.name} takes {task.images} views of a scene; run it with --tasks {task.name}"
            )
        models = [model for model in models if model.task.images == fewest]
    if arguments.ply and not any(isinstance(model.task, ZDepth) for model in models):
        raise InputError("--ply: only a model of depth gives a point cloud")
    return models


def _summary(outcome: "Outcome", out: str) -> str:
    lines = [
        f"{count:,} written to {out.rstrip('/')}/{task}" for task, count in outcome.written.items()
    ]
    lines += [f"The camera is from {origin}." for origin in sorted(outcome.cameras)]
    if outcome.too_far:
        lines.append(
            f"Depth over 65.534 m is 0 in {outcome.too_far:,} of the PNG files; "
            "their .npy files have it."
        )
    return "\n".join(lines)
