"""Places in a room at which parts and lights are put together."""

import enum
import math
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from ttn_keras.data.rendered import shapes
from ttn_keras.data.rendered.materials import Colour, Material, Palette

Vector = tuple[float, float, float]


class Label(enum.IntEnum):
    """Taskonomy's stored semantic ids."""

    BACKGROUND = 1
    BOTTLE = 2
    CHAIR = 3
    COUCH = 4
    POTTED_PLANT = 5
    BED = 6
    DINING_TABLE = 7
    TOILET = 8
    TV = 9
    MICROWAVE = 10
    OVEN = 11
    TOASTER = 12
    SINK = 13
    REFRIGERATOR = 14
    BOOK = 15
    CLOCK = 16
    VASE = 17


class Part(NamedTuple):
    shape: shapes.Shape
    material: Material
    base: Vector
    size: Vector
    angles: Vector  # about x, then y, then z, through the base
    label: Label
    thing: int  # the object that it belongs to, or 0


class Light(NamedTuple):
    location: Vector
    power: Colour
    radius: float  # sets how soft its shadows are; nothing this near it casts one


@dataclass
class Contents:
    """Everything in a room so far."""

    parts: list[Part] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)
    things: int = 0


class Site(NamedTuple):
    """A frame in metres with z up. A thing built here is centred on it, and its front faces +y."""

    contents: Contents
    rng: Random
    palette: Palette
    mess: float  # how cluttered the room is, about 1
    origin: Vector = (0, 0, 0)
    heading: float = 0.0
    label: Label = Label.BACKGROUND
    thing: int = 0

    def locate(self, at: Vector) -> Vector:
        """The room's coordinates of a point in this frame."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        x, y, z = self.origin
        return (x + cos * at[0] - sin * at[1], y + sin * at[0] + cos * at[1], z + at[2])

    def moved(self, x: float = 0, y: float = 0, z: float = 0, turn: float = 0) -> "Site":
        """A frame inside this one, for another thing: it does not inherit the label."""
        origin = self.locate((x, y, z))
        return Site(self.contents, self.rng, self.palette, self.mess, origin, self.heading + turn)

    def labelled(self, label: Label) -> "Site":
        """The same frame, for the parts of one new object."""
        self.contents.things += 1
        return self._replace(label=label, thing=self.contents.things)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def add(
        self,
        shape: shapes.Shape,
        material: Material,
        at: Vector,
        size: Vector,
        turn: float = 0,
        lean: float = 0,
        roll: float = 0,
    ) -> None:
        """Stands a shape with the middle of its base `at`. A positive `lean` tips it backwards."""
        angles = (lean, roll, self.heading + turn)
        part = Part(shape, material, self.locate(at), size, angles, self.label, self.thing)
        self.contents.parts.append(part)

    def box(
        self, material: Material, at: Vector, size: Vector, turn: float = 0, lean: float = 0
    ) -> None:
        self.add(shapes.BOX, material, at, size, turn, lean)

    def legs(self, material: Material, size: Vector, thickness: float) -> None:
        """Four legs in the corners of a block of this size."""
        shape = self.rng.choice((shapes.BOX, shapes.ROD))
        x, y = (size[0] - thickness) / 2, (size[1] - thickness) / 2
        for at in ((x, y, 0), (-x, y, 0), (x, -y, 0), (-x, -y, 0)):
            self.add(shape, material, at, (thickness, thickness, size[2]))

    def light(self, at: Vector, power: float, warmth: float, radius: float) -> None:
        """Adds a light. Its `warmth` is about 0.3 for a filament and below 0 for the sky."""
        colour = (power * (1 + warmth), power, power * (1 - warmth))
        self.contents.lights.append(Light(self.locate(at), colour, radius))


def spread(length: float, count: int) -> list[float]:
    """The centres of `count` equal cells of a length that is centred on 0."""
    return [length * ((index + 0.5) / count - 0.5) for index in range(count)]
