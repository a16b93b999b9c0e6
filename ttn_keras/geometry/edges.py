"""Texture edges: how sharply an image's brightness changes at each pixel."""

import numpy as np

from ttn_keras.geometry.gaussian import gaussian

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Taskonomy smooths by about 3 pixels at 512. Below one pixel a Gaussian is too coarsely sampled.
_SIGMA_PER_WIDTH = 3 / 512
_SMALLEST_SIGMA = 1.0
# A step from black to white. Taskonomy's loss clips at 0.08, which a step of half that reaches.
_FULL_STEP_STRENGTH = 0.16


def brightness(rgb: np.ndarray) -> np.ndarray:
    return rgb.astype(np.float32) @ _LUMA / 255


def texture_edges(rgb: np.ndarray) -> np.ndarray:
    """Edge strength of a uint8 [H, W, 3] image: float32 [H, W], in stored value / 65535.

    A brightness step has the same strength at any resolution.
    """
    sigma = max(_SMALLEST_SIGMA, _SIGMA_PER_WIDTH * rgb.shape[1])
    grey = brightness(rgb)
    slope = np.sqrt(gaussian(grey, sigma, (1, 0)) ** 2 + gaussian(grey, sigma, (0, 1)) ** 2)
    slope_of_full_step = 1 / (sigma * np.sqrt(2 * np.pi))
    return (slope * (_FULL_STEP_STRENGTH / slope_of_full_step)).astype(np.float32)
