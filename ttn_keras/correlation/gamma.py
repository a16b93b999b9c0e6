"""Γ, the matrix of how related each source task is to each target task."""

import dataclasses
import json
from collections.abc import Sequence

import numpy as np
from etils import epath

from ttn_keras.correlation.votes import ABSTAIN, SCALE, SELF, TASK_COLUMNS, read_votes
from ttn_keras.errors import InputError
from ttn_keras.sheet import csv_text, read_text

TASK_NAMES = (
    "autoencoding",
    "denoising",
    "inpainting",
    "colorization",
    "jigsaw",
    "edge_texture",
    "keypoints2d",
    "segment_unsup2d",
    "segment_unsup25d",
    "depth_zbuffer",
    "depth_euclidean",
    "normal",
    "principal_curvature",
    "reshading",
    "edge_occlusion",
    "keypoints3d",
    "segment_semantic",
    "class_object",
    "class_scene",
    "room_layout",
    "vanishing_point",
    "fixated_pose",
    "nonfixated_pose",
    "egomotion",
    "point_matching",
    "random_projection",
)
UNRATED = ABSTAIN
_FORMAT = 1


@dataclasses.dataclass(frozen=True, eq=False)
class Gamma:
    """`values[source, target]` is -1 (none), 1 (weak), 2 (strong), 3 (self) or 0 (unrated)."""

    tasks: tuple[str, ...]
    values: np.ndarray
    provenance: str

    def __post_init__(self) -> None:
        if len(set(self.tasks)) != len(self.tasks):
            raise InputError("Γ names a task twice")
        if np.shape(self.values) != (len(self.tasks),) * 2:
            raise InputError(f"Γ has {len(self.tasks)} tasks, but shape {np.shape(self.values)}")
        if not np.all(np.clip(self.values, min(SCALE), max(SCALE)) == self.values):
            raise InputError(f"Γ has a value outside {min(SCALE)} to {max(SCALE)}")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Gamma)
            and (self.tasks, self.provenance) == (other.tasks, other.provenance)
            and np.array_equal(self.values, other.values)
        )

    @property
    def cache_key(self) -> list:
        return [self.tasks, self.values.tolist(), self.provenance]

    def between(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        """[sources, targets]. A task that Γ does not list is unrated against every other."""
        values = [self._value(source, target) for source in sources for target in targets]
        return np.array(values, np.float32).reshape(len(sources), len(targets))

    def unrated(self, sources: Sequence[str], targets: Sequence[str]) -> list[tuple[str, str]]:
        """The (source, target) pairs about which Γ says nothing."""
        cells = np.argwhere(self.between(sources, targets) == UNRATED)
        return [(sources[row], targets[column]) for row, column in cells]

    def save(self, path: epath.PathLike) -> None:
        stored = {
            "format": _FORMAT,
            "provenance": self.provenance,
            "tasks": self.tasks,
            "values": self.values.tolist(),
        }
        epath.Path(path).write_text(json.dumps(stored) + "\n")

    @classmethod
    def load(cls, path: epath.PathLike) -> "Gamma":
        text = read_text(epath.Path(path))
        try:
            stored = json.loads(text)
            if stored["format"] != _FORMAT:
                raise InputError(
                    f"format {stored['format']!r} is not supported; this version of ttn reads "
                    f"format {_FORMAT}, so a newer file needs an upgrade"
                )
            values = np.array(stored["values"], np.float32)
            return cls(tuple(stored["tasks"]), values, str(stored["provenance"]))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
        except (KeyError, TypeError, ValueError):
            expected = "format, provenance, tasks and a square table of values"
            raise InputError(f"{path}: not a saved Γ; expected {expected}") from None

    def _value(self, source: str, target: str) -> float:
        if source in self.tasks and target in self.tasks:
            return self.values[self.tasks.index(source), self.tasks.index(target)]
        return SELF if source == target else UNRATED


def gamma_from_votes(path: epath.PathLike) -> Gamma:
    """Γ over all tasks. A pair rated in one direction only gets that rating in both."""
    votes = read_votes(path, TASK_NAMES)
    if not votes.on_tasks:
        raise InputError(f"{path}: votes for Γ need the columns {','.join(TASK_COLUMNS)}")
    consensus = votes.consensus()
    values = np.full((len(TASK_NAMES), len(TASK_NAMES)), UNRATED, np.float32)
    for (source, target), vote in zip(consensus.items, consensus.labels, strict=True):
        values[TASK_NAMES.index(source), TASK_NAMES.index(target)] = vote
    values = np.where(values == UNRATED, values.T, values)
    np.fill_diagonal(values, SELF)
    counts = f"votes: {len(votes.labels):,}, annotators: {len(consensus.annotators):,}"
    return Gamma(TASK_NAMES, values, f"Dawid-Skene on {votes.path.name} ({counts})")


def default_gamma() -> Gamma:
    """The shipped Γ, which rates every pair of tasks."""
    gamma = gamma_from_votes(epath.Path(__file__).parent / "default_votes.csv")
    provenance = "model-labelled: one language model's ratings from the tasks' definitions"
    return dataclasses.replace(gamma, provenance=provenance)


def load_votes(path: epath.PathLike | None) -> Gamma:
    """Γ from the user's votes, or without any the shipped one."""
    return gamma_from_votes(path) if path else default_gamma()


def aggregate_to_csv(path: epath.PathLike) -> str:
    """CSV of each item or pair of tasks in a votes file, its label, and its posteriors."""
    votes = read_votes(path, TASK_NAMES)
    consensus = votes.consensus()
    results = {
        item: [str(label), *(f"{posterior:.6f}" for posterior in posteriors)]
        for item, label, posteriors in zip(
            consensus.items, consensus.labels, consensus.posteriors.tolist(), strict=True
        )
    }
    posterior_columns = [f"p{label}" for label in consensus.classes]
    if not votes.on_tasks:
        rows = [[item, *result] for item, result in results.items()]
        return csv_text([["item", "label", *posterior_columns], *rows])
    unrated = [str(UNRATED), *[""] * len(posterior_columns)]
    rows = [[*pair, *results.get(pair, unrated)] for pair in sorted({*results, *votes.abstained})]
    return csv_text([["source", "target", "vote", *posterior_columns], *rows])
