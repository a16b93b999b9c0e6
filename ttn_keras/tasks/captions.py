"""Pictures of labels that are a few numbers."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw


def captioned(image: np.ndarray, lines: Iterable[str]) -> np.ndarray:
    canvas = Image.fromarray(image // 3)
    size = max(8, canvas.width // 12)
    ImageDraw.Draw(canvas).text((2, 0), "\n".join(lines), "white", font_size=size, spacing=0)
    return np.asarray(canvas)
