"""Trains one model for several tasks, scores it, pushes it if it earns that, and reports."""

from etils import epath

from schemas.config import Config
from schemas.results import Decision, Results, Row, SwitchingCard, TaskCard
from ttn_keras.cache import Result
from ttn_keras.data.records import Manifest
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.evaluation.switching.experiment import Experiment
from ttn_keras.evaluation.switching.scoring import MEAN_LABEL
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.report.page import write_report
from ttn_keras.report.results import scored_row
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.fitted import OWN, Labelled
from ttn_keras.serving.pushing import push, write_configs
from ttn_keras.serving.succession import Run, challenge, find_served
from ttn_keras.serving.switching import MODEL_NAME, export_switching
from ttn_keras.stored import write_document
from ttn_keras.training.switching.loop import training_labels


def deliver_switching(
    experiment: Experiment, config: Config, out: epath.Path
) -> tuple[Results, epath.Path | None]:
    """Returns the results, and the model's folder if it was pushed."""
    spec, method = experiment.spec(), experiment.size.method
    trained = experiment.train(method, spec, config.tsn.training, config.seed)
    validation, test = (
        experiment.score(method, split, trained, with_mean_label=True) for split in ("val", "test")
    )
    cards = {
        task.name: TaskCard(
            unit=task.unit,
            target_labels=len(training_labels(experiment.labels(), task)),
            validation=validation[task.name].metrics,
            wins_over_mean_label=validation[task.name].win_rates[method].get(MEAN_LABEL),
        )
        for task in spec.tasks
    }
    folder, version = out / "serving" / MODEL_NAME, None
    verdict, export = _decide(experiment, trained, cards, folder)
    if export and verdict.served:
        card = SwitchingCard(
            method=method,
            trained_parameters=SwitchingNetwork(spec).parameters_for(spec.settings, len(cards)),
            tasks=cards,
            task_facts=spec.facts,
            model_id=export.cache_key,
            data_id=experiment.facts.data_id,
        )
        version = push(export.folder, card, folder)
    write_configs(out / "serving")
    results = Results(
        served=dict.fromkeys(spec.names if version else (), method),
        rows=[_row(n, m, test[n], cards[n]) for n in spec.names for m in (method, MEAN_LABEL)],
        decisions=verdict.decisions,
        headlines={task.name: list(task.headline) for task in spec.tasks},
        notes=experiment.facts.notes,
        damaged=Manifest.load(experiment.records.folder).damaged,
    )
    write_document(out / "config.json", config)
    write_document(out / "results.json", results)
    write_report(out, results, config, test)
    return results, version


def _decide(
    experiment: Experiment, trained: Result, cards: dict[str, TaskCard], folder: epath.Path
) -> tuple[Verdict, Result | None]:
    """One task that beats the mean label earns the export, which the tasks share."""
    earned, method = any(map(_has_learnt, cards.values())), experiment.size.method
    verdict = Verdict(
        decisions=[
            Decision(task=name, method=method, served=earned, reason=_reason(card))
            for name, card in cards.items()
        ]
    )
    cache, labelled = experiment.cache, Labelled(OWN, experiment.records, experiment.labels())
    export = None
    if earned:
        export = cache.run("tsn/export", export_switching, trained, experiment.resnet(), labelled)
    if served := find_served(folder, SwitchingCard, export):
        run = Run(experiment.records, [labelled], experiment.facts.tasks)
        verdict = Verdict.load(challenge(cache, verdict, export, served, run))
    return verdict, export


def _has_learnt(card: TaskCard) -> bool:
    return (card.wins_over_mean_label or 0) > 0.5


def _reason(card: TaskCard) -> str:
    if card.wins_over_mean_label is None:
        return "no validation image has this label"
    return f"it beats the mean label on {card.wins_over_mean_label:.0%} of the validation images"


def _row(task: str, method: str, scores: Scores, card: TaskCard) -> Row:
    doubted = method != MEAN_LABEL and not _has_learnt(card)
    note = "nothing shows that the model learnt this task; do not trust it" if doubted else ""
    return scored_row(task, method, scores, card.target_labels, note)
