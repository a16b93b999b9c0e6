"""The layers of a task network, and their places in θ."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from schemas.full import DOUBLINGS
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.tasks.task import Kind, Task

ENCODER = "encoder"
_EXPANSION = 4
_HALVING_STAGES = 2  # ResNet's last two stages keep their resolution


class Convolution(NamedTuple):
    """θ holds its kernel, then its norm's scale and shift, or for a head its bias.

    A dense layer is one of kernel 1 on a map of side 1.
    """

    inputs: int
    outputs: int
    kernel: int
    side: int  # of its output
    stride: int = 1
    transposed: bool = False
    is_head: bool = False

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        ends = (self.outputs, self.inputs) if self.transposed else (self.inputs, self.outputs)
        return [(self.kernel, self.kernel, *ends), *[(self.outputs,)] * (2 - self.is_head)]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def operations(self) -> int:
        places = (self.side // self.stride if self.transposed else self.side) ** 2
        return 2 * places * math.prod(self.shapes[0])

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        """He's initialisation. A head starts at zero, which is every task's fair first guess."""
        if self.is_head:
            return np.zeros(self.size, np.float32)
        kernel = rng.standard_normal(math.prod(self.shapes[0]), np.float32)
        kernel *= math.sqrt(2 / (self.kernel**2 * self.inputs))
        return np.concatenate([kernel, np.repeat(np.array([1, 0], np.float32), self.outputs)])


class Bottleneck(NamedTuple):
    main: tuple[Convolution, Convolution, Convolution]
    shortcut: Convolution | None

    @property
    def layers(self) -> list[Convolution]:
        return [*self.main, *([self.shortcut] if self.shortcut else [])]


class FullLayout:
    """A task's θ is three parts end to end: the encoder, a decoder, and its kind's head.

    Tasks that have a part of the same name have the same layers there, so their values align.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        self._shape = shape = spec.settings.full
        self.stem = Convolution(3, shape.width, 7, spec.settings.image_size // 2, stride=2)
        self.blocks = self._blocks()
        last = self.blocks[-1].main[-1]
        self.code = Convolution(last.outputs, shape.code_channels, 3, last.side)
        residual = [layer for block in self.blocks for layer in block.layers]
        self.parts = {ENCODER: [self.stem, *residual, self.code]}
        for kind, channels in spec.heads.items():
            _, decoder, head = self.parts_of(kind)
            *self.parts[decoder], last = self._decoder(kind, 1 + channels)
            self.parts[head] = [last]

    def _blocks(self) -> list[Bottleneck]:
        blocks, inputs, side = [], self.stem.outputs, self.stem.side // 2
        for stage, count in enumerate(self._shape.blocks):
            width = self._shape.width * 2**stage
            outputs = _EXPANSION * width
            for number in range(count):
                stride = 2 if stage < _HALVING_STAGES and number == count - 1 else 1
                narrow, side = Convolution(inputs, width, 1, side), side // stride
                spatial = Convolution(width, width, 3, side, stride)
                shortcut = None if number else Convolution(inputs, outputs, 1, side)
                widen = Convolution(width, outputs, 1, side)
                blocks.append(Bottleneck((narrow, spatial, widen), shortcut))
                inputs = outputs
        return blocks

    def _decoder(self, kind: Kind, channels: int) -> list[Convolution]:
        inputs, side, kernel, widths = (
            self.code.outputs,
            self.code.side,
            3,
            self._shape.pixel_widths,
        )
        every = 2 if len(widths) >= 2 * DOUBLINGS - 1 else 1
        doubling = range(len(widths))[::-every][:DOUBLINGS]
        if not kind.per_pixel:
            pair = kind is Kind.PAIR
            widths = self._shape.pair_widths if pair else self._shape.image_widths
            inputs, side, kernel, doubling = (1 + pair) * inputs * side**2, 1, 1, range(0)
        layers = []
        for number, width in enumerate(widths):
            stride = 1 + (number in doubling)
            side *= stride
            layers.append(Convolution(inputs, width, kernel, side, stride, transposed=stride > 1))
            inputs = width
        return [*layers, Convolution(inputs, channels, kernel, side, is_head=True)]

    @staticmethod
    def parts_of(kind: Kind) -> tuple[str, str, str]:
        decoder = "pixel" if kind.per_pixel else "pair" if kind is Kind.PAIR else "image"
        return ENCODER, f"{decoder}_decoder", f"{kind.value}_head"

    def layers(self, parts: Iterable[str]) -> list[Convolution]:
        return [layer for part in parts for layer in self.parts[part]]

    def size(self, *parts: str) -> int:
        return sum(layer.size for layer in self.layers(parts))

    def spans(self, parts: Iterable[str]) -> dict[str, slice]:
        """Where each part lies when these are joined."""
        spans, start = {}, 0
        for part in parts:
            spans[part] = slice(start, start := start + self.size(part))
        return spans

    def mask(self, task: Task, part: str) -> np.ndarray:
        """Which values of a part the task uses. A head's columns are as in `Slot`."""
        used = np.ones(self.size(part), bool)
        if part == self.parts_of(task.kind)[-1]:
            columns = used.reshape(-1, self.parts[part][0].outputs)
            columns[:, 0] = columns[:, 1 + task.channels :] = False
        return used
