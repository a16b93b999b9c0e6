import os

import numpy as np
import pytest
from etils import epath

from ttn_keras.cache import Output
from ttn_keras.data.inputs import Inputs, write_inputs

PHOTOS = np.random.default_rng(0).integers(256, size=(18, 4, 4, 3), dtype=np.uint8)


# Mirrored, there are 36 rows of 48 bytes, in four batches of 8 and one of 4.
@pytest.mark.parametrize(
    ("bytes_left", "batches"), [(0, 5), (8 * 48, 5), (9 * 48, 5), (17 * 48 + 5, 4), (36 * 48, 2)]
)
def test_writing_goes_on_after_the_batches_that_are_whole(tmp_path, bytes_left, batches):
    folder, seen = epath.Path(tmp_path), []

    def store(batch):
        seen.append(batch)
        return {"image": batch, "features": batch.mean((1, 2))}

    write_inputs(Output(folder, folder), PHOTOS, store, mirrored=True, moments=[])
    os.truncate(tmp_path / "image.rows", bytes_left)
    seen.clear()
    write_inputs(Output(folder, folder), PHOTOS, store, mirrored=True, moments=[])

    assert len(seen) == batches
    wanted = np.stack([PHOTOS, PHOTOS[:, :, ::-1]], axis=1).reshape(36, 4, 4, 3)
    assert len(Inputs(folder)) == 18
    np.testing.assert_equal(Inputs(folder)[np.arange(36)], store(wanted))
    assert (tmp_path / "features.rows").stat().st_size == 36 * 3 * 8


def test_rows_that_were_rounded_differently_are_not_kept(tmp_path):
    folder = epath.Path(tmp_path)
    for error in 1e-3, 0:

        def store(batch, error=error):
            return {"image": batch, "features": batch.mean((1, 2)) + error}

        write_inputs(Output(folder, folder), PHOTOS, store, mirrored=False, moments=[])
    np.testing.assert_equal(Inputs(folder)[2 * np.arange(18)], store(PHOTOS))
