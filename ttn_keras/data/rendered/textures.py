"""Tiling patterns, pictures and photo crops, kept together in one atlas."""

import functools
from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from PIL import Image
from scipy import ndimage

SIZE = 128
_LEVELS = 6
_VARIANTS = 5
_PHOTO_CROPS = 16
_ROWS, _COLUMNS = np.mgrid[:SIZE, :SIZE]

Pattern = Callable[[np.random.Generator], np.ndarray]


def _noise(rng: np.random.Generator, sigma: float | tuple[float, float]) -> np.ndarray:
    """Smooth noise of unit deviation that tiles."""
    spectrum = ndimage.fourier_gaussian(np.fft.fft2(rng.normal(size=(SIZE, SIZE))), sigma)
    noise = np.fft.ifft2(spectrum).real
    return (noise - noise.mean()) / noise.std()


def mottle(rng: np.random.Generator) -> np.ndarray:
    return 0.5 + 0.13 * _noise(rng, 14) + 0.08 * _noise(rng, 4) + 0.08 * _noise(rng, 0.7)


def speckle(rng: np.random.Generator) -> np.ndarray:
    return 0.5 + 0.22 * _noise(rng, rng.uniform(0.5, 1.2)) + 0.08 * _noise(rng, 6)


def grain(rng: np.random.Generator) -> np.ndarray:
    return 0.5 + 0.15 * _noise(rng, (20, 0.7)) + 0.15 * _noise(rng, (25, 4))


