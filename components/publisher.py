"""The last component, which pushes the exports and writes the results and the report."""

from etils import epath
from tfx.dsl.component.experimental.annotations import InputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan, read_gamma
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.report.page import write_report
from ttn_keras.report.publishing import publish
from ttn_keras.report.results import collect_results
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.training.carrying import FinishedRun


@component
def Publisher(
    plan_json: Parameter[str],
    trunk: InputArtifact[Stages],
    ttnet: InputArtifact[Stages],
    records: InputArtifact[Stages],
    gamma: InputArtifact[Stages],
    models: InputArtifact[Stages],
    scores: InputArtifact[list[Stages]],
    verdicts: InputArtifact[Stages],
    left_out: InputArtifact[Stages],
    exports: InputArtifact[Stages],
) -> None:
    plan, _ = open_plan(plan_json)
    measured = {task: Scores.load(stage) for one in scores for task, stage in one.get().items()}
    results = collect_results(
        plan,
        models.get(),
        measured,
        {task: Verdict.load(result) for task, result in verdicts.get().items()},
        left_out.get().values(),
        read_gamma(gamma),
        records.only(),
    )
    publish(plan, models.get(), exports.get(), results, FinishedRun(trunk.only(), ttnet.only()))
    write_report(epath.Path(plan.out), results, plan, measured, read_gamma(gamma))
