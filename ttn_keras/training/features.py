"""Runs the frontend once over a set of records, so that training reads only what it stored."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from schemas.config import ModelSettings, Plan
from ttn_keras.cache import Output, Result, StageCache, resumes
from ttn_keras.data.inputs import Inputs, batched, write_inputs
from ttn_keras.data.records import POOL, Manifest, read_samples
from ttn_keras.models.frontend import NO_MOMENTS, Frontend, feature_moments
from ttn_keras.models.precision import quickest_products
from ttn_keras.progress import progress
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.views import PLAIN, VIEWS

_PHOTOS_FOR_MOMENTS = 128


@resumes
def prepare_inputs(
    out: Output,
    records: Result,
    splits: Sequence[str],
    settings: ModelSettings,
    view: str,
    mirrored: bool = False,
    moments_from: Result | None = None,
) -> None:
    """Stage: the `Inputs` of these splits. Test photos take their moments from training ones.

    They are also encoded in float32, as a served model would encode them.
    """
    products = quickest_products() if settings.fast_math and not moments_from else "float32"
    frontend = Frontend(settings, VIEWS[view], products)
    total = len(Manifest.load(records.folder).positions(*splits))
    any_photo = tf.TensorSpec((None, None, None, 3), tf.uint8)
    square = tf.function(frontend.square, input_signature=[any_photo], autograph=False)

    def squares(stride: int = 1) -> Iterator[np.ndarray]:
        rng = np.random.default_rng(total)
        for sample in itertools.islice(read_samples(records.folder, *splits), 0, None, stride):
            yield square(VIEWS[view].corrupt(sample.image, rng)[None]).numpy()[0]

    squares_spec = tf.TensorSpec((None, settings.image_size, settings.image_size, 3))
    moments = NO_MOMENTS
    if moments_from:
        moments = Inputs(moments_from.folder).moments
    elif frontend.frozen:
        frozen = tf.function(frontend.frozen, input_signature=[squares_spec], autograph=False)
        some = squares(stride=max(1, total // _PHOTOS_FOR_MOMENTS))
        moments = feature_moments(frozen(batch).numpy() for batch in batched(some))
    store = tf.function(
        lambda batch: frontend.store(batch, moments), [squares_spec], autograph=False
    )

    photos = progress(squares(), f"Encoding {'+'.join(splits)} photos ({view})", total)
    write_inputs(out, photos, store, mirrored, moments.tolist())


def encode_views(
    plan: Plan, cache: StageCache, records: Result
) -> tuple[dict[str, Result], dict[str, Result]]:
    """By view: the inputs that the plan's tasks learn from, and those that test its targets."""
    tasks = all_tasks(plan.facts.tasks)
    pool = {
        view: cache.run(
            f"encode/{view}", prepare_inputs, records, POOL, plan.model, view, view == PLAIN.name
        )
        for view in sorted({tasks[name].view.name for name in plan.known + plan.targets})
    }
    test = {
        view: cache.run(
            f"encode/{view}-test",
            prepare_inputs,
            records,
            ["test"],
            plan.model,
            view,
            moments_from=pool[view],
        )
        for view in sorted({tasks[name].view.name for name in plan.targets})
    }
    return pool, test
