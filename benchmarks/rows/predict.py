"""NYUD's four tasks, from uint8 photos to outputs at the photos' size, with the laptop-size TSN."""

import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

TASKS = "edge_semantic", "segment_semantic", "normal", "depth_zbuffer"
CLASSES = 40
HEIGHT, WIDTH = 480, 640
_MOST_MEAN_GAP = 0.005  # the libraries round a few pixels differently, and we store half precision
_LEAST_CLASSES_ALIKE = 0.99


@functools.cache
def _model() -> tempfile.TemporaryDirectory:
    """Random weights, and their export as `ttn tsn train` makes it."""
    from etils import epath

    from schemas.tasks import TaskFacts
    from schemas.tsn import ResNetSettings, SwitchingSettings
    from ttn_keras.cache import Output, Result
    from ttn_keras.models.saved import save_arrays
    from ttn_keras.models.switching.network import SwitchingNetwork, SwitchingSpec
    from ttn_keras.models.switching.resnet import first_weights
    from ttn_keras.serving.switching import export_switching

    scratch = tempfile.TemporaryDirectory()
    folder, rng = epath.Path(scratch.name), np.random.default_rng(0)
    settings = SwitchingSettings(encoder=ResNetSettings(weights=None))
    spec = SwitchingSpec(settings=settings, names=TASKS, facts=TaskFacts(classes=CLASSES))
    SwitchingNetwork(spec).save(folder)
    resnet = first_weights(settings.encoder)
    for name, weight in resnet.items():
        if weight.ndim == 1:  # or batch norm would do nothing
            resnet[name] = weight + rng.uniform(-0.2, 0.2, weight.shape).astype(np.float32)
    save_arrays(folder / "resnet.npz", resnet)
    export_switching(Output(folder / "export", folder), Result(folder), Result(folder))
    return scratch


def _prepare(photos: int, folder: Path) -> None:
    from scipy import ndimage

    shutil.copytree(_model().name, folder, dirs_exist_ok=True)
    rng = np.random.default_rng(0)
    patches = ndimage.zoom(rng.uniform(30, 225, (photos, 15, 20, 3)), (1, 32, 32, 1), order=0)
    grain = rng.uniform(-30, 30, (photos, HEIGHT, WIDTH, 3))
    np.save(folder / "photos.npy", (patches + grain).astype(np.uint8))


def ours(folder: Path) -> Work:
    import tensorflow as tf

    model, photos = tf.saved_model.load(str(folder / "export")), np.load(folder / "photos.npy")

    def predict() -> dict[str, np.ndarray]:
        outputs = model.signatures["all_tasks"](image=tf.constant(photos))
        return {name: np.asarray(output) for name, output in outputs.items()}

    def work() -> None:
        predict()

    np.savez(folder / "ours.npz", **predict())
    return work


def compare(folder: Path) -> str:
    found, wanted = (np.load(folder / f"{side}.npz") for side in ("ours", "baseline"))
    alike = np.mean(found["segment_semantic"] == wanted["segment_semantic"])
    gap = max(
        np.abs(found[task] - wanted[task]).mean() / wanted[task].std()
        for task in {*TASKS} - {"segment_semantic"}
    )
    agreement = f"{alike:.2%} of classes alike; other outputs within {gap:.2%} of their spread"
    if not (alike >= _LEAST_CLASSES_ALIKE and gap <= _MOST_MEAN_GAP):
        raise Unequal(agreement)
    return agreement


ROW = Row(
    target=2,
    sizes={
        f"1 photo of {WIDTH} x {HEIGHT}": functools.partial(_prepare, 1),
        f"8 photos of {WIDTH} x {HEIGHT}": functools.partial(_prepare, 8),
    },
    ours=ours,
    baseline="torch_predict.py",
    compare=compare,
    repeats=9,
)
