"""Runs stored models on stored inputs, and scores them on held-out labels."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from scipy import stats

from schemas.results import Evidence
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.saved import TaskModel
from ttn_keras.models.tsn import NetworkSpec, Prediction
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.spaces import space_of

_SMALLEST_ERROR = 1e-6
_SMALLEST_SHARE = 0.05  # of the mean label's mean error


class _Runner:
    """One network that models take turns in, so that each task is traced once."""

    def __init__(self, spec: NetworkSpec) -> None:
        self._network = space_of(spec.settings).runner(spec)
        self._traces: dict[str, Callable] = {}

    def __call__(self, model: TaskModel, images: Sequence[Stored]) -> Prediction:
        self._network.load(model.arrays)
        tensors, theta = tf.nest.map_structure(tf.constant, [list(images), model.arrays["theta"]])
        if model.task.name not in self._traces:
            any_batch = tf.nest.map_structure(_with_any_batch_size, tensors)
            signature = any_batch, tf.TensorSpec.from_tensor(theta)
            run = functools.partial(self._network.run, model.task)
            self._traces[model.task.name] = tf.function(run, signature, autograph=False)
        return self._traces[model.task.name](tensors, theta)


def _with_any_batch_size(tensor: Tensor) -> tf.TensorSpec:
    return tf.TensorSpec((None, *tensor.shape[1:]), tensor.dtype)


_runner = functools.lru_cache(maxsize=1)(_Runner)


def predict(model: TaskModel, inputs: Inputs, rows: np.ndarray) -> Prediction:
    """The outputs for [examples, images] input rows."""
    return _runner(model.info.spec)(model, [inputs[column] for column in rows.T])


def example_errors(model: TaskModel | np.ndarray, inputs: Inputs, labels: LabelSet) -> np.ndarray:
    """The task's error on each example that has a valid label, for a model or a constant."""
    meter = labels.task.meter()
    errors: list[float] = []
    for chunk in labels.chunks():
        wanted, rows = chunk.read()
        if isinstance(model, TaskModel):
            predictions = np.asarray(labels.task.decode(predict(model, inputs, rows).raw))
        else:
            predictions = np.broadcast_to(model, wanted.shape)
        errors += map(meter.update, predictions, wanted, chunk.cameras())
    return np.array(errors)[~np.isnan(errors)]


def gather_evidence(
    trials: Sequence[tuple[TaskModel, LabelSet, LabelSet]], inputs: Inputs, source: str
) -> Evidence | None:
    """Pools (model, fit, held-out) trials, beside the mean of each trial's `fit` labels."""
    errors, mean_errors = [], []
    for model, fit, held in trials:
        errors += example_errors(model, inputs, held).tolist()
        mean_errors += example_errors(fit.mean(), inputs, held).tolist()
    if len(errors) < 2:
        return None
    # Errors are skewed, so the test is on their logarithms. The floor keeps an example that one
    # side gets exactly right, such as an empty mask, from outweighing all the others.
    floor = max(_SMALLEST_ERROR, _SMALLEST_SHARE * float(np.mean(mean_errors)))
    own, control = np.log(np.maximum([errors, mean_errors], floor))
    return Evidence(
        p_value=np.nan_to_num(stats.ttest_rel(own, control, alternative="less").pvalue, nan=1.0),
        source=source,
        examples=len(errors),
        error=float(np.mean(errors)),
        mean_label_error=float(np.mean(mean_errors)),
    )
