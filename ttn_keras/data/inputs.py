"""Stored network inputs. They hold no label, so every method may read them."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from absl import logging
from etils import epath
from pydantic import BaseModel

from ttn_keras.cache import Output
from ttn_keras.data.rows import Rows, RowWriter, rows_left
from ttn_keras.stored import is_url, read_document, write_document
from ttn_keras.tasks.tensors import Tensor

Store = Callable[[np.ndarray], Mapping[str, Tensor]]

_BATCH_SIZE = 8
_BATCHES_AT_ONCE = 2  # so that no core waits while photos are read or rows written


class InputsInfo(BaseModel):
    format: int = 1
    arrays: list[str]
    mirrored: bool
    moments: list


def input_row(position: int, mirrored: bool) -> int:
    """How labels refer to an input, whether or not mirrored copies are stored."""
    return 2 * position + mirrored


def batched(photos: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    remaining = iter(photos)
    while batch := list(itertools.islice(remaining, _BATCH_SIZE)):
        yield np.stack(batch)


def _overlapped(store: Store, batches: Iterator[np.ndarray]) -> Iterator[Mapping[str, Tensor]]:
    with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
        coming = deque(pool.submit(store, b) for b in itertools.islice(batches, _BATCHES_AT_ONCE))
        while coming:
            coming.extend(pool.submit(store, batch) for batch in itertools.islice(batches, 1))
            yield coming.popleft().result()


def write_inputs(
    out: Output, photos: Iterable[np.ndarray], store: Store, mirrored: bool, moments: list
) -> None:
    """Writes what `store` makes of each batch. The rows on disk are their own checkpoint."""
    if mirrored:
        photos = (copy for photo in photos for copy in (photo, photo[:, ::-1]))
    batches = batched(photos)
    first = {name: np.asarray(rows) for name, rows in next(map(store, batches), {}).items()}
    left = min((rows_left(out.folder / name, rows) for name, rows in first.items()), default=0)
    # At least one batch is left to do, since a writer learns the rows' shape from it.
    done = max(0, left - 1) // _BATCH_SIZE
    if done:
        logging.info("Encoding: resuming at batch %d", done)
    rest = _overlapped(store, itertools.islice(batches, max(0, done - 1), None))
    if out.checkpoints and not is_url(out.folder):  # an object cannot be cut and extended
        out.checkpoints.mkdir(exist_ok=True)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(RowWriter(out.folder / name, done * _BATCH_SIZE, x[0].nbytes))
            for name, x in first.items()
        }
        for arrays in rest if done else itertools.chain([first], rest):
            for name, rows in arrays.items():
                writers[name].extend(np.asarray(rows))
    info = InputsInfo(arrays=list(writers), mirrored=mirrored, moments=moments)
    write_document(out.folder / "inputs.json", info)


class Inputs:
    def __init__(self, folder: epath.Path) -> None:
        info = read_document(folder / "inputs.json", InputsInfo)
        self.mirrored = info.mirrored
        self.moments = np.array(info.moments, np.float32)
        self._arrays = {name: Rows(folder / name) for name in info.arrays}

    def __len__(self) -> int:
        """The number of photos."""
        return len(self._arrays["image"]) // (1 + self.mirrored)

    def __getitem__(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        stored = rows if self.mirrored else rows // 2
        return {name: array[stored] for name, array in self._arrays.items()}
