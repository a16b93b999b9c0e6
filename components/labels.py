"""The component that parts the labels, so that each later one gets only those it may see."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.data.derived import derive_labels
from ttn_keras.data.labels import LabelSet, prepare_labels
from ttn_keras.methods.building import share_out_labels
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.tasks.registry import all_tasks


@component
def Labels(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    known: OutputArtifact[Stages],
    derived: OutputArtifact[Stages],
    shares: OutputArtifact[Stages],
    budget: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    source, classes, side = records.only(), plan.facts.classes, make_encoder(plan.model).output_side
    known.put({"known": cache.run("known", prepare_labels, source, plan.known, classes, side)})
    worked_out = {
        task: cache.run(f"derive/{task}", derive_labels, source, plan.known, task, side)
        for task in plan.facts.derivable
    }
    derived.put({t: stage for t, stage in worked_out.items() if LabelSet(stage, all_tasks()[t])})
    targets = cache.run("targets", prepare_labels, source, plan.targets, classes, side)
    drawn = share_out_labels(plan, cache, targets)
    shares.put(drawn)
    budget.put({t: drawn[key] for t in plan.targets if (key := f"{t}/budget/0") in drawn})
