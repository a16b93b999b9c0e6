"""A run's settings. The defaults are the `laptop` preset's; see docs/configuration.md."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from schemas.base import Names, Settings, Share
from schemas.full import DOUBLINGS, ChunkedSettings, TaskNetworkSettings
from schemas.reading import ReadSettings
from schemas.study import StudySettings
from schemas.tasks import OwnTask, TaskFacts, TaskName
from schemas.tsn import TsnSettings

MEASURED = "measured"  # in place of a file of votes


class IngestSettings(Settings):
    max_side: int = Field(default=256, ge=32)
    shard_size: PositiveInt = 128
    max_damage: Share = 0.1  # the share of images that may have a damaged file


class BeamSettings(Settings):
    workers: NonNegativeInt = 0  # 0 is one for each core
    args: tuple[str, ...] = ()


class DemoSettings(Settings):
    """The buildings that are rendered when there is no data."""

    buildings: int = Field(default=32, ge=3)
    points: int = Field(default=16, ge=2)
    views: int = Field(default=3, ge=2)
    size: int = Field(default=64, ge=32, le=1024)


class RoomSettings(Settings):
    """The rendered rooms that teach the `rendered` method."""

    buildings: int = Field(default=160, ge=2)
    points: PositiveInt = 12
    photos: NonNegativeInt = 64  # of the user's, to cut textures from


class ModelSettings(Settings):
    space: Literal["task", "full"] = "task"
    encoder: Literal["small", "dinov2"] = "dinov2"
    weights: str = "hf://facebook/dinov2-small"
    image_size: PositiveInt = 224
    widths: tuple[Annotated[int, Field(ge=8, multiple_of=8)], ...] = (96, 96, 96, 32, 16)
    norm_groups: Literal[-1, 1, 2, 4] = 1  # -1 is instance norm
    adapter_rank: PositiveInt = 2
    fast_math: bool = True  # bfloat16 and XLA, where the hardware gains by them
    full: TaskNetworkSettings = TaskNetworkSettings()

    @property
    def folders(self) -> list[str]:
        return [self.weights]

    @property
    def shared_encoder(self) -> str:
        """Where each task has an encoder of its own, tasks share only the photo."""
        return {"task": self.encoder, "full": "photo"}[self.space]

    @model_validator(mode="after")
    def _levels_fit_the_image(self) -> "ModelSettings":
        levels, step = {
            "dinov2": (4, 14),
            "small": (2, 2 ** max(4, len(self.widths))),
            "photo": (0, 2**DOUBLINGS),
        }[self.shared_encoder]
        if not levels <= len(self.widths) <= 6:
            raise ValueError(f"the {self.encoder} encoder needs {levels} to 6 widths")
        if self.image_size % step or self.image_size < 2 * step:
            raise ValueError(f"image_size must be a multiple of {step}, and at least {2 * step}")
        return self


class Steps(Settings):
    steps: PositiveInt
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 0.01
    feature_dropout: Share = 0.3


class Schedule(Steps):
    max_epochs: PositiveInt = 30  # caps the steps when there are few labels
    start_share: Share = 0.0  # of the starting weights, averaged into the result
    freeze_encoder: bool = False


class TrunkSettings(Steps):
    code_length: int = Field(default=100, ge=2)
    embedding_layers: PositiveInt = 8


class BankSettings(Settings):
    members: PositiveInt = 16  # the paper's p
    images: PositiveInt = 32  # the paper's l
    epochs: PositiveInt = 1
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 0.005
    momentum: Share = 0.9  # Adam's β1
    generated_tasks: NonNegativeInt = 16
    generated_steps: PositiveInt = 16


class TTNetSettings(Settings):
    epochs: PositiveInt = 8
    steps_per_mode: PositiveInt = 2  # the paper's k
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 0.002
    momentum: Share = 0.9  # Adam's β1
    consistency_weight: NonNegativeFloat = 1.0  # the paper's λ
    width: PositiveInt = 64
    hide_own_input: bool = True
    correction: bool = True
    snapshots: NonNegativeInt = 0  # copies of its weights, kept at even steps through training
    full: ChunkedSettings = ChunkedSettings()


class TrustSettings(Settings):
    left_out: NonNegativeInt = 1  # known tasks to leave out in turn; each costs a whole TTNet
    seeds: PositiveInt = 1
    max_known: int = Field(
        default=25, ge=2
    )  # keeps only the tasks most related to the one left out


class Config(Settings):
    format: Literal[1] = 1
    preset: str = "laptop"
    data: str | None = None
    known: Names | None = None
    targets: Names | None = None
    labels: str = "all"
    votes: str | None = None
    methods: Names | None = None
    out: str = "ttn_out"
    cache: str | None = None
    carry_from: str | None = None  # a finished run, whose trunk and TTNet this one starts from
    seed: int = Field(default=0, ge=0, lt=2**31)
    draws: PositiveInt = 3
    most_known: int = Field(default=26, ge=2)  # caps the known tasks that are chosen by default
    tasks: dict[TaskName, OwnTask] = {}

    read: ReadSettings = ReadSettings()
    beam: BeamSettings = BeamSettings()
    ingest: IngestSettings = IngestSettings()
    demo: DemoSettings = DemoSettings()
    rooms: RoomSettings = RoomSettings()
    model: ModelSettings = ModelSettings()
    trunk: TrunkSettings = TrunkSettings(steps=400)
    bank: BankSettings = BankSettings()
    ttnet: TTNetSettings = TTNetSettings()
    trust: TrustSettings = TrustSettings()
    study: StudySettings = StudySettings()
    tsn: TsnSettings = TsnSettings()
    rendered: Schedule = Schedule(steps=1500, feature_dropout=0.5)
    fit: Schedule = Schedule(steps=1200, learning_rate=0.005, max_epochs=20)
    few_shot: Schedule = Schedule(
        steps=240, batch_size=4, learning_rate=0.002, max_epochs=24, start_share=0.5
    )

    @property
    def votes_file(self) -> str | None:
        return None if self.votes == MEASURED else self.votes

    @field_validator("labels", mode="before")
    @classmethod
    def _count_share_or_all(cls, value: Any) -> str:
        text = str(value).replace(" ", "").lower()
        is_share = re.fullmatch(r"\d+(\.\d+)?%", text) and float(text[:-1]) <= 100
        if not (text == "all" or re.fullmatch(r"[0-9]+", text) or is_share):
            raise ValueError("must be a count such as 10, a share such as 20%, or all")
        return text


class DataFacts(Settings):
    """What planning found out about the data."""

    tasks: TaskFacts
    rendered: bool
    border: int
    data_id: str = ""
    derivable: list[str] = []
    carried_known: list[str] = []  # what the trunk of a carried run has learnt from
    notes: list[str] = []
    heads: dict[str, int] = {}  # for each kind of output in the run, its widest task's channels
    # For each target, how many of its labels are read because a known task is made from them.
    read_through_known: dict[str, int] = {}


class Plan(Config):
    """A configuration that has been checked against its data, with every default filled in."""

    known: Names
    targets: Names
    methods: Names
    cache: str
    facts: DataFacts