def _blocks(rng: np.random.Generator, height: int, width: int, staggered: bool) -> np.ndarray:
    """Blocks of slightly different tones, with dark joints."""
    row = _ROWS // height
    columns = (_COLUMNS + staggered * rng.integers(SIZE, size=SIZE)[row]) % SIZE
    tone = rng.normal(0.68, rng.uniform(0.04, 0.15), (SIZE, SIZE))[row, columns // width]
    return np.where((_ROWS % height == 0) | (columns % width == 0), 0.35 * tone, tone)


def planks(rng: np.random.Generator) -> np.ndarray:
    return _blocks(rng, 8, SIZE, staggered=True) + 0.08 * _noise(rng, (0.6, 9))


def tiles(rng: np.random.Generator) -> np.ndarray:
    return _blocks(rng, 32, 32, staggered=False) + 0.05 * _noise(rng, 3)


def bricks(rng: np.random.Generator) -> np.ndarray:
    return _blocks(rng, 8, 32, staggered=True) + 0.07 * _noise(rng, 1)


def stripes(rng: np.random.Generator) -> np.ndarray:
    return np.tile(rng.random(8), 2)[_COLUMNS // 8]


def slats(rng: np.random.Generator) -> np.ndarray:
    return _ROWS % 8 / 7 if rng.random() < 0.8 else _COLUMNS % 16 / 15


def plaid(rng: np.random.Generator) -> np.ndarray:
    bands = stripes(rng)
    return (bands + bands.T) / 2


def floral(rng: np.random.Generator) -> np.ndarray:
    return 0.3 + 0.8 * _noise(rng, rng.uniform(1.5, 4))


def ornament(rng: np.random.Generator) -> np.ndarray:
    """A rug: mirrored motifs inside borders."""
    row, column = np.minimum(_ROWS, _ROWS[::-1]), np.minimum(_COLUMNS, _COLUMNS[:, ::-1])
    border = np.minimum(np.minimum(row, column) // 4, 5)
    return rng.random(6)[border] + 0.3 * np.sign(_noise(rng, 1.2))[row, column]


def lettering(rng: np.random.Generator) -> np.ndarray:
    """A label or a page: lines of marks, and a block of colour."""
    inside = (np.abs(_COLUMNS - 64) < 48) & (np.abs(_ROWS - 64) < rng.integers(25, 55))
    marks = inside & (_ROWS // rng.integers(4, 12) % 2 == 0) & (_noise(rng, (4, 1.5)) > -0.3)
    return 1.0 * (marks | (np.abs(_ROWS - rng.integers(SIZE)) < rng.integers(4, 22)))


def artwork(rng: np.random.Generator) -> np.ndarray:
    """Patches of related colours, with detail at every scale."""
    field = _noise(rng, 16) + 0.4 * _noise(rng, 5) + 0.15 * _noise(rng, 1.5)
    warm_or_cool = rng.normal(0.3, 1, (6, 1)) * (0.12, 0.02, -0.12)
    colours = rng.uniform(0.1, 0.9, (6, 1)) + warm_or_cool + rng.normal(0, 0.04, (6, 3))
    patches = colours[np.digitize(field, [-1.2, -0.6, 0, 0.6, 1.2])]
    return patches + 0.07 * _noise(rng, 2)[..., None]


_PATTERNS: tuple[Pattern, ...] = (
    *(mottle, speckle, grain, planks, tiles, bricks),
    *(slats, stripes, plaid, floral, ornament, lettering, artwork),
)


def _blur_levels(image: Image.Image) -> np.ndarray:
    """Ever blurrier copies at full size, so that one lookup gives a filtered texel."""
    levels = [
        image.reduce(2**level).resize(image.size, Image.Resampling.BILINEAR)
        for level in range(_LEVELS)
    ]
    return np.stack([np.asarray(level.convert("RGBA")) for level in levels])


@functools.cache
def _pattern_levels() -> np.ndarray:
    rng = np.random.default_rng(0)
    images = [pattern(rng) for pattern in _PATTERNS for _ in range(_VARIANTS)]
    quantised = [(255 * image.clip(0, 1)).astype(np.uint8) for image in images]
    return np.stack([_blur_levels(Image.fromarray(image)) for image in quantised])


def _crop(photo: np.ndarray, rng: Random) -> Image.Image:
    height, width = photo.shape[:2]
    side = rng.uniform(0.2, 0.9) * min(height, width)
    left, top = rng.uniform(0, width - side), rng.uniform(0, height - side)
    return Image.fromarray(photo).resize((SIZE, SIZE), box=(left, top, left + side, top + side))


class Atlas:
    """Every texture of one building. A texture is named by its index."""

    def __init__(self, rng: Random, photos: Sequence[np.ndarray]) -> None:
        levels = _pattern_levels()
        self.has_photos = len(photos) > 0
        if self.has_photos:
            crops = [_blur_levels(_crop(rng.choice(photos), rng)) for _ in range(_PHOTO_CROPS)]
            levels = np.concatenate([levels, np.stack(crops)])
        self._texels = levels.reshape(-1, 4)
        self.means = levels[:, -1, 16::32, 16::32, :3].mean(axis=(1, 2), dtype=np.float32) / 255

    def pattern(self, rng: Random, pattern: Pattern) -> int:
        return _PATTERNS.index(pattern) * _VARIANTS + rng.randrange(_VARIANTS)

    def picture(self, rng: Random) -> int:
        """A crop of a photo, or an abstract picture when there are no photos."""
        if self.has_photos:
            return len(_PATTERNS) * _VARIANTS + rng.randrange(_PHOTO_CROPS)
        return self.pattern(rng, artwork)

    def sample(self, texture: np.ndarray, uv: np.ndarray, footprint: np.ndarray) -> np.ndarray:
        """Colours [3, N] in 0..1 at `uv` [2, N]; that and a pixel's `footprint` are in tiles."""
        level = np.log2(footprint * (1.3 * SIZE)).clip(0, _LEVELS - 1).astype(np.int32)
        column, row = np.floor(uv * SIZE).astype(np.int32) & (SIZE - 1)
        index = ((texture * _LEVELS + level) * SIZE + row) * SIZE + column
        return self._texels.take(index, axis=0).T[:3].astype(np.float32, order="C") / 255
