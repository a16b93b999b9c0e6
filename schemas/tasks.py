"""Tasks that a user defines, and the facts about tasks that belong to the data."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from schemas.base import Settings

TASKONOMY_CLASSES = 17
MOST_CLASSES = 2048  # records hold class ids in half precision

# A name becomes a folder, a TensorBoard tag and a SavedModel's output.
TaskName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,47}$")]


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    value = _listed(value)
    if not isinstance(value, list | tuple) or (len(value) == 1 and isinstance(value[0], str)):
        raise ValueError("expected the lowest and the highest value, such as [0, 255]")
    return [value] if value and not isinstance(value[0], list | tuple) else value


def _word(value: Any) -> Any:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]
LabelKind = Literal["dense_values", "dense_classes", "vector", "class"]


class OwnTask(Settings):
    """Labels on disk, a Python `Task`, or both; see docs/own-task.md."""

    kind: Annotated[LabelKind | None, BeforeValidator(_word)] = None
    labels: str | None = None  # a folder of label images, or a CSV file
    columns: Words = ()  # of the CSV file
    classes: Annotated[Words, Field(max_length=MOST_CLASSES)] = ()
    # The usual lowest and highest value, for all channels or for each.
    range: Annotated[tuple[tuple[float, float], ...], BeforeValidator(_pairs)] = ()
    channels: int = Field(default=1, ge=1, le=64)  # of dense values
    missing: float | None = None  # the stored value that marks an unlabelled pixel or row
    mirror: bool = False  # whether a mirrored photo has the mirrored, or the same, label
    unit: str = ""
    description: str = ""
    python: str | None = None  # FILE.py:Class
    code: str = ""  # the hash of that file, which planning fills in

    @property
    def values(self) -> int:
        """How many numbers a pixel or an image has."""
        return len(self.classes) or len(self.columns) or self.channels

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        return (
            {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given
        )

    @model_validator(mode="after")
    def _is_complete(self) -> "OwnTask":
        if not (self.python or self.labels):
            raise ValueError("needs labels (a folder or a CSV file) or python (FILE.py:Class)")
        if not self.labels:
            return self
        if not self.kind:
            raise ValueError("needs a kind: dense_values, dense_classes, vector or class")
        if self.kind.startswith("dense") == bool(self.columns):
            raise ValueError("columns are for a vector or a class in a CSV file, which need them")
        if self.kind == "class" and len(self.columns) > 1:
            raise ValueError("a class is in one column")
        if "class" in self.kind:
            if len({name.lower() for name in self.classes}) < max(2, len(self.classes)):
                raise ValueError(
                    "needs classes: two or more different names, such as [other, floor]"
                )
        elif self.classes:
            raise ValueError(f"a task of the kind {self.kind} has no classes")
        elif not self.python and (
            len(self.range) not in (1, self.values) or any(a >= b for a, b in self.range)
        ):
            raise ValueError(
                "needs a range: the usual lowest and highest value, such as [0, 255], "
                "or one such pair for each column"
            )
        return self


class TaskFacts(Settings):
    """All that the list of tasks depends on."""

    classes: int = TASKONOMY_CLASSES  # of segment_semantic
    object_classes: int = TASKONOMY_CLASSES - 1  # of object_detection
    own: dict[TaskName, OwnTask] = {}

    def without_python(self) -> "TaskFacts":
        """Stored labels in their plain kinds, for workers that have not loaded the user's code."""
        stored = {n: own.model_copy(update={"python": None}) for n, own in self.own.items()}
        return self.model_copy(update={"own": {n: own for n, own in stored.items() if own.labels}})
