"""Differentiable lengths and rotations, for losses and served models."""

from ttn_keras.tasks.tensors import Tensor, ops


def length(vectors: Tensor) -> Tensor:
    """The length along the last axis, rounded off near zero so that it has a gradient there."""
    return ops.sqrt(ops.sum(ops.square(vectors), axis=-1) + 1e-4)


def rotations(angles: Tensor) -> Tensor:
    """[batch, 3] Euler angles (a, b, c) as the matrices Rz(c) Ry(b) Rx(a)."""
    sa, sb, sc = ops.unstack(ops.sin(angles), 3, axis=-1)
    ca, cb, cc = ops.unstack(ops.cos(angles), 3, axis=-1)
    rows = (
        (cc * cb, cc * sb * sa - sc * ca, cc * sb * ca + sc * sa),
        (sc * cb, sc * sb * sa + cc * ca, sc * sb * ca - cc * sa),
        (-sb, cb * sa, cb * ca),
    )
    return ops.stack([ops.stack(row, axis=-1) for row in rows], axis=-2)


def rotation_distance(first: Tensor, second: Tensor) -> Tensor:
    """Close to the angle between two batches of matrices, in radians, and free of wrap-around."""
    return length(ops.reshape(first - second, (-1, 9)) / 2**0.5)
