"""The known tasks' examples, which are all that the trunk, the bank and TTNet learn from."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ttn_keras.cache import Result
from ttn_keras.data.examples import Examples, JointExamples, Stream
from ttn_keras.data.generated import GeneratedLabels, Recipe
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.models.tsn import NetworkSpec

_JOINING_SHARE = 0.8  # of the photos; with fewer labels, a task would seldom be in a batch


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
        if (name, held_out) not in self._opened:
            labels = LabelSet(self.labels, task := self.spec.task(name))
            inputs = Inputs(self.inputs[task.view.name].folder)
            self._opened[name, held_out] = Examples(inputs, labels[labels.is_val == held_out])
        return self._opened[name, held_out]

    @functools.cached_property
    def _opened(self) -> dict[tuple[str, bool], Examples]:
        """Each holds an index of its photos, which generated tasks share with their parents."""
        return {}

    def groups(self) -> dict[tuple[str, ...], Stream]:
        """Every task's training examples. Per-pixel tasks on the same photos come together."""
        alone, members = {name: self.examples(name) for name in self.names}, defaultdict(list)
        most = max(map(len, alone.values()))
        for name, examples in alone.items():
            task = examples.labels.task
            joins = task.kind.per_pixel and task.mirrors and len(examples) >= _JOINING_SHARE * most
            members[(task.view.name,) if joins and task.images == 1 else name].append(name)
        return {
            tuple(names): JointExamples(alone[names[0]].inputs, [alone[n].labels for n in names])
            if len(names) > 1
            else alone[names[0]]
            for names in members.values()
        }

    def generated(self, recipe: Recipe) -> Examples:
        parents = {name: self.examples(name).labels for name in recipe.parents}
        return Examples(self.examples(recipe.first_parent).inputs, GeneratedLabels(recipe, parents))
