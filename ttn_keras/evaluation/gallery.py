"""Keeps a model's worst examples and a few at random, and pictures them for the report."""

import base64
import io
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image
from pydantic import BaseModel

from ttn_keras.data.labels import camera_of
from ttn_keras.evaluation.error_pictures import Pair, error_picture
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task

SampleFinder = Callable[[Collection[str]], Iterable[Sample]]  # by id

_KEPT = 3
_SIDE = 256


class Case(BaseModel):
    """`pictures` are JPEG files in base 64, by caption. Without a label there is no `error`."""

    id: str
    worst: bool
    error: float | None
    pictures: dict[str, str]
    error_key: str = ""


@dataclass(frozen=True, eq=False)
class _Example:
    sample: Sample
    prediction: np.ndarray
    label: np.ndarray | None
    error: float
    luck: float


class Gallery:
    def __init__(self, task: Task) -> None:
        self._task, self._rng = task, np.random.default_rng(0)
        self._worst: list[_Example] = []
        self._random: list[_Example] = []

    def offer(
        self,
        sample: Sample,
        prediction: np.ndarray,
        label: np.ndarray | None = None,
        error: float = np.nan,
    ) -> None:
        """An example without a label is shown only where too few have one."""
        luck = self._rng.random() + (label is not None)
        # A copy, since a prediction may be a view that would keep its whole batch.
        example = _Example(sample, prediction.copy(), label, error, luck)
        self._random = sorted([*self._random, example], key=lambda e: -e.luck)[: 2 * _KEPT]
        if label is not None:
            self._worst = sorted([*self._worst, example], key=lambda e: -e.error)[:_KEPT]

    def partner_ids(self) -> set[str]:
        return {id_ for example in self._chosen() for id_ in self._partners(example)}

    def cases(self, partners: Mapping[str, np.ndarray]) -> list[Case]:
        """`partners` has the photos of `partner_ids`."""
        return [self._case(example, partners) for example in self._chosen()]

    def _chosen(self) -> list[_Example]:
        others = [example for example in self._random if example not in self._worst]
        return [*others[: 2 * _KEPT - len(self._worst)], *self._worst]

    def _partners(self, example: _Example) -> tuple[str, ...]:
        return example.sample.partners.get(self._task.name, ())

    def _case(self, example: _Example, partners: Mapping[str, np.ndarray]) -> Case:
        task, sample, label = self._task, example.sample, example.label
        photos = [sample.image, *(partners[id_] for id_ in self._partners(example))]
        captions = ["Input"] if len(photos) == 1 else [f"Input {letter}" for letter in "ABC"]
        panels = dict(zip(captions, map(self._as_seen, photos), strict=False))
        # Lines and captions are sharper when they are drawn at the size that is shown.
        photo = sample.image if example.prediction.ndim == 3 else _fitted(sample.image)
        camera = camera_of(sample).resized(*photo.shape[:2])
        drawable = example.prediction.ndim == 3 or np.isfinite(example.prediction).all()
        key = ""
        if drawable:
            panels["Prediction"] = task.picture(example.prediction, photo, camera)
        if label is not None:
            panels["Label"] = task.picture(label, photo, camera)
            if drawable:
                pair = Pair(example.prediction, label, photo, camera)
                panels["Error"], key = error_picture(task, pair)
        return Case(
            id=sample.id,
            worst=example in self._worst,
            error=None if label is None else example.error,
            pictures={caption: _jpeg(panel) for caption, panel in panels.items()},
            error_key=key,
        )

    def _as_seen(self, photo: np.ndarray) -> np.ndarray:
        view = self._task.view
        damaged = view.corrupt(photo, np.random.default_rng(0))
        return np.asarray(view.filter(damaged[None].astype(np.float32)))[0].astype(np.uint8)


def _fitted(pixels: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(pixels)
    width, height = (max(1, round(side * _SIDE / max(picture.size))) for side in picture.size)
    return np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC))


def _jpeg(pixels: np.ndarray) -> str:
    Image.fromarray(_fitted(pixels)).save(file := io.BytesIO(), "JPEG", quality=80, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()
