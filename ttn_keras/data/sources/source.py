"""What every source of samples offers to the planner and to ingest."""

import abc
from collections.abc import Collection, Iterator, Mapping, Sequence

from schemas.tasks import TASKONOMY_CLASSES, OwnTask, TaskFacts
from ttn_keras.data.sources.damage import STRICT, Damage
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task


class Outline(abc.ABC):
    """What is known about some data without decoding it.

    Attributes:
        from_one_depth_map: Labels that are all worked out from one measurement, so that reading
            any of them counts as reading the others.
        from_one_annotation: Likewise, labels that come from one set of outlines.
        classes: How many semantic classes there are.
        object_classes: How many classes its boxes have.
        notes: What was assumed or left out, in sentences that the user must be shown.
        rendered: Whether our own renderer made the data.
        border: Pixels at each side of an image that dense scores leave out.
    """

    from_one_depth_map: frozenset[str] = frozenset()
    from_one_annotation: frozenset[str] = frozenset()
    classes: int = TASKONOMY_CLASSES
    object_classes: int = TASKONOMY_CLASSES - 1
    notes: Sequence[str] = ()
    rendered: bool = False
    border: int = 0
    has_cameras: bool = True

    @abc.abstractmethod
    def size(self, split: str) -> int: ...

    @abc.abstractmethod
    def labelled(self, split: str, field: str) -> int:
        """How many samples of a split have a label, judged by the files present."""

    def count(self, task: Task, *splits: str) -> int:
        """How many samples of these splits can label a task."""
        if task.from_image:
            return sum(map(self.size, splits))
        return max(sum(self.labelled(split, field) for split in splits) for field in task.fields)

    def task_facts(self, own: Mapping[str, OwnTask]) -> TaskFacts:
        return TaskFacts(classes=self.classes, object_classes=self.object_classes, own=dict(own))

    def why_missing(self, field: str) -> str:
        return f"it has no {field} labels"


class Source(Outline):
    """An index of some data. Opening one lists files; only `read` decodes them.

    Attributes:
        layout: What kind of folder it is, in a few words.
        splits: The ids of the train, val and test samples.
        unused: The ids that are in no split, such as frames between two of a video.
        fields: The labels that at least one sample has.
        names_its_test_split: Whether the data came with a test split, or we made one.
        renders: Whether `read` makes its samples, and so is worth worker processes.
    """

    layout: str
    splits: Mapping[str, Sequence[str]]
    unused: Sequence[str] = ()
    fields: frozenset[str]
    names_its_test_split: bool = True
    renders: bool = False

    def size(self, split: str) -> int:
        return len(self.splits[split])

    @abc.abstractmethod
    def read(
        self,
        ids: Sequence[str],
        fields: Collection[str],
        targets: Collection[str] = (),
        damage: Damage = STRICT,
    ) -> Iterator[Sample]:
        """Yields the samples, with those of `fields` that each has.

        No label of `targets` is used to mask another label. A damaged file goes to `damage`, and
        costs its sample the labels that need it; a sample without its photo is left out.
        """

    @property
    @abc.abstractmethod
    def cache_key(self) -> str:
        """Changes whenever the data does."""
