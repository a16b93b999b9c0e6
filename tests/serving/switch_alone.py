"""Runs a switching SavedModel as a server would, without ttn or Keras. Usage: MODEL PHOTO OUT."""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from PIL import Image

model, photo, out = sys.argv[1:]
pixels = np.asarray(Image.open(photo))[None]
with tf.Session(graph=tf.Graph()) as session:
    graph = tf.saved_model.load(session, ["serve"], model)

    def run(signature, output="output", **inputs):
        names = graph.signature_def[signature]
        feeds = {names.inputs[key].name: value for key, value in inputs.items()}
        return session.run(names.outputs[output].name, feeds)

    found = {
        task: run("serving_default", image=pixels, task=task)
        for task in json.loads(Path(model, "tsn_card.json").read_text())["tasks"]
    }
    found |= {f"all_{task}": run("all_tasks", task, image=pixels) for task in found}
    found["from_bytes"] = run("serving_bytes", image=[Path(photo).read_bytes()], task="normal")
    found["odd"] = run("serving_default", image=np.zeros((2, 7, 45, 3), np.uint8), task="normal")
    try:
        run("serving_default", image=pixels, task="normals")
    except tf.errors.InvalidArgumentError as error:
        found["complaint"] = error.message
assert "ttn_keras" not in sys.modules
np.savez(out, **found)
