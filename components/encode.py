"""The component that computes network inputs once, for training and for testing."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.data.records import POOL
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.views import PLAIN
from ttn_keras.training.features import prepare_inputs


@component
def Encode(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    inputs: OutputArtifact[Stages],
    test_inputs: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    view_of = {name: task.view.name for name, task in all_tasks().items()}
    pool = {
        view: cache.run(
            f"encode/{view}",
            prepare_inputs,
            records.only(),
            POOL,
            plan.model,
            view,
            mirrored=view == PLAIN.name,
        )
        for view in sorted({view_of[name] for name in plan.known + plan.targets})
    }
    test = {
        view: cache.run(
            f"encode/{view}-test",
            prepare_inputs,
            records.only(),
            ["test"],
            plan.model,
            view,
            moments_from=pool[view],
        )
        for view in sorted({view_of[name] for name in plan.targets})
    }
    inputs.put(pool)
    test_inputs.put(test)
