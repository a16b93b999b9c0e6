"""Settles a run's Γ: from a file, or measured on labels that every method may see."""

from collections.abc import Mapping, Sequence

from schemas.config import MEASURED, Plan
from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Result, StageCache
from ttn_keras.correlation.gamma import Gamma, load_gamma
from ttn_keras.correlation.measured import measure_gamma
from ttn_keras.data.labels import LabelSet, prepare_labels
from ttn_keras.methods.rendered import taught_by_rooms
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.tasks.registry import all_tasks


def relate_tasks(
    plan: Plan,
    cache: StageCache,
    known: Result,
    derived: Mapping[str, Result],
    rooms: Mapping[str, Result],
) -> Gamma:
    """A target is measured by its derived labels, or else on rendered rooms, never by its own."""
    facts = plan.facts.tasks
    tasks = all_tasks(facts)
    voted = load_gamma(plan.votes_file, list(tasks))
    if plan.votes != MEASURED:
        return voted
    groups = [dict.fromkeys(plan.known, known) | dict(derived)]
    if rooms:
        on_photos, side = (
            [n for n in plan.known if tasks[n].from_image],
            make_encoder(plan.model).output_side,
        )
        free = cache.run("rooms", prepare_labels, rooms["records"], on_photos, facts, side)
        taught = taught_by_rooms(plan)
        groups.append(dict.fromkeys(on_photos, free) | dict.fromkeys(taught, rooms["labels"]))
    return Gamma.load(cache.run("measure", measure, groups, facts, voted).folder / "gamma.json")


def measure(
    out: Output, groups: Sequence[Mapping[str, Result]], facts: TaskFacts, fallback: Gamma
) -> None:
    tasks = all_tasks(facts)
    labels = [{n: LabelSet(stage, tasks[n]) for n, stage in group.items()} for group in groups]
    measure_gamma(labels, fallback).save(out.folder / "gamma.json")
