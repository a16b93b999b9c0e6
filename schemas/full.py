"""The shapes of the `full` parameter space. The default depths are the TTNet paper's."""

from typing import Annotated, Any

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
