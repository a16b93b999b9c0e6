"""The known tasks' examples, which are all that the trunk, the bank and TTNet learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ttn_keras.cache import Result
from ttn_keras.data.examples import Examples
from ttn_keras.data.generated import GeneratedLabels, Recipe
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.models.tsn import NetworkSpec


@dataclass(frozen=True)
class KnownTasks:
    spec: NetworkSpec
    names: Sequence[str]
    labels: Result
    inputs: Mapping[str, Result]  # by view

    @property
    def cache_key(self) -> list:
        views = {self.spec.task(name).view.name for name in self.names}
        return [self.spec, self.names, self.labels, {view: self.inputs[view] for view in views}]

    def examples(self, name: str, held_out: bool = False) -> Examples:
        """A task's training examples, or its validation ones."""
        task = self.spec.task(name)
        labels = LabelSet(self.labels, task)
        return Examples(
            Inputs(self.inputs[task.view.name].folder), labels[labels.is_val == held_out]
        )

    def generated(self, recipe: Recipe) -> Examples:
        parents = {name: self.examples(name).labels for name in recipe.parents}
        return Examples(self.examples(recipe.first_parent).inputs, GeneratedLabels(recipe, parents))
