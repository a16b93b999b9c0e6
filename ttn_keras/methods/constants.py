"""Controls that ignore the image."""

import math

import numpy as np

from ttn_keras.cache import Output, Result
from ttn_keras.data.labels import LabelSet
from ttn_keras.methods.method import LabelledMethod, Share, Workshop, ZeroLabelMethod
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.tasks.pose import FixatedPose
from ttn_keras.tasks.task import Task


def average_labels(out: Output, labels: Result, task: str, spec: NetworkSpec) -> None:
    everything = LabelSet(labels, spec.task(task))
    info = ModelInfo(task=task, spec=spec, target_labels=len(everything))
    TaskModel(info, {"constant": everything.mean()}).save(out.folder)


def stand_still(out: Output, task: str, spec: NetworkSpec) -> None:
    still = np.zeros(6 * math.comb(spec.task(task).images, 2), np.float32)
    TaskModel(ModelInfo(task=task, spec=spec), {"constant": still}).save(out.folder)


def _mean_label(shop: Workshop, task: Task, name: str, labels: Result) -> Result:
    return shop.cache.run(name, average_labels, labels, task.name, NetworkSpec.of(shop.plan))


def _no_motion(shop: Workshop, task: Task) -> Result | None:
    if not isinstance(task, FixatedPose):
        return None
    spec = NetworkSpec.of(shop.plan)
    return shop.cache.run(f"no_motion/{task.name}", stand_still, task.name, spec)


MEAN_LABEL = LabelledMethod("mean_label", Share.ALL, _mean_label)
NO_MOTION = ZeroLabelMethod("no_motion", _no_motion)
