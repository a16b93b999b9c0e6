"""A quadratic model of each image's loss, as a function of θ, near where bank members end up."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ttn_keras.data.examples import Examples
from ttn_keras.training.workbench import Workbench

_STIFF_DIRECTIONS = 16
_PROBED_IMAGES = 32
PROBE_PASSES = (_STIFF_DIRECTIONS + 6) * _PROBED_IMAGES


class QuadraticModel:
    """Each image has its own gradient, and all share one curvature. Both are measured.

    Curvature is measured by secants, so that losses with corners have one too. It is probed along
    the directions in which the images' gradients differ most, which are the stiff ones.

    Args:
        pool: The examples to model.
        start: Where members start.
        pilots: A few members that were trained on the network. They set the centre and the scale.
    """

    def __init__(
        self,
        bench: Workbench,
        examples: Examples,
        pool: np.ndarray,
        start: np.ndarray,
        pilots: np.ndarray,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        task, centre = examples.labels.task, pilots.mean(axis=0)
        used = np.flatnonzero(bench.network.layout.mask(task))

        def batches(indices: np.ndarray) -> list:
            padded = np.resize(indices, (-(-len(indices) // batch_size), batch_size))
            return [examples.batch(some, rng) for some in padded]

        def each_gradient(batch: dict, move: np.ndarray | float = 0.0) -> np.ndarray:
            thetas = np.tile(centre, (batch_size, 1))
            thetas[:, used] += move
            return batch_size * bench.steer(task.name, batch, thetas)[1][:, used]

        self._centre = centre[used]
        chunks = np.array_split(pool, range(batch_size, len(pool), batch_size))
        self._each = np.concatenate([each_gradient(*batches(some)) for some in chunks])[: len(pool)]

        probed = batches(rng.choice(pool, _PROBED_IMAGES))

        def mean_gradient(move: np.ndarray | float) -> np.ndarray:
            return np.mean([each_gradient(batch, move) for batch in probed], axis=(0, 1))

        strays = pilots[:, used] - self._centre
        stiff = randomized_svd(self._each, _STIFF_DIRECTIONS, random_state=0)[2]
        reach = np.sqrt(np.mean((strays @ stiff.T) ** 2, axis=0) * len(pilots) / (len(pilots) - 1))
        moves = np.vstack([start[used] - self._centre, stiff * (reach + reach.mean())[:, None]])
        at_centre = mean_gradient(0.0)
        changes = np.array([mean_gradient(move) for move in moves]) - at_centre
        self._root = _nystroem_root(moves, changes)

        # What the stiff directions leave unexplained is spread over the values, by their gradients.
        scale = np.sqrt(np.mean(self._each**2, axis=0))
        changes = np.array([mean_gradient(stray) for stray in strays]) - at_centre
        left = np.sum(strays * changes) - np.sum((strays @ self._root) ** 2)
        self._diagonal = scale * max(left, 0) / max(np.sum(scale * strays**2), 1e-30)

    def gradients(self, thetas: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Each member's mean gradient over its row of the pool's `indices`."""
        members, size = indices.shape
        shares = (
            np.full(indices.size, 1 / size, np.float32),
            indices.ravel(),
            size * np.arange(members + 1),
        )
        moves = thetas - self._centre
        own = sparse.csr_matrix(shares, (members, len(self._each))) @ self._each
        return own + moves @ self._root @ self._root.T + moves * self._diagonal


def _nystroem_root(moves: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """R, such that the curvature R Rᵀ turns each move into about its change of gradient."""
    sizes = np.sqrt(np.abs(np.sum(moves * changes, axis=1, keepdims=True))) + 1e-15
    moves, changes = moves / sizes, changes / sizes
    values, vectors = np.linalg.eigh((moves @ changes.T + changes @ moves.T) / 2)
    trusted = values > 0.2  # the diagonal is 1, and smaller values are mostly the secants' noise
    return (changes.T @ vectors[:, trusted] / np.sqrt(values[trusted])).astype(np.float32)
