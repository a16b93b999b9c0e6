"""The settings of a Task Switching Network. The defaults are the laptop size; see docs/tsn.md."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from schemas.base import TYPED_AS_A_LIST, Settings

Method = Literal["tsn", "single_task", "multi_decoder", "task_instance_norm", "task_batch_norm"]
Code = Literal["orthogonal", "gaussian"]
CodeLength = Annotated[int, Field(ge=1, le=4096)]
Counts = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class ResNetSettings(Settings):
    """A stem and a stage for each width. Each halves the image, and its output is a tap."""

    weights: str | None = "hf://timm/resnet18.a1_in1k"  # None is random
    widths: Counts = (64, 128, 256, 512)
    blocks: PositiveInt = 2
    frozen_taps: int = Field(default=5, ge=0)  # counted from the stem, and computed only once
    image_size: int = Field(default=192, ge=8, le=2048)

    @property
    def folders(self) -> list[str]:
        return [self.weights] if self.weights else []

    @property
    def taps(self) -> int:
        return 1 + len(self.widths)

    @model_validator(mode="after")
    def _stages_fit_the_image(self) -> "ResNetSettings":
        step = 2**self.taps
        if self.image_size % step or self.image_size < 2 * step:
            raise ValueError(f"image_size must be a multiple of {step}, and at least {2 * step}")
        if self.widths[0] != 64:
            raise ValueError("the first of a ResNet's widths must be 64")
        if self.frozen_taps > self.taps:
            raise ValueError(f"frozen_taps can be at most {self.taps}, the stem and every stage")
        return self


class SwitchingSettings(Settings):
    """Widths run from coarse to fine."""

    method: Method = "tsn"
    encoder: ResNetSettings = ResNetSettings()
    narrowed_taps: tuple[PositiveInt, ...] = (96, 48, 32, 16)  # () leaves them as they are
    widths: Counts = (64, 48, 32)  # one block after each doubling
    code: Code = "orthogonal"
    code_length: CodeLength = 100
    embedding_layers: PositiveInt = 8
    modulation_deviation: NonNegativeFloat = 1.0  # of the first weights of scales and shifts

    @property
    def taps_read(self) -> int:
        return min(self.encoder.taps, len(self.widths) + 1)

    @property
    def output_side(self) -> int:
        return self.encoder.image_size // 2 ** (self.encoder.taps - len(self.widths))

    @model_validator(mode="after")
    def _decoder_fits_the_encoder(self) -> "SwitchingSettings":
        if len(self.widths) > self.encoder.taps:
            raise ValueError(f"{self.encoder.taps} widths already reach the image's size")
        if len(self.narrowed_taps) not in (0, self.taps_read):
            raise ValueError(f"narrowed_taps must be [] or {self.taps_read} widths, one a tap")
        return self


class TsnSchedule(Settings):
    steps_per_task: PositiveInt = 300
    batch_size: PositiveInt = 8
    optimizer: Literal["adam", "muon"] = "muon"
    learning_rate: PositiveFloat = 0.01
    encoder_rate_share: PositiveFloat = 0.01  # for the ResNet's stages that are not frozen
    turn: Literal["step", "epoch"] = "step"  # how long one task trains before the next
    fast_math: bool = True  # mixed precision and XLA on GPUs
    loss_weights: dict[str, PositiveFloat] = {  # 1 for any other task
        "edge_semantic": 25,
        "segment_semantic": 3,
        "human_parts": 3,
        "normal": 3,
        "saliency": 5,
        "depth_zbuffer": 5,
    }


class TsnStudySettings(Settings):
    code_lengths: Annotated[tuple[CodeLength, ...], TYPED_AS_A_LIST] = (20,)  # beside the network's
    task_counts: Annotated[Counts, TYPED_AS_A_LIST] = (1, 2, 4, 8, 16)
    scored_side: int = Field(default=128, ge=32)  # larger test images are shrunk to this


class TsnSettings(Settings):
    network: SwitchingSettings = SwitchingSettings()
    training: TsnSchedule = TsnSchedule()
    study: TsnStudySettings = TsnStudySettings()
