"""What `tensorflow_model_server` does with its flags, in a process with TensorFlow alone: it reads
the config, loads each newest version into a session, replays its warm-up requests, and answers
gRPC's Predict on a UNIX socket."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig


class Model:
    def __init__(self, base):
        version = max((p for p in base.iterdir() if p.name.isdecimal()), key=lambda p: int(p.name))
        self.session = tf.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            graph = tf.saved_model.load(self.session, ["serve"], str(version))
        self.signatures = graph.signature_def
        warmup = version / "assets.extra/tf_serving_warmup_requests"
        for record in tf.io.tf_record_iterator(str(warmup)):
            self.predict(prediction_log_pb2.PredictionLog.FromString(record).predict_log.request)

    def predict(self, request):
        signature = self.signatures[request.model_spec.signature_name or "serving_default"]
        assert signature.method_name == tf.saved_model.PREDICT_METHOD_NAME
        assert {name: tensor.dtype for name, tensor in request.inputs.items()} == {
            name: tensor.dtype for name, tensor in signature.inputs.items()
        }
        feeds = {signature.inputs[n].name: tf.make_ndarray(x) for n, x in request.inputs.items()}
        found = self.session.run({n: x.name for n, x in signature.outputs.items()}, feeds)
        outputs = {name: tf.make_tensor_proto(value) for name, value in found.items()}
        return predict_pb2.PredictResponse(outputs=outputs)


class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, config):
        entries = text_format.Parse(config, ModelServerConfig()).model_config_list.config
        self.models = {entry.name: Model(Path(entry.base_path)) for entry in entries}

    def Predict(self, request, context):  # noqa: N802
        return self.models[request.model_spec.name].predict(request)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for flag in "--port", "--grpc_socket_path", "--model_config_file":
        parser.add_argument(flag)
    flags = parser.parse_args()
    service = Service(Path(flags.model_config_file).read_text())
    assert not {"ttn_keras", "keras_hub", "tfx"} & set(sys.modules)
    server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", -1)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, server)
    server.add_insecure_port(f"unix:{flags.grpc_socket_path}")
    server.start()
    server.wait_for_termination()
