"""The component that makes Γ."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.cache import Output
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.evaluation.pictures import gamma_picture
from ttn_keras.methods.relating import relate_tasks
from ttn_keras.training.summaries import write_pictures


def store_gamma(
    out: Output, gamma: Gamma, known: tuple[str, ...], targets: tuple[str, ...]
) -> None:
    gamma.save(out.folder / "gamma.json")
    write_pictures(out.logs, {"gamma": gamma_picture(gamma, known, known + targets)})


@component
def Correlation(
    plan_json: Parameter[str],
    known: InputArtifact[Stages],
    derived: InputArtifact[Stages],
    rooms: InputArtifact[Stages],
    gamma: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    matrix = relate_tasks(plan, cache, known.only(), derived.get(), rooms.get())
    gamma.put({"gamma": cache.run("gamma", store_gamma, matrix, plan.known, plan.targets)})
