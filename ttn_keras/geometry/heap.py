"""Spares a loop over arrays of about an image's size from paying for fresh memory at each turn."""

import numpy as np

_BLOCK_BYTES = 16_000_000


def keep_freed_memory() -> None:
    """Lets the process reuse the memory of arrays up to this size, and keep twice as much spare.

    glibc hands freed memory back to the system beyond twice the largest block yet freed (see
    M_MMAP_THRESHOLD in mallopt(3)), and faulting it in again costs more than the arithmetic.
    """
    np.empty(_BLOCK_BYTES, np.uint8)
