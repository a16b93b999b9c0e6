"""A target's labels, worked out by geometry from the known tasks' labels alone."""

from collections.abc import Sequence

from ttn_keras.cache import Output, Result
from ttn_keras.data.labels import LabelWriter, samples_with_only
from ttn_keras.data.records import POOL, Manifest
from ttn_keras.geometry.pose_graph import PoseGraph
from ttn_keras.progress import progress
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.relations import find_chain, follow_chain


def derive_labels(out: Output, records: Result, known: Sequence[str], task: str, side: int) -> None:
    """Stage: a `LabelSet` for `task`, which a chain of relations must reach from `known`."""
    chain = find_chain(known, task) or []
    manifest = Manifest.load(records.folder)
    pose_tasks = [name for name in chain[0].needs if all_tasks()[name].kind.images > 1]
    poses = PoseGraph(
        (sample.id, sample.partners[name], pose)
        for sample in (samples_with_only(records, pose_tasks) if pose_tasks else ())
        for name, pose in sample.labels.items()
    )
    samples = samples_with_only(records, known)
    with LabelWriter(out.folder, all_tasks()[task], side, manifest) as writer:
        for sample in progress(samples, f"Deriving {task}", len(manifest.positions(*POOL))):
            writer.add(follow_chain(chain, sample, poses))
