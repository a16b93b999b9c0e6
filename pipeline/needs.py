"""The disk, memory and time that each stage of a plan needs, with an empty cache."""

from collections.abc import Callable

from schemas.config import Plan, Schedule
from schemas.records import DENSE_FIELDS, SPLITS
from ttn_keras.data.budget import FEW_LABELS, FOLDS, label_count
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.source import Outline
from ttn_keras.methods.fine_tuned import schedule_for
from ttn_keras.methods.rendered import taught_by_rooms
from ttn_keras.metrics.detection import MOST_DETECTIONS
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.views import PLAIN
from ttn_keras.training.costs import FLOAT, Work, total
from ttn_keras.training.fine_tuning import tuning_steps
from ttn_keras.training.spaces import space_of

_START_SECONDS = 12  # of imports, and TFX's bookkeeping
_FEATURE_TOKENS_A_SECOND = 30 * 257  # between float32 and bfloat16
_DINOV2_BYTES = 90e6
_IMAGE_SECONDS = 0.0003  # to handle one image or label, besides its pixels
_PIXEL_SECONDS = 3e-8
_RENDER_SECONDS, _RENDER_PIXEL_SECONDS = 0.005, 1e-6
_RECORD_BYTES = 1.2  # for a pixel of the photo or of a label, compressed
_DEMO_BYTES = 40e3, 15  # for a view, and for each of its pixels
_EXPORT_SECONDS = 1.5
_WRITTEN, _BLENDED = {"ttnet", "ttnet_shuffled"}, {"mean_weights", "nearest_task", "gamma_weighted"}


