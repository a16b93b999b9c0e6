"""Scores finished models on any labelled data, beside that data's mean label."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from etils import epath

from schemas.config import Config, IngestSettings
from schemas.records import SPLITS
from schemas.results import Results, Row
from ttn_keras.data.sources.damage import Damage, require_little_damage
from ttn_keras.data.sources.detect import open_source
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import InputError
from ttn_keras.evaluation.scoring import Scoreboard, Scores
from ttn_keras.progress import progress, say
from ttn_keras.report.page import write_report
from ttn_keras.report.results import scored_row
from ttn_keras.serving.loading import LoadedModel, load_models
from ttn_keras.stored import write_document
from ttn_keras.tasks.python import load_python_tasks
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.sample import Sample

_MEAN_LABEL_SIZE = 64, 64
_CONTROL = "mean_label"
_FLATTERED = "so any image that it was trained on flatters it"


class Evaluation(NamedTuple):
    results: Results
    scores: dict[str, Scores]  # by task


def evaluate_on_folder(
    model_path: epath.PathLike,
    config: Config,
    split: str | None,
    tasks: Collection[str] = (),
    out: epath.Path | None = None,
) -> Results:
    """Writes results.json and report.html to `out`, if it is given.

    A task of the user's own finds its labels where it did in training, unless `config` says.
    """
    load_python_tasks(config.tasks)
    models = load_models(model_path, tasks)
    own = {name: m.facts.own[name] for name, m in models.items() if name in m.facts.own}
    for name, trained in own.items():
        if config.tasks.get(name, trained).classes != trained.classes:
            raise InputError(f"tasks.{name}.classes: the model has {trained.classes}")
    source = open_source(str(config.data), config.read, own | config.tasks)
    for note in source.notes:
        say(note)
    results, scores = evaluate_models(models, source, split, config.ingest)
    results.evaluated = str(epath.Path(model_path).resolve())
    if out:
        write_document(out / "results.json", results)
        write_report(out, results, config, scores)
    return results


def evaluate_models(
    models: Mapping[str, LoadedModel],
    source: Source,
    split: str | None = None,
    ingest: IngestSettings | None = None,
) -> Evaluation:
    """Scores those of the tasks that the data labels.

    `split` may be "all", which is the default for new data that names no test split.
    """
    rows, scores, obstacles, damage = [], {}, [], Damage()
    for name, model in models.items():
        has_test = source.names_its_test_split or model.data_id == source.cache_key
        chosen = split or ("test" if has_test else "all")
        trial = _Trial(model, source, chosen, damage, ingest or IngestSettings())
        if obstacle := trial.obstacle():
            obstacles.append(obstacle)
        else:
            scores[name], found = trial.score()
            rows += found
    if not rows:
        raise InputError(". Also, ".join(obstacles))
    skipped = [f"Not scored: {obstacle}." for obstacle in obstacles]
    for note in skipped:
        say(note)
    results = Results(
        served={},
        rows=rows,
        headlines={name: list(models[name].task.headline) for name in scores},
        notes=[*skipped, *source.notes],
        damaged=damage.causes,
    )
    return Evaluation(results, scores)


class _Trial:
    """One model on one split."""

    def __init__(
        self, model: LoadedModel, source: Source, split: str, damage: Damage, ingest: IngestSettings
    ) -> None:
        self._model, self._task, self._tasks = model, model.task, all_tasks(model.facts)
        self._source, self._damage, self._ingest = source, damage, ingest
        self._split, self._scored = split, SPLITS if split == "all" else (split,)
        self._labelled = 0  # of the examples that were last read

    def obstacle(self) -> str:
        task, source = self._task, self._source
        if not source.count(task, *self._scored):
            elsewhere = source.count(task, *SPLITS)
            cause = f"its {self._split} split has none"
            cause = cause if elsewhere else source.why_missing(task.name)
            return f"the data has no {task.name} labels to score on; {cause}"
        if all_tasks(source.task_facts(self._model.facts.own))[task.name].channels != task.channels:
            return f"the model and the data differ in the number of classes of {task.name}"
        return ""

    def score(self) -> tuple[Scores, list[Row]]:
        model, task, source, scored = self._model, self._task, self._source, self._scored
        held_out = self._split == "test"
        averaged = ("train", "val") if held_out and source.count(task, "train") else scored
        labels = (label for _, label in self._examples(averaged, "Averaging labels"))
        mean = task.mean(task.resize(label, _MEAN_LABEL_SIZE) for label in labels)
        averaged_labels = self._labelled
        name = "model" if model.method == _CONTROL else model.method
        board, rng = Scoreboard(task, [name, _CONTROL], source.border), np.random.default_rng(0)
        for sample, label in self._examples(scored, f"Scoring {task.name}"):
            shown = [sample, *self._read(sample.partners.get(task.name, ()))]
            if len(shown) == task.images:
                value, sure = model.predict([task.view.corrupt(s.image, rng) for s in shown])
                predictions = {name: value, _CONTROL: task.resize(mean, sample.size)}
                board.update(sample, label, predictions, {} if sure is None else {name: sure})
        scores = board.scores(self._read)
        note = "" if held_out else f"scored on {' + '.join(scored)}, {_FLATTERED}"
        mean_note = f"the mean of {' + '.join(averaged)}"
        rows = [
            scored_row(task.name, name, scores, model.target_labels, note),
            scored_row(task.name, _CONTROL, scores, averaged_labels, mean_note),
        ]
        shared = {"split": self._split, "given_away_by": list(model.given_away_by)}
        return scores, [row.model_copy(update=shared) for row in rows]

    def _read(self, ids: Collection[str], fields: Sequence[str] = ()) -> Iterator[Sample]:
        for sample in self._source.read(list(ids), fields, damage=self._damage):
            yield sample.shrunk(self._ingest.max_side, self._tasks)

    def _examples(self, splits: Sequence[str], title: str) -> Iterator[tuple[Sample, np.ndarray]]:
        ids = [id_ for split in splits for id_ in self._source.splits[split]]
        if splits == SPLITS and not self._source.names_its_test_split:
            ids += self._source.unused  # the gaps between splits, which no longer matter
        self._labelled = 0
        for sample in progress(self._read(ids, self._task.fields), title, len(ids)):
            if (label := self._task.label(sample)) is not None:
                self._labelled += 1
                yield sample, label
        total = sum(map(self._source.size, SPLITS))
        require_little_damage(self._damage, total, self._ingest.max_damage)
        if not self._labelled:
            cause = self._damage.summary() if self._damage.causes else "the files hold none"
            raise InputError(
                f"no {self._task.name} label of {' + '.join(splits)} is usable; {cause}"
            )
