"""Keeps the served version where a new model is worse. A model that is pushed bears no trace of
the comparison, since the same command, run again, finds only that model to compare it with."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf
from absl import logging
from etils import epath
from google.protobuf.message import DecodeError

from schemas.results import Decision, ModelCard, SwitchingCard
from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Result, StageCache
from ttn_keras.data.sources.fingerprint import fingerprint
from ttn_keras.progress import say
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.fitted import OWN, ROOMS, FittedOn, Labelled
from ttn_keras.serving.pushing import files_in, read_card, unless_damaged, versions
from ttn_keras.serving.trials import Contestant, Trial, hold_trial
from ttn_keras.tasks.registry import task_named

_TIE = 1e-4  # the same weights, exported again, may differ by rounding
_SMALLEST_ERROR = 1e-6
_MEANING = {"kind", "classes", "columns", "channels", "unit"}
# What TensorFlow raises for a file that is missing, cut short or overwritten.
_DAMAGE = OSError, ValueError, LookupError, DecodeError, tf.errors.OpError


class Run(NamedTuple):
    """`sources` are the labels that it may read, the best first, and `budget` counts the user's."""

    records: Result
    sources: Sequence[Labelled]
    facts: TaskFacts
    budget: int = 0


@dataclass(frozen=True)
class Served:
    """The newest version, which is the one that TF Serving runs."""

    folder: epath.Path
    card: ModelCard | SwitchingCard
    fitted_on: FittedOn | None = None  # a notebook's export does not say

    @property
    def tasks(self) -> list[str]:
        return list(self.card.tasks) if isinstance(self.card, SwitchingCard) else [self.card.task]

    @property
    def own_labels(self) -> int:
        if self.fitted_on:
            return self.fitted_on.own_labels
        return self.card.target_labels if isinstance(self.card, ModelCard) else 0

    @property
    def version(self) -> int:
        return int(self.folder.name)

    @functools.cached_property
    def cache_key(self) -> str:
        return fingerprint(self.folder, files_in(self.folder), self.version)

    def does(self, name: str, facts: TaskFacts) -> bool:
        """Whether it has this task, with the classes or values that the task has now."""
        return name in self.tasks and _meaning(name, self.card.task_facts) == _meaning(name, facts)

    def may_know(self, records: Result) -> bool:
        """Whether it may have been fitted on some of these photos."""
        return self.fitted_on.overlaps(records) if self.fitted_on else self.own_labels > 0


def _meaning(name: str, facts: TaskFacts) -> object:
    if own := facts.own.get(name):
        return own.model_dump(include=_MEANING)
    return task_named(name, facts).channels


def find_served(
    folder: epath.Path, kind: type[ModelCard] | type[SwitchingCard], export: Result | None
) -> Served | None:
    """The version that `export` would replace, unless it is that very model."""
    if not (numbers := versions(folder)):
        return None
    card = read_card(newest := folder / str(numbers[-1]), kind)  # type: ignore[type-var]
    fitted_on = unless_damaged(lambda: FittedOn.load(newest))
    if not card:
        say(f"{newest}: its {kind.FILE} is missing or damaged, so nothing is compared with it")
        return None
    return None if export and card.model_id == export.cache_key else Served(newest, card, fitted_on)


def challenge(
    cache: StageCache, verdict: Verdict, export: Result | None, served: Served, run: Run
) -> Result:
    """Returns a stage that holds the `Verdict` that stands, given what is served."""
    name = f"compare/{served.folder.parent.name}"
    return cache.run(name, compare_with_served, verdict, export, served, run)


def compare_with_served(
    out: Output, verdict: Verdict, export: Result | None, served: Served, run: Run
) -> None:
    """Stage: see `challenge`. A run that accepts nothing says nothing against what is served."""
    final = {decision.task: decision for decision in verdict.decisions}
    if export:
        reasons = _reasons_to_keep(list(final.values()), export, served, run)
    else:
        reasons = {name: decision.reason for name, decision in final.items()}

    def revised(decision: Decision) -> Decision:
        if decision is not final[decision.task] or decision.task not in reasons:
            return decision
        kept = {"served": False, "kept_version": served.version, "reason": reasons[decision.task]}
        return decision.model_copy(update=kept)

    Verdict(decisions=list(map(revised, verdict.decisions))).save(out.folder)


