"""Serves a single, a pair and a switching model, and sends them the requests of docs/serving.md."""

import base64
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from etils import epath
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from tests.serving.cards import FACTS, model_card, switching_card
from tests.switching import SMOKE
from ttn_keras.cache import Output, Result
from ttn_keras.errors import InputError
from ttn_keras.models.switching.network import SwitchingNetwork, SwitchingSpec
from ttn_keras.serving.pushing import push, write_configs
from ttn_keras.serving.saving import pixels_spec, save_for_serving
from ttn_keras.serving.switching import export_switching
from ttn_keras.training.switching.inputs import fetch_resnet

DOC = (Path(__file__).parents[2] / "docs/serving.md").read_text()
BODIES = re.findall(r"/v1/models/(\w+):predict`.*?```json\n(.*?)```", DOC, re.S)
MODELS = "normal", "fixated_pose", "tsn"
SWITCHED = "segment_semantic", "depth_zbuffer"
SERVERS = {
    "stand-in": [sys.executable, "-I", Path(__file__).with_name("stand_in_server.py")],
    "real": ["tensorflow_model_server"],
}
PHOTO = np.random.default_rng(0).integers(256, size=(600, 800, 3), dtype=np.uint8)


def block_with(words):
    (block,) = [b for b in re.findall(r"```\w+\n(.*?)```", DOC, re.S) if words in b]
    return block


@pytest.fixture(scope="module")
def serving(exported, tmp_path_factory):
    root = epath.Path(tmp_path_factory.mktemp("served"))
    folder = root / "ttn_out/serving"
    for task in MODELS[:2]:
        push(epath.Path(exported(task)), model_card(task, task), folder / task)
    SwitchingNetwork(SwitchingSpec(settings=SMOKE.network, names=SWITCHED, facts=FACTS)).save(root)
    fetch_resnet(Output(root, root), SMOKE.network.encoder)
    export_switching(Output(root / "tsn", root), Result(root), Result(root))
    push(root / "tsn", switching_card("tsn", SWITCHED), folder / "tsn")
    write_configs(folder)
    Image.fromarray(PHOTO).save(root / "room.jpg")
    return folder


@pytest.fixture(scope="module", params=SERVERS)
def address(request, serving):
    """A UNIX socket, since TF Serving's ports listen on every interface."""
    command = SERVERS[request.param]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]} on PATH")
    with tempfile.TemporaryDirectory() as short:
        flags = f"--grpc_socket_path={short}/s", f"--model_config_file={serving}/models.config"
        with subprocess.Popen([*command, "--port=0", *flags]) as server:
            try:
                while not Path(short, "s").exists():
                    with pytest.raises(subprocess.TimeoutExpired):
                        server.wait(0.2)
                yield f"unix:{short}/s"
            finally:
                server.kill()


def predict(address, model, request):
    request.model_spec.name = model
    with grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)]) as channel:
        response = PredictionServiceStub(channel).Predict(request, 120, wait_for_ready=True)
    return {name: tf.make_ndarray(tensor) for name, tensor in response.outputs.items()}


def graph_of(serving, model):
    return SavedModel.FromString((serving / model / "1/saved_model.pb").read_bytes()).meta_graphs[0]


def request_from(body, signatures):
    """By the REST API's rules: rows are stacked, columns are taken as they are, an object of one
    key `b64` is bytes, and the signature gives each type."""
    body = json.loads(body, object_hook=lambda o: base64.b64decode(o["b64"]) if "b64" in o else o)
    request = PredictRequest()
    request.model_spec.signature_name = body.pop("signature_name", "serving_default")
    wanted = signatures[request.model_spec.signature_name].inputs
    ((layout, values),) = body.items()
    assert layout in ("instances", "inputs")
    if layout == "instances" and isinstance(values[0], dict):
        values = {name: [row[name] for row in values] for name in values[0]}
    if not isinstance(values, dict):
        values = dict(zip(wanted, [values], strict=True))
    for name, value in values.items():
        tensor = tf.make_tensor_proto(value, wanted[name].dtype)
        assert len(tensor.tensor_shape.dim) == len(wanted[name].tensor_shape.dim)
        request.inputs[name].CopyFrom(tensor)
    return request


