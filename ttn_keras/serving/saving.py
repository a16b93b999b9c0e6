"""Saves signatures as a SavedModel that a stock TF Serving can run, with its warm-up requests."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import tensorflow as tf
from etils import epath
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from ttn_keras.errors import InputError
from ttn_keras.tasks.tensors import Tensor

Signature = tuple[Callable[..., dict[str, Tensor]], Sequence[tf.TensorSpec]]

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"

_MUST_COMPILE = "_XlaMustCompile"


def pixels_spec(name: str) -> tf.TensorSpec:
    return tf.TensorSpec((None, None, None, 3), tf.uint8, name)


def files_spec(name: str) -> tf.TensorSpec:
    return tf.TensorSpec((None,), tf.string, name)


def save_for_serving(
    folder: epath.Path, signatures: Mapping[str, Signature], tasks: Sequence[str]
) -> None:
    """Each signature is a function and its inputs. An input named `task` takes one of `tasks`."""
    functions = {
        key: tf.function(function, specs, autograph=False).get_concrete_function()
        for key, (function, specs) in signatures.items()
    }
    module = tf.Module()
    module.weights = list({id(v): v for f in functions.values() for v in f.variables}.values())
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), functions, options)
    if found := obstacles(folder):
        raise InputError(
            f"{', '.join(tasks)}: TF Serving could not run its model, which has "
            f"{', '.join(sorted(found))}; write `decode` in keras.ops, with no NumPy and no XLA"
        )
    (folder / WARMUP_FILE).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / WARMUP_FILE)) as writer:
        for key, (_, specs) in signatures.items():
            for log in _warmup_logs(key, specs, tasks):
                writer.write(log.SerializeToString(deterministic=True))


def obstacles(folder: epath.Path) -> set[str]:
    """The ops and attributes in a SavedModel that need Python or XLA."""
    (meta_graph,) = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    graph = meta_graph.graph_def
    nodes = [*graph.node, *(node for one in graph.library.function for node in one.node_def)]
    found = {node.op for node in nodes if "PyFunc" in node.op or "Xla" in node.op}
    if any(
        _MUST_COMPILE in part.attr and part.attr[_MUST_COMPILE].b
        for part in (*nodes, *graph.library.function)
    ):
        found.add(_MUST_COMPILE)
    return found


def _warmup_logs(
    key: str, specs: Sequence[tf.TensorSpec], tasks: Sequence[str]
) -> Iterator[PredictionLog]:
    """The networks work at a fixed size, so one small photo reaches every kernel."""
    photo = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
    images = {tf.uint8: photo[None], tf.string: [tf.io.encode_jpeg(photo).numpy()]}
    takes_task = any(spec.name == "task" for spec in specs)
    for task in tasks if takes_task else tasks[:1]:
        log = PredictionLog()
        request = log.predict_log.request
        request.model_spec.signature_name = key
        for spec in specs:
            value = task if spec.name == "task" else images[spec.dtype]
            request.inputs[spec.name].CopyFrom(tf.make_tensor_proto(value))
        yield log
