"""Trains one model for several tasks, scores it, pushes it and writes results.json."""

from etils import epath

from schemas.results import Results, Row, SwitchingCard, TaskCard
from schemas.tsn import TsnSchedule
from ttn_keras.data.records import Manifest
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.evaluation.switching.experiment import Experiment
from ttn_keras.evaluation.switching.scoring import MEAN_LABEL
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.serving.pushing import push, write_models_config
from ttn_keras.serving.switching import MODEL_NAME, export_switching
from ttn_keras.stored import write_document
from ttn_keras.training.switching.loop import training_labels


def deliver_switching(
    experiment: Experiment, schedule: TsnSchedule, seed: int, out: epath.Path
) -> tuple[Results, epath.Path]:
    """Returns the results, and the served version's folder."""
    spec, method = experiment.spec(), experiment.size.method
    trained = experiment.train(method, spec, schedule, seed)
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
    card = SwitchingCard(
        method=method,
        trained_parameters=SwitchingNetwork(spec).parameters_for(spec.settings, len(cards)),
        tasks=cards,
        task_facts=spec.facts,
        model_id=trained.cache_key,
        data_id=experiment.facts.data_id,
    )
    exported = experiment.cache.run("tsn/export", export_switching, trained, experiment.resnet())
    version = push(exported.folder, card, out / "serving" / MODEL_NAME)
    write_models_config(out / "serving")
    results = Results(
        served=dict.fromkeys(spec.names, method),
        rows=[_row(n, m, test[n], cards[n]) for n in spec.names for m in (method, MEAN_LABEL)],
        headlines={task.name: list(task.headline) for task in spec.tasks},
        notes=experiment.facts.notes,
        damaged=Manifest.load(experiment.records.folder).damaged,
    )
    write_document(out / "results.json", results)
    return results, version


def _row(task: str, method: str, scores: Scores, card: TaskCard) -> Row:
    wins, note = card.wins_over_mean_label, ""
    if method != MEAN_LABEL and wins is None:
        note = "no validation image has this label, so nothing shows that the model learnt it"
    elif method != MEAN_LABEL and wins is not None and wins <= 0.5:
        note = f"beats the mean label on only {wins:.0%} of the validation images; do not trust it"
    return Row(
        task=task,
        method=method,
        target_labels=card.target_labels,
        examples=scores.examples,
        metrics={**scores.metrics[method], "win_rate": scores.win_rates[method]},
        note=note,
    )
