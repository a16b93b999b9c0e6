"""Tasks made from the known ones, since a handful of tasks is a handful of points for TTNet."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy import ndimage

from ttn_keras.data.labels import LabelSet
from ttn_keras.tasks.dense import DenseTask
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.task import Task

# Each rises with its input. Votes have no sign, so they could not describe one that falls.
_REMAPPINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "same": lambda x: x,
    "squashed": np.tanh,
    "rectified": lambda x: np.maximum(x, 0),
}
_STRONG_VOTE = 2
_BLURS = 0.0, 0.75, 1.5


class Recipe(BaseModel, frozen=True):
    """A weighted sum of its parents' raw labels, blurred and remapped.

    The first parent gives the view and the number of channels.
    """

    parents: dict[str, float]
    blur: float
    remapping: Literal["same", "squashed", "rectified"]

    @property
    def first_parent(self) -> str:
        return next(iter(self.parents))

    def weights(self, known: Sequence[str]) -> np.ndarray:
        return np.array([self.parents.get(name, 0.0) for name in known], np.float32)

    def votes(self, known: Sequence[str], gamma: np.ndarray) -> np.ndarray:
        """Its own votes: the mix of its parents', with a parent strongly related but not itself."""
        return np.minimum(gamma, _STRONG_VOTE) @ self.weights(known)


def draw_recipes(known: Sequence[Task], count: int, rng: np.random.Generator) -> list[Recipe]:
    """Dense known tasks take turns as first parent, and about half get a second."""
    names = [task.name for task in known if isinstance(task, DenseTask)]
    recipes = []
    for index in range(count if names else 0):
        parents = {names[index % len(names)]: 1.0}
        if (second := str(rng.choice(names))) not in parents and rng.random() < 0.5:
            share = rng.uniform(0.2, 0.5)
            parents = {**dict.fromkeys(parents, 1 - share), second: share}
        blur, remapping = rng.choice(_BLURS), rng.choice(list(_REMAPPINGS))
        recipes.append(Recipe(parents=parents, blur=blur, remapping=remapping))
    return recipes


class GeneratedLabels(LabelSet):
    """A recipe's labels, made as they are read, on the examples of its first parent."""

    def __init__(self, recipe: Recipe, parents: Mapping[str, LabelSet]) -> None:
        first = parents[recipe.first_parent]
        self.task, self.columns, self.members = GENERATED, first.columns, first.members
        self._recipe, self._parents, self._channels = recipe, parents, first.task.channels
        self._photos = {name: parents[name].first_inputs() for name in recipe.parents}

    def read(self, variants: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        photos = self.first_inputs()
        mixed = np.zeros((), np.float32)
        for name, weight in self._recipe.parents.items():
            parent, labelled = self._parents[name], self._photos[name]
            assert isinstance(parent.task, DenseTask)
            places = np.searchsorted(labelled, photos).clip(max=len(labelled) - 1)
            raw = np.array(parent.task.encode(parent[places].read(variants)[0]))
            raw[labelled[places] != photos] = np.nan
            mixed = mixed + weight * raw[..., np.arange(GENERATED.channels) % raw.shape[-1]]
        blurred = ndimage.gaussian_filter(mixed, self._recipe.blur, axes=(1, 2), truncate=2)
        labels = _REMAPPINGS[self._recipe.remapping](blurred).astype(np.float32)
        labels[..., self._channels :] = np.nan
        return labels, super().read(variants)[1]
