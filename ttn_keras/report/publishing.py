"""Writes what a finished run leaves in its output folder."""

from collections.abc import Mapping

from etils import epath

from schemas.config import Plan
from schemas.results import Results
from ttn_keras.cache import Result
from ttn_keras.methods.building import Catalogue, draws_of
from ttn_keras.models.saved import TaskModel, read_info
from ttn_keras.serving.cards import model_card
from ttn_keras.serving.pushing import push, write_configs
from ttn_keras.stored import atomically, write_document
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
    for folder in {info.parent.parent for info in out.glob("models/*/*/model.json")}:
        if folder.name not in plan.targets:
            folder.rmtree()
    for task in plan.targets:
        with atomically(out / "models" / task) as draft:
            for method in plan.methods:
                for stage in draws_of(models, task, method)[:1]:
                    model = TaskModel.load(stage.folder).described(data_id=plan.facts.data_id)
                    model.save(draft / method)
    for decision in results.decisions:
        if decision.served and decision.evidence:
            info = read_info(out / "models" / decision.task / decision.method)
            export = exports[decision.task]
            card = model_card(plan, decision.method, info, export, decision.evidence, results)
            push(export.folder, card, out / "serving" / decision.task)
    write_configs(out / "serving")
    meta.save(out)
    write_document(out / "config.json", plan)
    write_document(out / "results.json", results)
