"""Γ, the matrix of how related each source task is to each target task."""

import dataclasses
import json
from collections.abc import Sequence

import numpy as np
import pydantic
from etils import epath

from ttn_keras.correlation.names import TaskNames, quoted
from ttn_keras.correlation.reading import read_csv, read_votes
from ttn_keras.correlation.reliability import reliability_notes
from ttn_keras.correlation.scores import Ratings
from ttn_keras.correlation.votes import ABSTAIN, SCALE, SELF, TASK_COLUMNS, Pair, Votes
from ttn_keras.errors import FileError, InputError
from ttn_keras.sheet import CsvFile, Sheet, read_text
from ttn_keras.tasks.registry import all_tasks

UNRATED = ABSTAIN
_FORMAT = 1
_DEFAULT_VOTES = epath.Path(__file__).parent / "default_votes.csv"


class _Saved(pydantic.BaseModel, strict=True):
    provenance: str
    used_target_labels: bool = False
    notes: list[str] = []
    tasks: list[str]
    values: list[list[float]]


@dataclasses.dataclass(frozen=True, eq=False)
class Gamma:
    """`values[source, target]` is -1 (none), 1 (weak), 2 (strong), 3 (self) or 0 (unrated)."""

    tasks: tuple[str, ...]
    values: np.ndarray
    provenance: str
    used_target_labels: bool = False
    notes: tuple[str, ...] = ()  # sentences to show the user

    def __post_init__(self) -> None:
        if len(set(self.tasks)) != len(self.tasks):
            raise InputError("Γ names a task twice")
        if np.shape(self.values) != (len(self.tasks),) * 2:
            raise InputError(f"Γ has {len(self.tasks)} tasks, but shape {np.shape(self.values)}")
        if not np.all(np.clip(self.values, min(SCALE), max(SCALE)) == self.values):
            raise InputError(f"Γ has a value outside {min(SCALE)} to {max(SCALE)}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gamma) and self.cache_key == other.cache_key

    @property
    def cache_key(self) -> list:
        about = self.provenance, self.used_target_labels, self.notes
        return [self.tasks, self.values.tolist(), *about]

    def between(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        """[sources, targets]. A task that Γ does not list is unrated against every other."""
        values = [self._value(source, target) for source in sources for target in targets]
        return np.array(values, np.float32).reshape(len(sources), len(targets))

    def unrated(self, sources: Sequence[str], targets: Sequence[str]) -> list[Pair]:
        """The (source, target) pairs about which Γ says nothing."""
        cells = np.argwhere(self.between(sources, targets) == UNRATED)
        return [(sources[row], targets[column]) for row, column in cells]

    def over(self, tasks: Sequence[str]) -> "Gamma":
        return dataclasses.replace(self, tasks=tuple(tasks), values=self.between(tasks, tasks))

    def save(self, path: epath.PathLike) -> None:
        stored = {"format": _FORMAT, **vars(self), "values": self.values.tolist()}
        epath.Path(path).write_text(json.dumps(stored) + "\n")

    @classmethod
    def load(cls, path: epath.PathLike) -> "Gamma":
        return _from_json(read_text(epath.Path(path)), path)

    def _value(self, source: str, target: str) -> float:
        if source in self.tasks and target in self.tasks:
            return self.values[self.tasks.index(source), self.tasks.index(target)]
        return SELF if source == target else UNRATED


def load_gamma(path: epath.PathLike | None, tasks: Sequence[str]) -> Gamma:
    """Γ over `tasks`, from a file in any form, or without one the shipped Γ."""
    content = read_file(path, tasks) if path else default_gamma()
    return gamma_from_votes(content, tasks) if isinstance(content, Votes) else content.over(tasks)


def read_file(path: epath.PathLike, tasks: Sequence[str]) -> Votes | Gamma:
    """The votes in a file, or the Γ of one that holds no annotators' votes."""
    file = CsvFile(path)
    if not next(filter(str.strip, file.lines()), "").lstrip().startswith("{"):
        content = read_csv(file, tasks)
        return content if isinstance(content, Votes) else _from_ratings(content)
    saved, names = _from_json("".join(file.lines()), path), TaskNames([*all_tasks(), *tasks])
    strangers = [quoted(task) for task in saved.tasks if not names.find(task)]
    note = f"{file.path.name} rates tasks that are not defined here: {', '.join(strangers[:5])}."
    try:
        renamed = tuple(names.find(task) or task for task in saved.tasks)
        return dataclasses.replace(
            saved, tasks=renamed, notes=saved.notes + (note,) * any(strangers)
        )
    except InputError as error:
        raise FileError(path, str(error)) from None


def gamma_from_votes(votes: Votes, tasks: Sequence[str] | None = None) -> Gamma:
    """The Dawid-Skene consensus, over `tasks` or else those that the votes name."""
    if not votes.on_tasks:
        raise FileError(votes.origin, f"votes for Γ need the columns {','.join(TASK_COLUMNS)}")
    consensus = votes.consensus()
    counts = f"votes: {len(votes.labels):,}, annotators: {len(votes.voters):,}"
    ratings = Ratings(
        votes.tasks,
        dict(zip(consensus.items, consensus.labels, strict=True)),
        f"Dawid-Skene on {votes.origin} ({counts})",
        reliability_notes(votes, consensus),
        votes.used_target_labels,
    )
    gamma = _from_ratings(ratings)
    return gamma if tasks is None else gamma.over(tasks)


def default_gamma() -> Gamma:
    """The shipped Γ, which rates every pair of our tasks."""
    named = {task for _, pair in Sheet(_DEFAULT_VOTES, [TASK_COLUMNS[1:3]]).rows() for task in pair}
    gamma = gamma_from_votes(read_votes(_DEFAULT_VOTES, named))
    provenance = "model-labelled: one language model's ratings from the tasks' definitions"
    return dataclasses.replace(gamma, provenance=provenance, notes=())


def _from_ratings(ratings: Ratings) -> Gamma:
    """A pair rated in one direction only gets that rating in both."""
    tasks = tuple(sorted(ratings.tasks))
    values = np.full((len(tasks), len(tasks)), UNRATED, np.float32)
    for (source, target), value in ratings.values.items():
        values[tasks.index(source), tasks.index(target)] = value
    values = np.where(values == UNRATED, values.T, values)
    np.fill_diagonal(values, SELF)
    return Gamma(tasks, values, ratings.provenance, ratings.used_target_labels, ratings.notes)


def _from_json(text: str, path: epath.PathLike) -> Gamma:
    try:
        stored = json.loads(text)
        if stored["format"] != _FORMAT:
            raise InputError(
                f"format {stored['format']!r:.20} is not supported; this version of ttn reads "
                f"format {_FORMAT}, so a newer file needs an upgrade"
            )
        saved = _Saved.model_validate_json(text)
        about = saved.provenance, saved.used_target_labels, tuple(saved.notes)
        with np.errstate(over="ignore"):
            return Gamma(tuple(saved.tasks), np.array(saved.values, np.float32), *about)
    except InputError as error:
        raise FileError(path, str(error)) from None
    except json.JSONDecodeError as error:
        raise FileError(path, f"line {error.lineno}: not JSON ({error.msg})") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        expected = "format, provenance, tasks and a square table of values"
        raise FileError(path, f"not a saved Γ; expected {expected}") from None
