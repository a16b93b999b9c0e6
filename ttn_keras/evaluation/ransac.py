"""The TTNet paper's RANSAC baseline. It learns nothing, so it runs on the test pairs directly."""

import numpy as np

from ttn_keras.cache import Output, Result
from ttn_keras.data.labels import camera_of, image_positions
from ttn_keras.data.records import Manifest, read_samples
from ttn_keras.data.rows import Rows, RowWriter
from ttn_keras.geometry.two_views import MOST_FEATURES, find_features, pose_by_ransac
from ttn_keras.progress import progress
from ttn_keras.tasks.pose import FixatedPose
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Task

RANSAC = "ransac"


def has_ransac_baseline(task: Task) -> bool:
    return isinstance(task, FixatedPose) and task.images == 2


def estimate_poses(out: Output, records: Result, task: str) -> None:
    """Stage: a row of "poses" for each test record. One that finds no pose says no motion."""
    positions, pairs = Manifest.load(records.folder).positions("test"), []
    scratch = out.folder / "scratch"
    with RowWriter(scratch / "features") as writer:
        for sample in progress(read_samples(records.folder, "test"), "SIFT", len(positions)):
            found = find_features(sample.image, camera_of(sample))
            padding = (0, MOST_FEATURES - len(found)), (0, 0)
            writer.extend([np.pad(found, padding, constant_values=np.nan)])
            pairs.append(
                (image_positions(task_named(task), sample, positions), camera_of(sample).fx)
            )
    features = Rows(scratch / "features")
    with RowWriter(out.folder / "poses") as poses:
        for pair, focal in pairs:
            views = [rows[~np.isnan(rows[:, 0])] for rows in features[np.array(pair, int)]]
            pose = pose_by_ransac(views[0], views[1], focal) if views else None
            poses.extend([np.zeros(6, np.float32) if pose is None else pose])
    scratch.rmtree()
