"""Writes what a finished run leaves in its output folder."""

from collections.abc import Mapping

from etils import epath

from schemas.config import Plan
from schemas.results import Results
from ttn_keras.cache import Result
from ttn_keras.methods.building import Catalogue
from ttn_keras.serving.cards import model_card
from ttn_keras.serving.pushing import push, write_models_config
from ttn_keras.stored import atomically, copy_folder, write_document


def publish(plan: Plan, models: Catalogue, exports: Mapping[str, Result], results: Results) -> None:
    """Only this replaces an earlier run's models and results, so a failed run leaves them whole."""
    out = epath.Path(plan.out)
    with atomically(out / "models") as draft:
        draft.mkdir()
        for key, stage in models.items():
            name, _, draw = key.rpartition("/")
            if draw == "0":
                copy_folder(stage.folder, draft / name)
                (draft / name / "tensorboard").rmtree(missing_ok=True)
    for decision in results.decisions:
        if decision.served and decision.evidence:
            model = models[f"{decision.task}/{decision.method}/0"]
            card = model_card(
                plan, decision.method, model, decision.evidence, results.leave_one_out
            )
            push(exports[decision.task].folder, card, out / "serving")
    write_models_config(out / "serving")
    write_document(out / "config.json", plan)
    write_document(out / "results.json", results)