def test_the_documented_rest_bodies_get_answers(address, serving):
    file = base64.b64encode(tf.io.encode_png(PHOTO[:20, :30]).numpy()).decode()
    shapes = []
    for model, body in BODIES:
        request = request_from(body.replace("PHOTO", file), graph_of(serving, model).signature_def)
        shapes.append({name: x.shape for name, x in predict(address, model, request).items()})
    assert shapes == [
        {"normal": (1, 20, 30, 3)},
        {"normal": (1, 1, 2, 3)},
        {"fixated_pose": (1, 6)},
        {"output": (1, 20, 30, 1)},
        dict.fromkeys(SWITCHED, (1, 1, 2, 1)),
    ]


def test_the_documented_curl_command_sends_the_first_body(serving):
    curl = 'curl() { echo "${@: -1}"; cat; }\n'
    command = ["bash", "-c", curl + block_with("curl ")]
    url, body = subprocess.check_output(command, cwd=serving.parents[1], text=True).split("\n", 1)
    file = base64.b64encode((serving.parents[1] / "room.jpg").read_bytes()).decode()
    assert url == f"http://localhost:8501/v1/models/{BODIES[0][0]}:predict"
    assert json.loads(body) == json.loads(BODIES[0][1].replace("PHOTO", file))


def test_the_documented_grpc_call_gets_what_tensorflow_gives(address, serving, monkeypatch):
    monkeypatch.chdir(serving.parents[1])
    exec(block_with("import grpc").replace("localhost:8500", address), served := {})
    exec(block_with("tf.saved_model.load"), loaded := {})
    assert served["normals"].nbytes > 4 * 2**20  # gRPC's default limit
    assert np.abs(served["normals"] - loaded["normals"]).max() < 1e-3


@pytest.mark.parametrize("model", MODELS)
def test_warm_up_requests_reach_every_signature_and_task(address, serving, model):
    file = serving / model / "1/assets.extra/tf_serving_warmup_requests"
    records = tf.data.TFRecordDataset(str(file)).as_numpy_iterator()
    requests = [PredictionLog.FromString(record).predict_log.request for record in records]
    signatures = {*graph_of(serving, model).signature_def} - {"__saved_model_init_op"}
    assert {request.model_spec.signature_name for request in requests} == signatures
    tasks = {r.inputs["task"].string_val[0].decode() for r in requests if "task" in r.inputs}
    assert tasks == ({*SWITCHED} if model == "tsn" else set())
    for request in requests:
        for values in predict(address, model, request).values():
            assert values.dtype == np.float32
            assert np.isfinite(values).all()


def test_the_documented_docker_command_mounts_what_its_config_names(serving):
    words = shlex.split(block_with("docker run").replace("\\\n", ""))
    host, inside, _ = words[words.index("-v") + 1].split(":")
    host = host.replace("$PWD", str(serving.parents[1]))
    (config,) = [w.partition("=")[2] for w in words if w.startswith("--model_config_file=")]
    paths = re.findall(r'base_path: "(.*)"', Path(config.replace(inside, host, 1)).read_text())
    assert all(path.startswith(f"{inside}/") for path in paths)
    found = [Path(path.replace(inside, host, 1), "1/saved_model.pb").exists() for path in paths]
    assert found == [True] * len(MODELS)


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (lambda x: tf.numpy_function(np.negative, [x], tf.float32), "PyFunc"),
        (lambda x: tf.py_function(tf.negative, [x], tf.float32), "EagerPyFunc"),
        (tf.function(lambda x: -x, jit_compile=True, autograph=False), "_XlaMustCompile"),
    ],
)
def test_an_export_that_needs_python_or_xla_is_refused(tmp_path, step, named):
    signature = lambda x: {"mine": step(tf.cast(x, tf.float32))}, [pixels_spec("image")]
    with pytest.raises(InputError, match=f"mine: TF Serving could not run .* has {named};"):
        save_for_serving(epath.Path(tmp_path), {"serving_default": signature}, ["mine"])
