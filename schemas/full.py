"""The shapes of the `full` parameter space. The default depths are the TTNet paper's."""

from typing import Annotated

from pydantic import Field, PositiveInt

from schemas.base import Settings

DOUBLINGS = 4  # the encoder halves an image this often, and the decoder doubles it back

Width = Annotated[int, Field(ge=4, multiple_of=4)]


class TaskNetworkSettings(Settings):
    """Each list of a decoder's widths leaves out its last layer, which the task sizes."""

    width: Width = 8  # of the encoder's first stage
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = 3, 4, 6, 3
    code_channels: Width = 8
    pixel_widths: tuple[Width, ...] = Field(
        default=(64, 64, 48, 32, 32, 32, 32, 16, 16, 16, 16, 8, 8, 8), min_length=DOUBLINGS
    )
    image_widths: tuple[Width, ...] = (64,)
    pair_widths: tuple[Width, ...] = (64, 64)


class ChunkedSettings(Settings):
    branch_convolutions: PositiveInt = 15
    branch_dense: PositiveInt = 14
    common_convolutions: int = Field(default=15, ge=2)
    channels: PositiveInt = 16
    chunk: PositiveInt = 1024  # windows at a time. It sets the memory, and not the result
