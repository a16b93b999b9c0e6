"""Scores a pushed normals or depth model on an RGB-D folder, with none of our code.

Usage: score_alone.py MODEL DATA ID... It loads the model as TF Serving does, through a session.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image


def plane_normals(depth, camera):
    """The least-squares plane through inverse depth in each 7 x 7 window."""
    rows, columns = np.indices(depth.shape)
    x, y = (columns - camera["cx"]) / camera["fx"], (rows - camera["cy"]) / camera["fy"]
    dy, dx = np.mgrid[-3:4, -3:4].reshape(2, -1)
    solve = np.linalg.pinv(np.stack([dx / camera["fx"], dy / camera["fy"], np.ones(49)], axis=1))
    windows = sliding_window_view(np.pad(1 / depth, 3, constant_values=np.nan), (7, 7))
    a, b, c = np.moveaxis(windows.reshape(*depth.shape, 49) @ solve.T, -1, 0)
    normals = -np.stack([a, b, c - a * x - b * y], axis=-1)
    at_step = np.zeros(depth.shape, bool)
    for marks, logs in ((at_step, np.log(depth)), (at_step.T, np.log(depth).T)):
        steps = np.abs(np.diff(logs, axis=0)) >= 0.03
        marks[1:] |= steps
        marks[:-1] |= steps
    normals[sliding_window_view(np.pad(at_step, 3), (7, 7)).any(axis=(2, 3))] = np.nan
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True)


def main(model, data, *ids):
    camera = json.loads((Path(data) / "intrinsics.json").read_text())
    border = min(8, camera["height"] // 16)
    total = count = bytes_gap = 0
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], model).signature_def
        (task,) = signatures["serving_default"].outputs

        def predict(signature, image):
            ends = signatures[signature]
            return session.run(ends.outputs[task].name, {ends.inputs["image"].name: [image]})[0]

        for id_ in ids:
            (photo,) = Path(data).glob(f"rgb/{id_}.*")
            depth = np.asarray(Image.open(f"{data}/depth/{id_}.png")) / 1000
            depth[depth == 0] = np.nan
            predicted = predict("serving_default", np.asarray(Image.open(photo)))
            if id_ == ids[0]:
                bytes_gap = np.abs(predict("serving_bytes", photo.read_bytes()) - predicted).max()
            if task == "normal":
                cosines = np.sum(predicted * plane_normals(depth, camera), axis=-1)
                errors = np.degrees(np.arccos(cosines.clip(-1, 1)))
            else:
                errors = np.abs(predicted[..., 0] - depth) / depth
            errors = errors[border:-border, border:-border]
            total, count = total + np.nansum(errors), count + np.sum(~np.isnan(errors))
    assert not {"ttn_keras", "keras_hub", "tfx"} & set(sys.modules)
    print(json.dumps({"error": total / count, "bytes_gap": float(bytes_gap)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
