"""A target's labels, worked out by geometry from other tasks' labels alone."""

from collections.abc import Sequence

from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Result
from ttn_keras.data.labels import samples_with_only, write_labels
from ttn_keras.geometry.pose_graph import PoseGraph
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.relations import find_chain, follow_chain


def derive_labels(
    out: Output,
    records: Result,
    known: Sequence[str],
    names: Sequence[str],
    facts: TaskFacts,
    side: int,
) -> None:
    """Stage: a `LabelSet` for each named task, which must be among `known` or follow from them."""
    tasks = all_tasks(facts)
    steps = (step for name in names for step in find_chain(known, tasks[name]) or ())
    chain = list(dict.fromkeys(steps))
    pose_tasks = {name for step in chain if step.across_samples for name in step.needs}
    poses = PoseGraph(
        (sample.id, sample.partners[name][0], pose)
        for sample in (samples_with_only(records, pose_tasks) if pose_tasks else ())
        for name, pose in sample.labels.items()
    )
    samples = (follow_chain(chain, sample, poses) for sample in samples_with_only(records, known))
    write_labels(out, records, [tasks[name] for name in names], side, samples)
