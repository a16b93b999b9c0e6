"""The component that scores one target's models on the test split."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.evaluation.comparison import score_target
from ttn_keras.report.results import models_to_picture, models_to_score


@component
def Evaluator(
    plan_json: Parameter[str],
    task: Parameter[str],
    records: InputArtifact[Stages],
    test_inputs: InputArtifact[Stages],
    models: InputArtifact[Stages],
    scores: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    rivals = models_to_score(models.get(), task), models_to_picture(models.get(), task)
    scores.put({task: score_target(plan, cache, records.only(), test_inputs.get(), task, *rivals)})
