"""Scores one finished model on any labelled data, beside that data's mean label."""

from collections.abc import Iterator, Sequence

import numpy as np
from etils import epath

from schemas.config import Config, IngestSettings
from schemas.records import SPLITS
from schemas.results import Results, Row
from ttn_keras.data.sources.damage import Damage, require_little_damage
from ttn_keras.data.sources.detect import open_source
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import InputError
from ttn_keras.evaluation.scoring import Scoreboard
from ttn_keras.progress import progress, say
from ttn_keras.serving.loading import LoadedModel, load_model
from ttn_keras.tasks.python import load_python_tasks
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.sample import Sample

_MEAN_LABEL_SIZE = 64, 64
_CONTROL = "mean_label"


def evaluate_on_folder(model_path: epath.PathLike, config: Config, split: str | None) -> Results:
    """A task of the user's own finds its labels where it did in training, unless `config` says."""
    load_python_tasks(config.tasks)
    model = load_model(model_path)
    name = model.task.name
    own = {name: (model.facts.own | config.tasks)[name]} if name in model.facts.own else {}
    if own and own[name].classes != model.facts.own[name].classes:
        raise InputError(f"tasks.{name}.classes: the model has {model.facts.own[name].classes}")
    source = open_source(str(config.data), config.read, config.tasks | own)
    for note in source.notes:
        say(note)
    return evaluate_model(model, source, split, config.ingest.max_damage)


def evaluate_model(
    model: LoadedModel,
    source: Source,
    split: str | None = None,
    max_damage: float = IngestSettings().max_damage,
) -> Results:
    """`split` may be "all", which is the default for new data that names no test split."""
    task = model.task
    if split is None:
        split = (
            "test" if source.names_its_test_split or model.data_id == source.cache_key else "all"
        )
        if split == "all":
            say("Every image is scored, so any that the model was trained on will flatter it.")
    scored = SPLITS if split == "all" else (split,)
    if not source.count(task, *scored):
        elsewhere = source.count(task, *SPLITS)
        cause = f"its {split} split has none" if elsewhere else source.why_missing(task.name)
        raise InputError(f"the data has no {task.name} labels to score on; {cause}")
    if all_tasks(source.task_facts(model.facts.own))[task.name].channels != task.channels:
        raise InputError(f"the model and the data differ in the number of classes of {task.name}")

    reader = _Reader(model, source, max_damage)
    averaged = ("train", "val") if split == "test" and source.count(task, "train") else scored
    labels = (label for _, label in reader.examples(averaged, "Averaging labels"))
    mean = task.mean(task.resize(label, _MEAN_LABEL_SIZE) for label in labels)
    averaged_labels = reader.labelled
    name = "model" if model.method == _CONTROL else model.method
    board, rng = Scoreboard(task, [name, _CONTROL], source.border), np.random.default_rng(0)
    for sample, label in reader.examples(scored, f"Scoring {task.name}"):
        shown = [sample, *reader.read(sample.partners.get(task.name, ()), [])]
        if len(shown) == task.images:
            value, sure = model.predict([task.view.corrupt(s.image, rng) for s in shown])
            predictions = {name: value, _CONTROL: task.resize(mean, sample.size)}
            board.update(sample, label, predictions, {} if sure is None else {name: sure})

    scores = board.scores()
    rows = [
        Row(
            task=task.name,
            method=method,
            target_labels=count,
            examples=scores.examples,
            metrics={**scores.metrics[method], "win_rate": scores.win_rates[method]},
            note=note,
        )
        for method, count, note in (
            (name, model.target_labels, f"scored on {' + '.join(scored)}"),
            (_CONTROL, averaged_labels, f"the mean of {' + '.join(averaged)}"),
        )
    ]
    return Results(
        served={},
        rows=rows,
        headlines={task.name: list(task.headline)},
        notes=list(source.notes),
        damaged=reader.damage.causes,
    )


class _Reader:
    def __init__(self, model: LoadedModel, source: Source, max_damage: float) -> None:
        self._task, self._tasks = model.task, all_tasks(model.facts)
        self._source, self._max_damage = source, max_damage
        self.damage = Damage()
        self.labelled = 0  # of the examples that were last read

    def read(self, ids: Sequence[str], fields: Sequence[str]) -> Iterator[Sample]:
        for sample in self._source.read(ids, fields, damage=self.damage):
            yield sample.shrunk(IngestSettings().max_side, self._tasks)

    def examples(self, splits: Sequence[str], title: str) -> Iterator[tuple[Sample, np.ndarray]]:
        ids = [id_ for split in splits for id_ in self._source.splits[split]]
        if splits == SPLITS and not self._source.names_its_test_split:
            ids += self._source.unused  # the gaps between splits, which no longer matter
        self.labelled = 0
        for sample in progress(self.read(ids, self._task.fields), title, len(ids)):
            if (label := self._task.label(sample)) is not None:
                self.labelled += 1
                yield sample, label
        total = sum(map(self._source.size, SPLITS))
        require_little_damage(self.damage, total, self._max_damage)
        if not self.labelled:
            cause = self.damage.summary() if self.damage.causes else "the files hold none"
            raise InputError(
                f"no {self._task.name} label of {' + '.join(splits)} is usable; {cause}"
            )
