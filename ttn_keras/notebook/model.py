"""A model as a notebook uses it."""

import hashlib
import tempfile
from typing import TYPE_CHECKING

import numpy as np
from etils import epath
from PIL import Image

from schemas.results import Evidence
from schemas.tasks import OwnTask
from ttn_keras.errors import InputError
from ttn_keras.notebook.photos import AnyPhoto, as_photo
from ttn_keras.predicting.cameras import assumed_camera
from ttn_keras.predicting.pictures import draw
from ttn_keras.serving.loading import LoadedModel, Predicted, load_model
from ttn_keras.serving.pushing import push
from ttn_keras.stored import atomically
from ttn_keras.tasks.python import load_python_tasks

if TYPE_CHECKING:
    from ttn_keras.models.saved import TaskModel
    from ttn_keras.serving.photo_model import PhotoModel

_SAVED_FILES = {"model.json", "weights.npz"}


def load(path: epath.PathLike, task: str | None = None, *, python: str | None = None) -> "Model":
    """Opens whatever `ttn predict` opens.

    Args:
        task: Which task's model, where `path` has several.
        python: "FILE.py:Class", if that defines `task`. A model's own files never run code.
    """
    if python:
        if not task:
            raise InputError("python: give the name of the task that it defines too")
        load_python_tasks({task: OwnTask(python=python)})
    return Model(load_model(path, task))


class Model:
    """Its methods take one photo, or one for each view of a task on pairs or triplets.

    Attributes:
        task: The `Task`, with its `name` and `unit`.
        evidence: Its error beside the mean label's on held-out examples, if there were any.
    """

    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded = loaded
        self.task, self.evidence = loaded.task, loaded.evidence

    def __repr__(self) -> str:
        made = f"{self._loaded.method}, {self._loaded.target_labels} labels"
        return f"<Model of {self.task.name} ({made}): {_in_words(self.evidence)}>"

    def predict(self, *photos: AnyPhoto) -> np.ndarray:
        """The task's value in its unit. A dense one is [height, width, channels], as the photo."""
        return self._run(photos)[1].value

    def confidence(self, *photos: AnyPhoto) -> float | None:
        """Up to 1, and higher where the error should be lower. None if it was never learnt."""
        return self._run(photos)[1].confidence

    def picture(self, *photos: AnyPhoto) -> Image.Image:
        first, predicted = self._run(photos)
        height, width, _ = first.shape
        return draw(self.task, predicted.value, first, assumed_camera((height, width)).intrinsics)

    def _run(self, photos: tuple[AnyPhoto, ...]) -> tuple[np.ndarray, Predicted]:
        if len(photos) != self.task.images:
            wanted = "one photo" if self.task.images == 1 else f"{self.task.images} photos"
            raise InputError(f"{self.task.name} takes {wanted} at a time, not {len(photos)}")
        pixels = [as_photo(photo) for photo in photos]
        return pixels[0], self._loaded.predict(pixels)

    @property
    def stored(self) -> "TaskModel":
        if self._loaded.stored is None:
            raise InputError(
                "an exported model can only predict; load its weights from a folder such as "
                f"OUT/models/{self.task.name}/{self._loaded.method}"
            )
        return self._loaded.stored

    def to_keras(self) -> "PhotoModel":
        from ttn_keras.serving.photo_model import PhotoModel

        return PhotoModel.of(self.stored, self._loaded.method)

    def save(self, folder: epath.PathLike) -> None:
        """Writes the weights, which `load` and `adapt` take. It replaces only a saved model."""
        path = epath.Path(folder)
        if path.suffix == ".keras":
            raise InputError(f"{path}: for a Keras file, call to_keras().save(...)")
        if path.exists() and not (
            path.is_dir() and {e.name for e in path.iterdir()} <= _SAVED_FILES
        ):
            raise InputError(f"{path}: holds something other than a saved model; use another path")
        stored = self.stored
        with atomically(path) as draft:
            stored.save(draft)

    def export(self, folder: epath.PathLike) -> epath.Path:
        """Adds a SavedModel to `folder` as its next version, if the evidence supports it."""
        from ttn_keras.serving.cards import model_card
        from ttn_keras.serving.export import export_saved_model

        stored, evidence = self.stored, self.evidence
        if not (evidence and evidence.beats_mean_label):
            raise InputError(
                f"{self.task.name} is not exported: {_in_words(evidence)}. "
                "More labels may help; `save` keeps any model"
            )
        digest = hashlib.sha256()
        for _, array in sorted(stored.arrays.items()):
            digest.update(array.tobytes())
        card = model_card(stored.info, evidence, digest.hexdigest())
        with tempfile.TemporaryDirectory() as scratch:
            export_saved_model(stored, epath.Path(scratch))
            return push(epath.Path(scratch), card, epath.Path(folder))


def _in_words(evidence: Evidence | None) -> str:
    return evidence.in_words if evidence else "no held-out evidence"
