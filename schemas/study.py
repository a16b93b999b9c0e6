"""The settings of `ttn study`; see docs/studies.md."""

from typing import Annotated, Any, get_args

from pydantic import Field, PositiveFloat, PositiveInt

from schemas.base import Names, Settings
from schemas.tsn import Counts

QUESTIONS = {
    "sources": "Which known tasks matter to each target?",
    "known-tasks": "How do the number and choice of known tasks change the win rate?",
    "targets": "How does TTNet do with other zero-shot tasks?",
    "annotators": "How does the number of annotators change Γ and the result?",
    "gamma": "Do votes do better than Taskonomy's affinities, or than a shuffled Γ?",
    "transfer": "Can a decoder for a labelled task be fitted on a frozen zero-shot encoder?",
    "evolution": "How do zero-shot predictions change over the epochs?",
    "labels": "How does the error fall with the number of labels?",
    "tsn": "How does a Task Switching Network compare with its baselines, by code and task count?",
}

_TYPED_AS_A_LIST = get_args(Names)[1]
CountList = Annotated[Counts, _TYPED_AS_A_LIST]

_SIX_IN_3D = (
    "edge_occlusion+vanishing_point+depth_euclidean+reshading+nonfixated_pose+principal_curvature"
)


class AutoencoderSettings(Settings):
    code_length: PositiveInt = 100
    width: PositiveInt = 256
    steps: PositiveInt = 400
    members_per_task: PositiveInt = 4  # in each batch
    learning_rate: PositiveFloat = 0.001


class StudySettings(Settings):
    seeds: int = Field(default=2, ge=1, le=1000)
    most_known: int = Field(default=6, ge=2)  # caps the known tasks that are chosen by default

    autoencoder: AutoencoderSettings = AutoencoderSettings()
    bases: int = Field(default=8, ge=1, le=100)
    known_sets: Names = ("ttnet4", "ttnet6", _SIX_IN_3D, "ttnet10", "ttnet15")
    steps_per_task: PositiveInt = 30  # of the trunk, for each of `known_sets`
    annotators: CountList | None = None
    affinities: str | None = None
    transfer_to: Names | None = None
    transfer_labels: PositiveInt = 128
    snapshots: int = Field(default=4, ge=1, le=16)
    label_counts: CountList = (10, 50, 250)


STUDY_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "autoencoder": {"width": 32, "steps": 50},
        "known_sets": ["ttnet4", "ttnet6"],
        "steps_per_task": 10,
        "transfer_labels": 48,
        "snapshots": 2,
        "label_counts": [4, 48],
    },
    "demo": {},
    "paper": {
        "seeds": 3,
        "autoencoder": {"steps": 20_000},
        "known_sets": [_SIX_IN_3D, *(f"ttnet{size}" for size in (4, 6, 8, 10, 15, 18, 20))],
        "steps_per_task": 16_000,
        "annotators": [3, 10, 20, 30, 35, 40, 45, 50],
        "transfer_labels": 16_000,
        "snapshots": 8,
        "label_counts": [10, 100, 1000, 10_000],
    },
}
