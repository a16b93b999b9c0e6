"""Writes what a finished run leaves in its output folder."""

from collections.abc import Mapping
from contextlib import suppress

from etils import epath

from schemas.config import Plan
from schemas.results import ModelCard, Results
from ttn_keras.cache import Result
from ttn_keras.errors import InputError
from ttn_keras.methods.building import Catalogue, draws_of
from ttn_keras.models.saved import TaskModel, read_info
from ttn_keras.serving.cards import model_card, with_history
from ttn_keras.serving.pushing import push, read_card, versions, write_configs
from ttn_keras.stored import atomically, copy_folder, remove, write_document
from ttn_keras.training.carrying import FinishedRun


def publish(
    plan: Plan,
    models: Catalogue,
    exports: Mapping[str, Result],
    results: Results,
    meta: FinishedRun,
) -> None:
    """Only this replaces an earlier run's models and results, so a failed run leaves them whole."""
    out = epath.Path(plan.out)
    write_models(out, plan, models, results)
    for decision in results.decisions:
        if decision.served and decision.evidence:
            info = read_info(out / "models" / decision.task / decision.method)
            export = exports[decision.task]
            card = model_card(info, decision.evidence, export.cache_key)
            push(export.folder, card, out / "serving" / decision.task)
    write_configs(out / "serving")
    meta.save(out)
    write_document(out / "config.json", plan)
    write_document(out / "results.json", results)


def write_models(out: epath.Path, plan: Plan, models: Catalogue, results: Results) -> None:
    """Of what else is there, it removes only what an earlier run wrote and nothing serves."""
    for folder in {info.parent.parent for info in out.glob("models/*/*/model.json")}:
        if folder.name not in plan.targets and not versions(out / "serving" / folder.name):
            _remove_earlier(folder, folder.name)
            if not any(folder.iterdir()):
                folder.rmtree()
    for task in plan.targets:
        with atomically(folder := out / "models" / task) as draft:
            if folder.is_dir():
                copy_folder(folder, draft)
                staying = None if task in results.served else _served_method(out / "serving" / task)
                _remove_earlier(draft, task, but=staying)
            for method in plan.methods:
                for stage in draws_of(models, task, method)[:1]:
                    model = with_history(TaskModel.load(stage.folder), method, plan, results)
                    model.described(written_by_run=True).save(draft / method)


def _served_method(folder: epath.Path) -> str | None:
    card = read_card(folder / str(max(versions(folder), default=0)), ModelCard)
    return card.method if card else None


def _remove_earlier(folder: epath.Path, task: str, but: str | None = None) -> None:
    for entry in list(folder.iterdir()):
        with suppress(InputError, FileNotFoundError, NotADirectoryError):
            info = read_info(entry)
            # One that is under another name is a copy that the user made.
            if info.written_by_run and info.task == task and info.method == entry.name != but:
                remove(entry)
