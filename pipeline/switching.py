"""One run of `ttn tsn train`, from a configuration to its table."""

from pathlib import Path

from absl import logging
from etils import epath

from pipeline.output import claimed, noise_sent_to, quietly
from schemas.config import Config
from ttn_keras.errors import InputError
from ttn_keras.stored import write_document

# NYUD's four and PASCAL-Context's five.
USUAL_TASKS = (
    "edge_semantic",
    "segment_semantic",
    "human_parts",
    "normal",
    "saliency",
    "depth_zbuffer",
)


def switching_tasks(config: Config) -> tuple[str, ...]:
    """The configuration's targets, checked, or else the usual tasks that its data labels."""
    from pipeline.planning import require_among
    from pipeline.survey import Survey
    from ttn_keras.models.switching.network import require_switchable

    data = Survey(config)
    names = config.targets or tuple(n for n in USUAL_TASKS if data.labelled(n, "train"))
    if not names:
        raise InputError(f"{config.data}: labels none of {', '.join(USUAL_TASKS)}; give --tasks")
    require_among("task", [*names, *config.tsn.training.loss_weights], data.tasks)
    require_switchable([data.tasks[name] for name in names], config.tsn.network)
    for name in names:
        data.require_labels(name, "train")
    return names


def train(config: Config) -> str:
    """Returns the summary to print. Imports wait until their noise has somewhere to go."""
    with quietly():
        from pipeline.planning import absolute_paths

        names, out = switching_tasks(config), Path(absolute_paths(config)["out"])
    with claimed(out, "tsn train"), noise_sent_to(out / "run.log"):
        from pipeline.preparing import ingest_for
        from ttn_keras.evaluation.switching.experiment import Experiment
        from ttn_keras.report.switching import deliver_switching
        from ttn_keras.report.table import format_results

        logging.set_verbosity(logging.INFO)
        cache, records, facts = ingest_for(config, names)
        settings, whole = config.tsn, config.ingest.max_side
        experiment = Experiment(cache, records, facts, names, settings.network, whole)
        results, version = deliver_switching(
            experiment, settings.training, config.seed, epath.Path(out)
        )
        write_document(
            epath.Path(out / "config.json"), config.model_copy(update={"targets": names})
        )
    return f"{format_results(results)}\nThe model is {version}"