def _reasons_to_keep(
    decisions: Sequence[Decision], export: Result, served: Served, run: Run
) -> dict[str, str]:
    """By task, or empty if the export should be pushed."""
    card, held_out_error = served.card, None
    # One that had more labels than this run may read gets the benefit of the doubt.
    if isinstance(card, ModelCard) and card.target_labels <= run.budget:
        held_out_error = card.evidence.error
    try:
        old = Contestant(served.folder, served.fitted_on or FittedOn(), held_out_error)
    except _DAMAGE as error:
        return _uncompared(served, f"it cannot be opened ({type(error).__name__})")
    names = [decision.task for decision in decisions]
    if isinstance(card, SwitchingCard) and (lost := [n for n in card.tasks if n not in names]):
        reason = (
            f"version {served.version} also serves {', '.join(lost)}, whose clients would break; "
            f"add to --tasks, or move serving/{served.folder.parent.name} away to push anyway"
        )
        return dict.fromkeys(names, reason)
    if not (done := [name for name in names if served.does(name, run.facts)]):
        return _uncompared(served, "it is for other tasks, classes or units")
    new = Contestant(export.folder, FittedOn.load(export.folder))
    if isinstance(card, ModelCard) and not old.output.shape.is_compatible_with(new.output.shape):
        return _uncompared(served, "its output has another shape")
    trials = {}
    for decision in decisions:
        task, rival = task_named(decision.task, run.facts), old if decision.task in done else None
        if trial := hold_trial(task, new, rival, run.sources, decision):
            logging.info("Against %s, on %s: %s", served.folder, task.name, trial)
            trials[task.name] = trial
    if not trials:
        return _uncompared(served, "the new model was fitted on every label that could judge")
    # Rooms are a rendered model's home ground, and say little about the user's photos.
    origins = {trial.origin for trial in trials.values()}
    outranked = origins == {ROOMS} and served.may_know(run.records)
    excess = _excess(list(trials.values()))
    if not outranked and excess <= _TIE:
        return {}
    # The served model was taught to match these labels, so a true correction would count as a loss.
    if not outranked and OWN not in origins and new.fitted_on.own_labels > served.own_labels:
        return _uncompared(served, f"it had fewer labels of yours, and only {min(origins)} remain")
    ending = f"; over all tasks the new errors are {excess:.1%} higher" * (len(decisions) > 1)
    if outranked:
        ending = "; but rooms cannot unseat a model that may be fitted on your photos"
    elif isinstance(card, ModelCard) and card.target_labels > run.budget:
        ending = f"; that version is {card.method}, with {card.target_labels} labels"
    return {
        decision.task: _describe(trials.get(decision.task), served, decision.task in done) + ending
        for decision in decisions
    }


def _excess(trials: Sequence[Trial]) -> float:
    """How much higher the new errors are, as a geometric mean, since tasks' units differ."""
    ratios = [(t.error + _SMALLEST_ERROR) / (t.served_error + _SMALLEST_ERROR) for t in trials]
    return math.prod(ratios) ** (1 / len(ratios)) - 1


def _describe(trial: Trial | None, served: Served, has_task: bool) -> str:
    if not trial:
        return "no held-out label to compare on"
    rival = f"version {served.version}" if has_task else "the mean label"
    flattered = f", {trial.flattered} of which {rival} may be fitted on" if trial.flattered else ""
    return (
        f"error {trial.error:.4g} against {rival}'s {trial.served_error:.4g} "
        f"on {trial.origin} ({trial.examples}{flattered})"
    )


def _uncompared(served: Served, cause: str) -> dict[str, str]:
    say(f"{served.folder}: {cause}, so the new model is pushed without a comparison")
    return {}
