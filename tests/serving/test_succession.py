"""Photo n has n for red and is 2 m deep, and a model looks up its answer for each photo. So a
model that answers 2.2 m has a relative error of 0.1."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from etils import epath

from schemas.results import Decision
from schemas.tasks import OwnTask, TaskFacts
from tests.serving.cards import FACTS, evidence, model_card, switching_card
from ttn_keras.cache import Result, StageCache
from ttn_keras.data import records
from ttn_keras.data.labels import LabelSet, prepare_labels
from ttn_keras.errors import InputError
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.fitted import DERIVED, OWN, ROOMS, FittedOn, Labelled
from ttn_keras.serving.pushing import push
from ttn_keras.serving.saving import pixels_spec, save_for_serving
from ttn_keras.serving.succession import Run, Served, challenge, find_served
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample

DEPTH, DISTANCE = TASKS = "depth_zbuffer", "depth_euclidean"
SPLITS = {"train": range(10), "val": range(10, 20), "test": range(20, 22)}
TRAIN, EVERY = np.s_[:10], np.s_[:]


def write_records(out, size, blue):
    ids = {}
    for split, numbers in SPLITS.items():
        labels = dict.fromkeys(TASKS, np.full((*size, 1), 2, np.float32))
        samples = (
            Sample(str(n), np.full((*size, 3), (n, n, blue), np.uint8), labels=labels)
            for n in numbers
        )
        ids[split] = records.write_shard(records.shard_path(out.folder, split, 0, 1), samples)
    records.Manifest(ids=ids).save(out.folder)


def labelled(folder, size=(12, 16), blue=0):
    cache = StageCache(folder)
    stored = cache.run("records", write_records, size, blue)
    return Labelled(OWN, stored, cache.run("labels", prepare_labels, stored, TASKS, FACTS, 4))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("data"))


@pytest.fixture
def shop(own, tmp_path):
    return Shop(own, epath.Path(tmp_path))


class Shop:
    def __init__(self, own, folder):
        self.own, self.folder, self.cache = own, folder, StageCache(folder / "cache")
        self.serving, self._numbers = folder / "serving" / DEPTH, itertools.count()

    def export(self, errors, fitted=TRAIN, source=None):
        """`errors` is one error, one for each photo, or either by task. It is 0 where `fitted`."""
        by_task = errors if isinstance(errors, dict) else {DEPTH: errors}
        table = np.array([np.broadcast_to(e, 20) for e in by_task.values()], np.float32)
        table[:, fitted] = 0

        def answer(image, task=DEPTH):
            row = tf.gather(2 + 2 * table, tf.argmax(tf.equal(task, list(by_task))))
            return {"output": tf.gather(row, tf.cast(image[..., :1], tf.int32))}

        name = [tf.TensorSpec((), tf.string, "task")] if isinstance(errors, dict) else []
        folder, source = self.folder / f"export-{next(self._numbers)}", source or self.own
        signatures = {"serving_default": (answer, [pixels_spec("image"), *name])}
        save_for_serving(folder, signatures, list(by_task))
        FittedOn.of([(source, LabelSet(source.labels, task_named(DEPTH))[fitted])]).save(folder)
        return Result(folder)

    def serve(self, export, card=None, **facts):
        self.card = card or model_card(export.cache_key, DEPTH, **facts)
        return push(export.folder, self.card, self.serving)

    def decide(self, export, shown=None, budget=20, sources=None, tasks=(DEPTH,)):
        accepted = {"method": "m", "served": bool(export), "reason": "as found", "evidence": shown}
        verdict = Verdict(decisions=[Decision(task=t, judged_on=OWN, **accepted) for t in tasks])
        if served := find_served(self.serving, type(self.card), export):
            run = Run(self.own.records, sources or [self.own], FACTS, budget)
            verdict = Verdict.load(challenge(self.cache, verdict, export, served, run))
        return verdict.decisions[-1]


def is_untouched(decision):
    return (decision.served, decision.kept_version, decision.reason) == (True, None, "as found")


def test_a_worse_model_is_held_back_and_a_better_or_equal_one_is_not(shop):
    shop.serve(shop.export(0.1))
    assert is_untouched(shop.decide(shop.export(0.09)))
    assert is_untouched(shop.decide(shop.export(0.1)))
    kept = shop.decide(shop.export(0.11))
    assert (kept.served, kept.kept_version) == (False, 1)
    assert kept.reason == "error 0.11 against version 1's 0.1 on labels of yours (10)"


def test_a_rerun_decides_the_same_and_redoes_nothing(shop):
    first, better, worse = (shop.export(error) for error in (0.2, 0.1, 0.3))
    shop.serve(first)
    before_push = shop.decide(better)
    shop.serve(better)
    kept, stages = shop.decide(worse), sorted(shop.cache.root.iterdir())
    assert (shop.decide(better), shop.decide(worse)) == (before_push, kept)
    assert kept.kept_version == 2
    assert sorted(shop.cache.root.iterdir()) == stages


def test_examples_that_either_model_was_fitted_on_are_left_out(shop):
    shop.serve(shop.export(0.2, fitted=np.s_[10:15]))
    assert is_untouched(shop.decide(shop.export(0.15)))  # on all ten, the old one would have 0.1
    assert "0.25 against version 1's 0.2 on labels of yours (5)" in (
        shop.decide(shop.export(0.25)).reason
    )


@pytest.mark.parametrize(("fitted", "held_out_error"), [(EVERY, 0.2), (TRAIN, 0.3)])
def test_with_few_labels_cross_validated_errors_stand_in(shop, fitted, held_out_error):
    shop.serve(shop.export(0.1, fitted), labels=20, error=held_out_error)
    new = shop.export(0, EVERY)
    assert is_untouched(shop.decide(new, evidence(0.19)))
    assert "0.21 against version 1's 0.2 " in shop.decide(new, evidence(0.21)).reason


def test_a_model_with_more_labels_than_the_budget_gets_the_benefit_of_the_doubt(shop):
    shop.serve(shop.export(0.1, EVERY), labels=795, error=0.3)
    kept = shop.decide(shop.export(0, EVERY), evidence(0.2))
    assert kept.kept_version == 1
    assert "20 of which version 1 may be fitted on" in kept.reason
    assert "795 labels" in kept.reason


def test_rooms_can_unseat_only_a_model_that_learnt_from_rooms(shop):
    rooms = shop.own._replace(origin=ROOMS)
    new = shop.export(0.1, source=rooms)
    shop.serve(shop.export(0.3, source=rooms))
    assert is_untouched(shop.decide(new, budget=0, sources=[rooms]))
    shop.serve(shop.export(0.3))
    kept = shop.decide(new, budget=0, sources=[rooms])
    assert kept.kept_version == 2
    assert "rooms cannot unseat" in kept.reason


@pytest.mark.parametrize(("change", "kept"), [({"blue": 9}, None), ({"size": (6, 8)}, 1)])
def test_rooms_unseat_a_model_of_other_photos_but_not_of_resized_ones(shop, change, kept):
    rooms = shop.own._replace(origin=ROOMS)
    shop.serve(shop.export(0.3, source=labelled(shop.folder / "earlier", **change)))
    new = shop.export(0.1, source=rooms)
    assert shop.decide(new, budget=0, sources=[rooms]).kept_version == kept


@pytest.mark.parametrize("change", [{"blue": 9}, {"size": (6, 8)}])
def test_a_name_alone_never_lets_a_cards_error_replace_a_measurement(shop, change):
    earlier, old = labelled(shop.folder / "earlier", **change), shop.export(0.9)
    FittedOn.of([(earlier, LabelSet(earlier.labels, task_named(DEPTH)))]).save(old.folder)
    shop.serve(old, labels=20, error=0.1)
    assert is_untouched(shop.decide(shop.export(0.2)))


def test_a_version_that_lists_no_photos_is_still_defended(shop):
    (shop.serve(shop.export(0.1), labels=9) / "assets.extra/fitted_on.json").unlink()
    assert "0.2 against version 1's 0.1 " in shop.decide(shop.export(0.2)).reason
    assert is_untouched(shop.decide(shop.export(0.05)))
    rooms = shop.own._replace(origin=ROOMS)
    assert shop.decide(shop.export(0.05, source=rooms), sources=[rooms]).kept_version == 1


def test_a_newer_list_of_photos_is_refused(shop):
    (shop.serve(shop.export(0.1)) / "assets.extra/fitted_on.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2 is newer"):
        shop.decide(shop.export(0.5))


def test_derived_labels_cannot_hold_back_a_model_with_more_labels_of_yours(shop):
    derived = shop.own._replace(origin=DERIVED)
    shop.serve(shop.export(0.1, source=derived))
    assert is_untouched(shop.decide(shop.export(0.2), sources=[derived]))
    assert shop.decide(shop.export(0.2, source=derived), sources=[derived]).kept_version == 1


def test_a_run_that_accepts_nothing_leaves_the_version_in_service(shop):
    shop.serve(shop.export(0.1))
    kept = shop.decide(None)
    assert (kept.served, kept.kept_version, kept.reason) == (False, 1, "as found")


def test_a_version_that_cannot_be_opened_is_replaced_but_defended_once_mended(shop, capsys):
    version, worse = shop.serve(shop.export(0.1)), shop.export(0.2)
    for name in "saved_model.pb", "variables/variables.index", "model_card.json":
        whole = (version / name).read_bytes()
        (version / name).write_bytes(whole[: len(whole) // 2])
        assert is_untouched(shop.decide(worse))
        assert str(version) in capsys.readouterr().err
        (version / name).write_bytes(whole)
    assert shop.decide(worse).kept_version == 1


def test_a_task_whose_classes_changed_is_another_task():
    def floor(*classes, labels="masks"):
        own = OwnTask(kind="dense_classes", labels=labels, classes=classes)
        return TaskFacts(own={"floor": own})

    served = Served(epath.Path("1"), model_card("a", "floor", facts=floor("other", "floor")))
    assert served.does("floor", floor("other", "floor", labels="moved"))
    assert not served.does("floor", floor("floor", "other"))
    served = Served(epath.Path("1"), model_card("a", "segment_semantic"))
    assert served.does("segment_semantic", TaskFacts(object_classes=3))
    assert not served.does("segment_semantic", TaskFacts(classes=40))


def test_a_switching_network_is_judged_over_all_its_tasks(shop):
    shop.serve(shop.export({DEPTH: 0.1, DISTANCE: 0.1}), switching_card("a", TASKS))
    assert is_untouched(shop.decide(shop.export({DEPTH: 0.12, DISTANCE: 0.08}), tasks=TASKS))
    kept = shop.decide(shop.export({DEPTH: 0.18, DISTANCE: 0.08}), tasks=TASKS)
    assert kept.kept_version == 1
    assert kept.reason.startswith("error 0.08 against version 1's 0.1 ")
    assert kept.reason.endswith("over all tasks the new errors are 20.0% higher")


@pytest.mark.parametrize("served", [TASKS, [DISTANCE]])
def test_a_switching_network_that_lacks_a_served_task_is_held_back(shop, served):
    shop.serve(shop.export(dict.fromkeys(served, 0.3)), switching_card("a", served))
    kept = shop.decide(shop.export({DEPTH: 0.1}))
    assert kept.kept_version == 1
    assert f"also serves {DISTANCE}" in kept.reason and "push anyway" in kept.reason


def test_the_mean_label_stands_in_for_a_task_that_the_served_network_lacks(shop):
    shop.serve(shop.export({DEPTH: 0.1}), switching_card("a", [DEPTH]))
    kept = shop.decide(shop.export({DEPTH: 0.05, DISTANCE: 0.1}), tasks=TASKS)
    assert kept.reason.startswith("error 0.1 against the mean label's ")
