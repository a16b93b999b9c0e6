"""GO-MTL (Kumar and Daumé, 2012): tasks as sparse mixtures of a few latent basis tasks."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from ttn_keras.errors import InputError

_MAX_ROUNDS = 500
_TOLERANCE = 1e-6


def go_mtl(
    vectors: np.ndarray,
    bases: int = 8,
    sparsity: float = 0.05,
    ridge: float = 0.05,
    restarts: int = 8,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """L [dimensions, bases] and S [bases, tasks] for W = `vectors` [dimensions, tasks].

    They minimise ‖W - L S‖² + sparsity ‖S‖₁ + ridge ‖L‖², with W in units of its columns' typical
    length. The original fits each task's data; here, as in TTNet, its vector stands in for that.
    The bases are in order of weight, and any that are not needed are zero.
    """
    vectors = np.asarray(vectors, np.float64)
    if bases < 1 or vectors.ndim != 2 or not vectors.any() or not np.isfinite(vectors).all():
        raise InputError(
            "GO-MTL needs at least one basis, and finite vectors that are not all zero"
        )
    unit = np.sqrt(np.square(vectors).sum(axis=0).mean())
    scaled, count = vectors / unit, min(bases, *vectors.shape)

    def objective(fit: tuple[np.ndarray, np.ndarray]) -> float:
        basis, mixtures = fit
        error = np.square(scaled - basis @ mixtures).sum()
        return error + sparsity * np.abs(mixtures).sum() + ridge * np.square(basis).sum()

    # Singular vectors, the original's start, mix the groups and can leave it in a poor minimum.
    starts = [np.linalg.svd(scaled, full_matrices=False)[0][:, :count]]
    random = np.random.RandomState(seed)
    starts += [kmeans_plusplus(scaled.T, count, random_state=random)[0].T for _ in range(restarts)]
    fits = (_alternate(scaled, start, sparsity, ridge) for start in starts)
    basis, mixtures = min(fits, key=objective)

    order, spare = np.argsort(-np.abs(mixtures).sum(axis=1), kind="stable"), (0, bases - count)
    return np.pad(unit * basis[:, order], ((0, 0), spare)), np.pad(mixtures[order], (spare, (0, 0)))


def shared_bases(mixtures: np.ndarray, one: int, other: int, tolerance: float = 0.5) -> int:
    """How many bases two tasks (columns of S) use with similar weights.

    TTNet does not define similar. Here they differ by at most `tolerance` of the larger.
    """
    first, second = mixtures[:, one], mixtures[:, other]
    larger = np.maximum(np.abs(first), np.abs(second))
    return int(np.sum((first * second > 0) & (np.abs(first - second) <= tolerance * larger)))


def _alternate(
    vectors: np.ndarray, basis: np.ndarray, sparsity: float, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """In turn, a sweep of the lasso's coordinate descent on S, and ridge regression for L."""
    mixtures = np.zeros((basis.shape[1], vectors.shape[1]))
    for _ in range(_MAX_ROUNDS):
        previous, gram, pulls = mixtures.copy(), basis.T @ basis, basis.T @ vectors
        for row, length in enumerate(gram.diagonal()):
            pull = pulls[row] - gram[row] @ mixtures + length * mixtures[row]
            shrunk = np.sign(pull) * np.maximum(np.abs(pull) - sparsity / 2, 0)
            mixtures[row] = shrunk / length if length > 0 else 0
        penalised = mixtures @ mixtures.T + ridge * np.eye(len(mixtures))
        basis = np.linalg.solve(penalised, mixtures @ vectors.T).T
        if np.abs(mixtures - previous).max() < _TOLERANCE:
            break
    return basis, mixtures
