from types import SimpleNamespace

import numpy as np
import pytest

from schemas.tasks import TaskFacts
from tests.data.plain import opened, write
from ttn_keras.errors import InputError
from ttn_keras.report.evaluating import evaluate_model
from ttn_keras.tasks.registry import all_tasks

PHOTO = np.full((32, 32, 3), 90, np.uint8)
DEPTH = np.full((32, 32), 2000, np.uint16)
ONE_METRE_AWAY = SimpleNamespace(
    task=all_tasks()["depth_zbuffer"],
    facts=TaskFacts(),
    method="supervised",
    target_labels=1,
    data_id="",
    predict=lambda images: (np.ones((32, 32, 1), np.float32), None),
)


def test_every_frame_of_a_new_video_is_scored(tmp_path):
    for n in range(12):
        write(tmp_path, {f"rgb/{n}.png": PHOTO, f"depth/{n}.png": DEPTH})
    model, control = evaluate_model(ONE_METRE_AWAY, opened(tmp_path)).rows
    assert model.examples == control.target_labels == 12


def test_data_whose_only_label_is_damaged_gives_one_line(tmp_path):
    write(tmp_path, {f"rgb/{n}.png": PHOTO for n in range(12)} | {"depth/3.png": b"cut"})
    with pytest.raises(InputError, match=r"no depth_zbuffer label .* is usable; .*3\.png"):
        evaluate_model(ONE_METRE_AWAY, opened(tmp_path))
