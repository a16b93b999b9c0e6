"""The component that scores one target's models on the test split."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.evaluation.comparison import evaluate_models
from ttn_keras.report.results import models_to_score
from ttn_keras.tasks.registry import all_tasks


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
    inputs = test_inputs.get()[all_tasks(plan.facts.tasks)[task].view.name]
    rivals = list(models_to_score(models.get(), task).items())
    result = cache.run(
        f"predictions/{task}", evaluate_models, records.only(), inputs, rivals, plan.facts.border
    )
    scores.put({task: result})
