"""One run of `ttn tsn train`, from a configuration to its table."""

from typing import TYPE_CHECKING

from etils import epath

from pipeline.output import quietly, working_in
from pipeline.teamwork import as_a_team
from schemas.config import Config
from ttn_keras.errors import InputError

if TYPE_CHECKING:
    from pipeline.survey import Survey

# NYUD's four and PASCAL-Context's five.
USUAL_TASKS = (
    "edge_semantic",
    "segment_semantic",
    "human_parts",
    "normal",
    "saliency",
    "depth_zbuffer",
)


def switching_tasks(config: Config, survey: "Survey | None" = None) -> tuple[str, ...]:
    """The configuration's targets, checked, or else the usual tasks that its data labels."""
    from pipeline.planning import require_among
    from pipeline.survey import Survey
    from ttn_keras.models.switching.network import require_switchable

    data = survey or Survey(config)
    names = config.targets or tuple(n for n in USUAL_TASKS if data.labelled(n, "train"))
    if not names:
        raise InputError(f"{config.data}: labels none of {', '.join(USUAL_TASKS)}; give --tasks")
    require_among("task", [*names, *config.tsn.training.loss_weights], data.tasks)
    require_switchable([data.tasks[name] for name in names], config.tsn.network)
    for name in names:
        data.require_labels(name, "train")
    return names


@as_a_team
def train(config: Config) -> str:
    """Returns the summary to print. Imports wait until their noise has somewhere to go."""
    with quietly():
        from pipeline.planning import absolute_paths
        from pipeline.survey import Survey

        data = Survey(config)
        names, out = switching_tasks(config, data), epath.Path(absolute_paths(config)["out"])
    with working_in(out, "tsn train"):
        from pipeline.preparing import ingest_for
        from ttn_keras.evaluation.switching.experiment import Experiment
        from ttn_keras.report.switching import deliver_switching
        from ttn_keras.report.table import format_results

        cache, records, facts = ingest_for(config, names, data)
        settings, whole = config.tsn, config.ingest.max_side
        experiment = Experiment(cache, records, facts, names, settings.network, whole)
        chosen = config.model_copy(update={"targets": names})
        results, version = deliver_switching(experiment, chosen, out)
    outcome = f"The model is {version}" if version else "No model was pushed"
    return f"{format_results(results)}\n{outcome}\nThe report is {out / 'report.html'}"
