"""The artifacts that pass between components. Each points at results in the stage cache."""

import json
from collections.abc import Mapping

from etils import epath
from tfx.types import Artifact

from schemas.config import Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.methods.method import Workshop
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.tasks.python import load_python_tasks
from ttn_keras.training.known import KnownTasks


class Stages(Artifact):
    """Named stage results. TFX's own cache is off, since its key covers neither code nor data."""

    TYPE_NAME = "components.Stages"  # Kubeflow wants an import path with one dot

    def put(self, results: Mapping[str, Result]) -> None:
        folders = {name: str(result.folder) for name, result in results.items()}
        self.set_string_custom_property("folders", json.dumps(folders))

    def get(self) -> dict[str, Result]:
        folders = json.loads(self.get_string_custom_property("folders"))
        return {name: Result(epath.Path(folder)) for name, folder in folders.items()}

    def only(self) -> Result:
        (result,) = self.get().values()
        return result


def open_plan(plan_json: str) -> tuple[Plan, StageCache]:
    plan = Plan.model_validate_json(plan_json)
    load_python_tasks(plan.tasks)
    return plan, StageCache(plan.cache, tensorboard=epath.Path(plan.out) / "tensorboard")


def read_gamma(gamma: Stages) -> Gamma:
    return Gamma.load(gamma.get()["gamma"].folder / "gamma.json")


def known_tasks(plan: Plan, known: Stages, inputs: Stages) -> KnownTasks:
    return KnownTasks(NetworkSpec.of(plan), plan.known, known.only(), inputs.get())


def open_workshop(plan_json: str, workshop: Stages) -> Workshop:
    stages = workshop.get()

    def group(prefix: str) -> dict[str, Result]:
        return {n.removeprefix(prefix): x for n, x in stages.items() if n.startswith(prefix)}

    return Workshop(
        *open_plan(plan_json),
        gamma=read_gamma(workshop),
        inputs=group("inputs/"),
        trunk=stages["trunk"],
        bank=stages["bank"],
        ttnet=stages["ttnet"],
        derived=group("derived/"),
        rooms=group("rooms/"),
    )
