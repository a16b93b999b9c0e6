from types import SimpleNamespace

import pytest

from pipeline.settings import load_config
from schemas.config import DataFacts, Plan
from tests.stages import FACTS, write_records
from ttn_keras.cache import StageCache
from ttn_keras.data.labels import prepare_labels
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.detect import open_source
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.training.features import prepare_inputs
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.stages import bank_stage, trunk_stage


def train_full_bank(data, cache_folder, preset, names, *assignments):
    """Runs the full space's stages up to the bank."""
    config = load_config({"preset": preset}, None, ["model.space=full", *assignments])
    cache = StageCache(cache_folder)
    facts = DataFacts(tasks=FACTS, rendered=True, border=0, heads={"dense": 3, "vector": 9})
    filled = {"known": names, "targets": "normal", "methods": "ttnet", "cache": str(cache.root)}
    plan = Plan.model_validate(dict(config) | filled | {"facts": facts})
    stored = cache.run("records", write_records, open_source(data))
    inputs = cache.run("inputs", prepare_inputs, stored, POOL, plan.model, "plain", True)
    side = plan.model.image_size
    labels = cache.run("labels", prepare_labels, stored, [*names, "normal"], FACTS, side)
    known = KnownTasks(NetworkSpec.of(plan), names, labels, {"plain": inputs})
    trunk = trunk_stage(plan, cache, known)
    bank = bank_stage(plan, cache, known, trunk)
    return SimpleNamespace(plan=plan, cache=cache, known=known, trunk=trunk, bank=bank)


@pytest.fixture(scope="session")
def fit_bank(rendered_data, tmp_path_factory):
    return lambda *asked: train_full_bank(rendered_data, tmp_path_factory.mktemp("cache"), *asked)
