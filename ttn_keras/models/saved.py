"""A built model as it is stored: `model.json` beside `weights.npz`."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from etils import epath
from pydantic import BaseModel

from schemas.results import Evidence, LeftOut
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.models.weights import Weights
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.task import Task


def save_arrays(path: epath.Path, arrays: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    path.write_bytes(buffer.getvalue())


def load_arrays(path: epath.Path) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(path.read_bytes()), allow_pickle=False))


class ModelInfo(BaseModel, frozen=True):
    format: int = 1
    task: str
    spec: NetworkSpec
    target_labels: int = 0
    evidence: Evidence | None = None
    fitted_on_your_photos: bool = False
    taught_by_rooms: bool = False  # mostly, that is: few real labels or none came after
    data_id: str = ""
    has_confidence: bool = False
    note: str = ""
    # The rest is for its card, and is filled in when it leaves the cache.
    method: str = ""
    written_by_run: bool = False  # so a later run may remove it
    rendered_data: bool = False
    known_tasks: list[str] = []
    carried_known: list[str] = []
    given_away_by: list[str] = []
    read_through_known: int = 0
    gamma: str = ""
    leave_one_out: list[LeftOut] = []

    @property
    def labels_read(self) -> int:
        """Its target labels, counting those that its known tasks were made from."""
        return max(self.target_labels, self.read_through_known)


@dataclass(frozen=True)
class TaskModel:
    """A model for one task: the shared network's weights, its θ, and its domain's moments.

    A control that ignores the image has a `constant` label in their place.
    """

    info: ModelInfo
    arrays: dict[str, np.ndarray]

    @classmethod
    def of_network(
        cls, info: ModelInfo, weights: Weights, theta: np.ndarray, moments: np.ndarray
    ) -> "TaskModel":
        return cls(info, {**weights, "theta": theta, "moments": moments})

    @property
    def task(self) -> Task:
        return self.info.spec.task(self.info.task)

    @property
    def constant(self) -> np.ndarray | None:
        return self.arrays.get("constant")

    def described(self, **changes: Any) -> "TaskModel":
        return replace(self, info=self.info.model_copy(update=changes))

    def save(self, folder: epath.Path) -> None:
        write_document(folder / "model.json", self.info)
        save_arrays(folder / "weights.npz", self.arrays)

    @classmethod
    def load(cls, folder: epath.Path) -> "TaskModel":
        return cls(read_info(folder), load_arrays(folder / "weights.npz"))


def read_info(folder: epath.Path) -> ModelInfo:
    return read_document(folder / "model.json", ModelInfo)
