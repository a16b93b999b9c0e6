"""Each kind of loop, stopped part of the way and run again."""

import itertools

import numpy as np
import pytest
from etils import epath
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from schemas.config import Schedule, TrunkSettings, TTNetSettings
from tests.stages import BANK
from ttn_keras.cache import Output, StageCache
from ttn_keras.data.examples import JointExamples, shuffled_batch
from ttn_keras.errors import InputError
from ttn_keras.methods.blends import blend_model
from ttn_keras.training.bank import fit_bank
from ttn_keras.training.fine_tuning import fit_model
from ttn_keras.training.loop import Loop
from ttn_keras.training.meta import train_ttnet
from ttn_keras.training.trunk import train_trunk


def fit(cache, done):
    start = cache.run(
        "start", blend_model, done.trunk, done.bank, done.inputs, "reshading", [1] * 3
    )
    arguments = start, done.inputs, done.known.labels, Schedule(steps=2), 0
    return cache.run("fit", fit_model, *arguments, origin="labels of yours")


def ttnet(cache, done):
    settings = TTNetSettings(epochs=1, steps_per_mode=1, width=16, snapshots=3)
    arguments = done.known, done.trunk, done.bank, done.gamma.tolist(), settings, 0
    return cache.run("ttnet", train_ttnet, *arguments)


STAGES = {
    "trunk": lambda cache, done: cache.run(
        "trunk", train_trunk, done.known, TrunkSettings(steps=9, embedding_layers=2), 0
    ),
    "bank": lambda cache, done: cache.run("bank", fit_bank, done.known, done.trunk, BANK, 0),
    "ttnet": ttnet,
    "fit": fit,
}


def contents(stage):
    """Arrays and rows by file, and the curves' points."""
    found = {}
    for file in sorted(stage.folder.glob("*.npz")):
        found |= {(file.name, name): x.tobytes() for name, x in np.load(file).items()}
    for pattern in "*.rows", "*/*.rows":
        found |= {file.name: file.read_bytes() for file in stage.folder.glob(pattern)}
    events = [
        *stage.folder.glob("tensorboard/events*"),
        *stage.folder.glob("tensorboard/*/events*"),
    ]
    points = (event for file in events for event in EventFileLoader(str(file)).Load())
    return found, sorted((point.step, str(point.summary)) for point in points)


@pytest.mark.parametrize("name", STAGES)
def test_a_stopped_stage_goes_on_to_the_same_result(trained, name, tmp_path, monkeypatch):
    monkeypatch.setenv("TTN_CHECKPOINT_SECONDS", "1e-9")
    saves, save = itertools.count(1), Loop._save
    whole = STAGES[name](StageCache(tmp_path / "whole"), trained)

    def stop_at_the_third(loop, step):
        save(loop, step)
        steps.append(step)
        if next(saves) == 3:
            raise KeyboardInterrupt

    steps = []
    monkeypatch.setattr(Loop, "_save", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        STAGES[name](StageCache(tmp_path / "stopped"), trained)
    assert contents(STAGES[name](StageCache(tmp_path / "stopped"), trained)) == contents(whole)
    assert steps[3] == steps[2] + 1


def test_batches_use_every_index_once_before_any_comes_again():
    drawn = np.concatenate([shuffled_batch(10, 4, seed=1, step=step) for step in range(5)])
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert list(drawn[:10]) != list(drawn[10:])


def test_a_joint_batch_has_each_photos_own_labels_where_there_are_any(trained):
    first, second = (trained.known.examples(name) for name in ("autoencoding", "reshading"))
    joint = JointExamples(first.inputs, [first.labels[1:], second.labels[::2]])
    batch = joint.batch(np.arange(8), np.random.default_rng(0))
    assert batch["present"].T.tolist() == [[0] + [1] * 7, [1, 0] * 4]
    # Autoencoding's label is the photo at half its size, mirrored if the photo is.
    halved = batch["images"][0]["image"].reshape(8, 16, 2, 16, 2, 3).mean(axis=(2, 4)) / 255
    assert np.abs(halved - batch["labels"][0])[1:].mean() < 0.02
    assert list(trained.known.groups()) == [("autoencoding", "reshading"), ("vanishing_point",)]


def test_a_newer_checkpoint_is_refused(tmp_path):
    np.savez(tmp_path / "loop.npz", place='{"format": 2}')
    with pytest.raises(InputError, match="upgrade ttn"):
        list(Loop(Output(*[epath.Path(tmp_path)] * 3), "", 1, []))
