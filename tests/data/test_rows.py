import numpy as np
import pytest
from etils import epath

from ttn_keras.data.rows import Rows, RowWriter


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.uint8, bool])
@pytest.mark.parametrize("shape", [(), (3,), (4, 5, 2)])
def test_rows_index_like_the_array_they_came_from(tmp_path, dtype, shape):
    rng, path = np.random.default_rng(0), epath.Path(tmp_path) / "new" / "values"
    # A mirrored view is not contiguous, and must still be stored in reading order.
    array = np.flip(rng.integers(3, size=(7, *shape)).astype(dtype))
    with RowWriter(path) as writer:
        writer.extend(array[:2])
        writer.extend(array[2:])
    rows = Rows(path)
    assert len(rows) == 7
    for indices in rng.integers(7, size=9), rng.integers(7, size=(2, 3)), np.zeros(0, int):
        np.testing.assert_array_equal(rows[indices], array[indices], strict=True)


def test_no_rows_is_an_empty_array(tmp_path):
    with RowWriter(epath.Path(tmp_path) / "values"):
        pass
    assert len(Rows(epath.Path(tmp_path) / "values")) == 0
