"""The component that checks TTNet on known tasks that it was not shown."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, known_tasks, open_plan, read_gamma
from ttn_keras.studies.leave_one_out import leave_one_out


@component
def LeaveOneOut(
    plan_json: Parameter[str],
    inputs: InputArtifact[Stages],
    known: InputArtifact[Stages],
    gamma: InputArtifact[Stages],
    bank: InputArtifact[Stages],  # only to come after it, since the full space shares its members
    left_out: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    trials = leave_one_out(plan, cache, read_gamma(gamma), known_tasks(plan, known, inputs))
    left_out.put({str(index): trial for index, trial in enumerate(trials)})