class Needs:
    """`labelled` counts a task's training and validation labels."""

    def __init__(self, plan: Plan, data: Outline, labelled: Callable[[Task], int]) -> None:
        self._plan, self._tasks = plan, all_tasks(plan.facts.tasks)
        self._costs = space_of(plan.model).costs(NetworkSpec.of(plan))
        self._encoder = make_encoder(plan.model)
        self._images = {split: data.size(split) for split in SPLITS}
        self._pool = sum(self._images[split] for split in POOL)
        self._labelled = {name: labelled(self._tasks[name]) for name in plan.known + plan.targets}
        self._taught = taught_by_rooms(plan)
        self._rooms = plan.rooms.buildings * plan.rooms.points if self._taught else 0
        self._side = (
            plan.ingest.max_side if plan.data else min(plan.ingest.max_side, plan.demo.size)
        )

    def by_stage(self) -> dict[str, Work]:
        plan, costs = self._plan, self._costs
        learning = {
            "trunk": costs.trunk(plan),
            "bank": costs.bank(plan, self._labelled),
            "ttnet": costs.ttnet(plan),
        }
        return {
            "ingest": self._ingest(),
            "encode": self._encode(),
            "labels": self._all_labels(),
            "rooms": self._render_rooms(),
            **learning,
            "leave-one-out": self._leave_one_out(**learning),
            "zero-label models": total(map(self._zero_label_models, plan.targets)),
            "labelled models": total(map(self._labelled_models, plan.targets)),
            "evaluate and publish": total(map(self._deliver, plan.targets)),
        }

    def _records(self, count: int, side: int, names: list[str]) -> Work:
        fields = {field for name in names for field in self._tasks[name].fields}
        maps = 1 + len(fields & DENSE_FIELDS.keys())
        return (_handling(side) + Work(guessed_disk=_RECORD_BYTES * side**2)) * (count * maps)

    def _ingest(self) -> Work:
        count, size = sum(self._images.values()), self._plan.demo.size
        drawing = _rendering(size) * 2 + Work(
            guessed_disk=_DEMO_BYTES[0] + _DEMO_BYTES[1] * size**2
        )
        records = self._records(count, self._side, list(self._labelled))
        return Work(_START_SECONDS) + records + drawing * (0 if self._plan.data else count)

    def _inputs(self, count: int) -> Work:
        tokens, channels = self._encoder.feature_shape or (0, 0)
        size = 3 * self._encoder.image_side**2 + 2 * tokens * channels
        return (_handling(self._side) + Work(tokens / _FEATURE_TOKENS_A_SECOND, disk=size)) * count

    def _encode(self) -> Work:
        views = {self._tasks[name].view for name in self._labelled}
        tested = {self._tasks[name].view for name in self._plan.targets}
        copies = len(views) + (PLAIN in views)  # plain photos are mirrored too
        return self._inputs(copies * self._pool + len(tested) * self._images["test"])

    def _labels(self, name: str, count: int) -> Work:
        task, side = self._tasks[name], self._encoder.output_side
        values = {
            Kind.DENSE: side**2 * task.channels,
            Kind.CLASSES: side**2,
            Kind.REGIONS: side**2,
            Kind.BOXES: 7 * MOST_DETECTIONS,
        }.get(task.kind, task.channels)
        variants = 4 if task.images > 1 else 2
        return (_handling(self._side) + Work(disk=FLOAT * variants * values)) * count

    def _shares(self, name: str) -> tuple[int, int, list[int]]:
        """A target's labels: all, a fifth, and each draw of a budget that is less than all."""
        count = self._labelled[name]
        budget = label_count(self._plan.labels, count)
        return count, label_count("20%", count), [budget] * self._plan.draws * (0 < budget < count)

    def _all_labels(self) -> Work:
        parts = [self._labels(name, count) for name, count in self._labelled.items()]
        for name in self._plan.targets:
            everything, fifth, draws = self._shares(name)
            parts.append(Work(disk=self._labels(name, everything + fifth).disk))
            parts.append(Work(guessed_disk=self._labels(name, sum(draws)).disk))
        derived = (self._labels(name, self._pool) for name in self._plan.facts.derivable)
        return total(parts) + total(derived).unsure()

    def _render_rooms(self) -> Work:
        count, side = self._rooms, self._plan.model.image_size
        labels = total(self._labels(name, count) for name in self._taught)
        records = _rendering(side) * count + self._records(count, side, self._taught)
        return records + self._inputs(count) + labels

    def _leave_one_out(self, trunk: Work, bank: Work, ttnet: Work) -> Work:
        trust, known = self._plan.trust, len(self._plan.known)
        trials = min(trust.left_out, known) * trust.seeds * (known > 2)
        kept = min(known - 1, trust.max_known) / known
        banks = (trust.seeds - 1) * bool(trials) if self._costs.shares_members else trials * kept
        return ((trunk + ttnet) * (trials * kept) + bank * banks).unsure()

    def _fit(self, name: str, schedule: Schedule, labels: int) -> Work:
        steps = tuning_steps(schedule, labels) * (1 + FOLDS * (labels <= FEW_LABELS))
        fitting = self._costs.fit(name, steps, schedule.batch_size)
        return (fitting + self._costs.model(name)) * bool(labels)

    def _zero_label_models(self, name: str) -> Work:
        plan, methods = self._plan, set(self._plan.methods)
        return (
            self._costs.write(plan, name) * len(methods & _WRITTEN)
            + self._costs.model(name) * len(methods & _BLENDED)
            + self._costs.model(name).unsure()  # the start of fitting
            + self._fit(name, plan.rendered, self._rooms * (name in self._taught))
            + self._fit(name, plan.fit, self._pool * (name in plan.facts.derivable)).unsure()
        )

    def _labelled_models(self, name: str) -> Work:
        plan, (everything, fifth, draws) = self._plan, self._shares(name)
        counts = {"supervised": [everything], "ttnet_ls": [fifth], "few_shot": draws}
        taught = name in self._taught
        knows = {"supervised": taught, "few_shot": taught or name in plan.facts.derivable}
        return total(
            self._fit(name, schedule_for(plan, knows.get(method, False), count, count), count)
            for method in plan.methods
            for count in counts.get(method, ())
            if count
        )

    def _deliver(self, name: str) -> Work:
        stored, count = self._costs.model(name).unsure().guessed_disk, self._images["test"]
        models = len(self._plan.methods)
        scoring = self._costs.network(name).forward(count) + _handling(self._side) * count
        served = stored + _DINOV2_BYTES * bool(self._encoder.feature_shape)
        files = Work(guessed_disk=models * stored + 2 * served, memory=models * stored)
        return scoring * models + files + Work(_EXPORT_SECONDS)


def _handling(side: int) -> Work:
    return Work(_IMAGE_SECONDS + _PIXEL_SECONDS * side**2)


def _rendering(side: int) -> Work:
    return Work(_RENDER_SECONDS + _RENDER_PIXEL_SECONDS * side**2)
