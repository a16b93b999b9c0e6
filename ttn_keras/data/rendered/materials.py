"""What surfaces are made of, in the colours that real rooms have."""

import colorsys
from random import Random
from typing import NamedTuple

from ttn_keras.data.rendered import textures

Colour = tuple[float, float, float]

_WOODS = (
    (0.76, 0.6, 0.4),
    (0.66, 0.45, 0.25),
    (0.52, 0.3, 0.16),
    (0.42, 0.2, 0.12),
    (0.24, 0.15, 0.11),
)
_BLACK: Colour = (0, 0, 0)
_WHITE: Colour = (1, 1, 1)


class Material(NamedTuple):
    """A texture that blends two display colours."""

    low: Colour  # where the texture is 0
    high: Colour  # where it is 1
    texture: int = 0
    tile: float = 1.0  # metres between repeats; 0 fits the texture once to each face
    gloss: float = 0.0
    glow: float = 0.0


def _scaled(colour: Colour, factor: float) -> Colour:
    return (min(colour[0] * factor, 1), min(colour[1] * factor, 1), min(colour[2] * factor, 1))


class Palette:
    """Draws materials for one room, whose furniture tends to match."""

    def __init__(self, rng: Random, atlas: textures.Atlas) -> None:
        self._rng = rng
        self._atlas = atlas
        self.wall = self._wall()
        self.trim = self.white() if rng.random() < 0.75 else self.wood()
        self.joinery = self._any_joinery()
        self.upholstery = self.fabric()
        self.worktop = self.stone()

    def _hsv(
        self, hue: float, saturation: tuple[float, float], value: tuple[float, float]
    ) -> Colour:
        return colorsys.hsv_to_rgb(
            hue % 1, self._rng.uniform(*saturation), self._rng.uniform(*value)
        )

    def _neutral(self, darkest: float, lightest: float) -> Colour:
        """Greys, creams and browns."""
        return self._hsv(self._rng.gauss(0.095, 0.02), (0, 0.35), (darkest, lightest))

    def _muted(self) -> Colour:
        if self._rng.random() < 0.55:
            return self._neutral(0.12, 0.95)
        return self._hsv(self._hue(), (0.15, 0.7), (0.2, 0.8))

    def _hue(self) -> float:
        return self._rng.gauss(self._rng.choice((0, 0, 0.07, 0.13, 0.3, 0.58, 0.62)), 0.04)

    def _any_colour(self) -> Colour:
        draw = self._rng.random()
        if draw < 0.4:
            return self._hsv(self._hue(), (0.35, 0.85), (0.35, 0.9))
        return self._neutral(0.75, 0.95) if draw < 0.68 else self._neutral(0.08, 0.6)

    def _toned(
        self,
        colour: Colour,
        pattern: textures.Pattern,
        contrast: float,
        tile: float,
        gloss: float = 0,
    ) -> Material:
        low, high = _scaled(colour, 1 - contrast), _scaled(colour, 1 + contrast)
        return Material(low, high, self._atlas.pattern(self._rng, pattern), tile, gloss)

    def white(self, gloss: float = 0.25) -> Material:
        colour = self._hsv(0.11, (0, 0.1), (0.84, 0.94))
        return self._toned(colour, textures.mottle, 0.02, 1.5, gloss)

    def black(self, gloss: float = 0.3) -> Material:
        return self._toned(self._neutral(0.08, 0.2), textures.mottle, 0.1, 1, gloss)

    def metal(self) -> Material:
        return self._toned(self._hsv(0.1, (0, 0.12), (0.45, 0.7)), textures.grain, 0.1, 1, 0.9)

    def plastic(self) -> Material:
        return self._toned(self._any_colour(), textures.mottle, 0.05, 0.5, 0.4)

    def appliance(self) -> Material:
        return self._rng.choice((self.white, self.metal, self.black))()

    def wood(self) -> Material:
        colour = _scaled(self._rng.choice(_WOODS), self._rng.uniform(0.8, 1.15))
        return self._toned(colour, textures.grain, 0.22, 0.8, self._rng.uniform(0.1, 0.5))

    def _any_joinery(self) -> Material:
        return self._rng.choices((self.wood, self.white, self.black), (6, 3, 1))[0]()

    def furniture(self) -> Material:
        return self.joinery if self._rng.random() < 0.55 else self._any_joinery()

    def stone(self) -> Material:
        contrast = self._rng.uniform(0.05, 0.6)
        return self._toned(self._neutral(0.15, 0.9), textures.speckle, contrast, 0.9, 0.6)

    def tiling(self, tile: float) -> Material:
        colour = self._neutral(0.45, 0.85) if self._rng.random() < 0.85 else self._muted()
        return self._toned(colour, textures.tiles, self._rng.uniform(0.15, 0.4), tile, 0.45)

    def foliage(self) -> Material:
        return self._toned(self._hsv(0.28, (0.4, 0.7), (0.2, 0.5)), textures.mottle, 0.4, 0.3, 0.2)

    def fabric(self) -> Material:
        rng = self._rng
        if rng.random() < 0.62:
            pattern = rng.choice((textures.mottle, textures.speckle))
            return self._toned(self._muted(), pattern, rng.uniform(0.05, 0.2), 0.6)
        if rng.random() < 0.25:
            return self.picture()._replace(tile=rng.uniform(0.3, 1), gloss=0)
        pattern = rng.choice((textures.stripes, textures.plaid, textures.floral, textures.floral))
        texture = self._atlas.pattern(rng, pattern)
        return Material(self._muted(), self._muted(), texture, rng.uniform(0.3, 0.9))

    def linen(self) -> Material:
        return self.white(gloss=0) if self._rng.random() < 0.35 else self.fabric()

    def rug(self) -> Material:
        if self._rng.random() < 0.5:
            return self.fabric()
        texture = self._atlas.pattern(self._rng, textures.ornament)
        return Material(self._muted(), self._muted(), texture, tile=0)

    def picture(self) -> Material:
        return Material(_BLACK, _WHITE, self._atlas.picture(self._rng), tile=0, gloss=0.3)

    def paper(self) -> Material:
        texture = self._atlas.pattern(self._rng, textures.lettering)
        return Material(self._neutral(0.88, 0.96), self._neutral(0.4, 0.8), texture, tile=0)

    def packaging(self) -> Material:
        if self._rng.random() < 0.3:
            return self.picture()
        texture = self._atlas.pattern(self._rng, textures.lettering)
        return Material(self._any_colour(), self._any_colour(), texture, tile=0, gloss=0.2)

    def cardboard(self) -> Material:
        return self._toned(self._hsv(0.09, (0.35, 0.5), (0.55, 0.75)), textures.mottle, 0.1, 1)

    def lit(self, glow: float) -> Material:
        return self.white(gloss=0)._replace(glow=glow)

    def blind(self, glow: float) -> Material:
        colour, contrast = self._neutral(0.7, 0.85), self._rng.uniform(0.1, 0.3)
        return self._toned(colour, textures.slats, contrast, 0.8)._replace(glow=glow)

    def outdoors(self, glow: float) -> Material:
        return self.picture()._replace(low=(0.4, 0.45, 0.5), glow=glow)

    def _wall(self) -> Material:
        rng = self._rng
        draw = rng.random()
        if draw < 0.04:
            return self._toned(self._muted(), textures.bricks, 0.4, 1.2)
        if draw < 0.1:
            pattern = rng.choice((textures.stripes, textures.floral))
            return self._toned(self._neutral(0.6, 0.9), pattern, 0.1, 0.7)
        if draw < 0.35:
            colour = self._hsv(self._hue(), (0.08, 0.45), (0.5, 0.88))
        else:
            colour = self._neutral(0.72, 0.93)
        return self._toned(colour, textures.mottle, 0.025, 2.5, rng.uniform(0, 0.15))

    def floor(self, wet: bool) -> Material:
        rng = self._rng
        draw = rng.random()
        if draw < (0.7 if wet else 0.12):
            return self.tiling(rng.uniform(0.8, 1.8))
        if wet or draw < 0.6:
            colour = _scaled(rng.choice(_WOODS), 0.9)
            return self._toned(
                colour, textures.planks, 0.45, rng.uniform(1.1, 2), rng.uniform(0.2, 0.7)
            )
        colour = self._neutral(0.3, 0.75) if rng.random() < 0.8 else self._muted()
        return self._toned(colour, textures.speckle, rng.uniform(0.08, 0.25), 1.2)
