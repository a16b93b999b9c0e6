"""Sizes of the networks in the `full` parameter space."""

from typing import Any

PAPER_NETWORK: dict[str, Any] = {
    "width": 64,
    "pixel_widths": [1024, 1024, 512, 256, 256, 128, 128, 64, 64, 32, 32, 16, 32, 16],
    "image_widths": [2048],
    "pair_widths": [2048, 2048],
}
SMALL_NETWORK: dict[str, Any] = {
    "width": 4,
    "blocks": [1, 1, 1, 1],
    "pixel_widths": [16, 16, 8, 8],
    "image_widths": [16],
    "pair_widths": [16, 16],
}
SMALL_TTNET: dict[str, Any] = {
    "branch_convolutions": 2,
    "branch_dense": 1,
    "common_convolutions": 2,
    "channels": 8,
}
