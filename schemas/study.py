"""The settings of `ttn study`; see docs/studies.md."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from schemas.base import TYPED_AS_A_LIST, Names, Settings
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

CountList = Annotated[Counts, TYPED_AS_A_LIST]

SIX_IN_3D = (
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
    known_sets: Names = ("ttnet4", "ttnet6", SIX_IN_3D, "ttnet10", "ttnet15")
    steps_per_task: PositiveInt = 30  # of the trunk, for each of `known_sets`
    annotators: CountList | None = None
    affinities: str | None = None
    transfer_to: Names | None = None
    transfer_labels: PositiveInt = 128
    snapshots: int = Field(default=4, ge=1, le=16)
    label_counts: CountList = (10, 50, 250)
