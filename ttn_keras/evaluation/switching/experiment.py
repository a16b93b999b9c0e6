"""The cached stages between records and a scored switching network."""

from collections.abc import Sequence
from dataclasses import dataclass

from schemas.config import DataFacts
from schemas.tsn import SwitchingSettings, TsnSchedule
from ttn_keras.cache import Result, StageCache
from ttn_keras.data.labels import prepare_labels
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.evaluation.switching.scoring import TaskScores, hold_out, score_switching
from ttn_keras.models.switching.network import SwitchingSpec
from ttn_keras.training.switching.inputs import fetch_resnet, store_taps
from ttn_keras.training.switching.loop import train_switching


@dataclass(frozen=True)
class Experiment:
    """Networks of one size for one set of tasks. They may differ in method and in code."""

    cache: StageCache
    records: Result
    facts: DataFacts
    names: Sequence[str]
    size: SwitchingSettings
    scored_side: int

    def spec(self, **changes: str | int) -> SwitchingSpec:
        settings = self.size.model_copy(update=changes)
        return SwitchingSpec(settings=settings, names=tuple(self.names), facts=self.facts.tasks)

    def resnet(self) -> Result:
        return self.cache.run("tsn/resnet", fetch_resnet, self.size.encoder)

    def train(self, title: str, spec: SwitchingSpec, schedule: TsnSchedule, seed: int) -> Result:
        data = self.resnet(), self._inputs("train"), self.labels()
        return self.cache.run(f"tsn/{title}/train", train_switching, spec, schedule, *data, seed)

    def score(
        self, title: str, split: str, network: Result | None, with_mean_label: bool = False
    ) -> dict[str, Scores]:
        """By task."""
        what = split, self.names, self.facts
        held = self.cache.run("tsn/held", hold_out, self.records, *what, self.scored_side)
        model = (network, self._inputs(split)) if network else None
        labels = self.labels() if with_mean_label else None
        stage = self.cache.run(f"tsn/{title}/{split}", score_switching, held, *what, model, labels)
        return TaskScores.load(stage).tasks

    def _inputs(self, split: str) -> Result:
        encoder = self.resnet(), self.size.encoder, self.size.taps_read
        return self.cache.run("tsn/inputs", store_taps, self.records, split, *encoder)

    def labels(self) -> Result:
        what = self.names, self.facts.tasks, self.size.output_side
        return self.cache.run("tsn/labels", prepare_labels, self.records, *what)
