"""Runs the library's stages at a tiny size, without TFX or Beam."""

from types import SimpleNamespace

from schemas.config import BankSettings, ModelSettings, TrunkSettings
from schemas.tasks import TaskFacts
from ttn_keras.cache import StageCache
from ttn_keras.correlation.gamma import default_gamma
from ttn_keras.data import records
from ttn_keras.data.labels import prepare_labels
from ttn_keras.data.sources.detect import open_source
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.training.bank import fit_bank
from ttn_keras.training.features import prepare_inputs
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.trunk import train_trunk

KNOWN = ["autoencoding", "reshading", "vanishing_point"]
FACTS = TaskFacts()
SPEC = NetworkSpec(
    settings=ModelSettings(encoder="small", image_size=32, widths=(16, 16)),
    tasks=FACTS,
    heads={"dense": 3, "classes": 17, "regions": 8, "vector": 9, "class": 81, "pair": 6},
)
BANK = BankSettings(members=6, images=8, epochs=2, generated_tasks=4, generated_steps=2)


def write_records(out, source):
    for split, ids in source.splits.items():
        path = records.shard_path(out.folder, split, 0, 1)
        records.write_shard(path, source.read(ids, source.fields))
    records.Manifest(ids=source.splits).save(out.folder)


def train_to_the_bank(data, cache_folder, trunk_steps):
    cache = StageCache(cache_folder)
    stored = cache.run("records", write_records, open_source(data))
    inputs = cache.run("inputs", prepare_inputs, stored, records.POOL, SPEC.settings, "plain", True)
    labels = cache.run("labels", prepare_labels, stored, KNOWN, FACTS, 16)
    known = KnownTasks(SPEC, KNOWN, labels, {"plain": inputs})
    settings = TrunkSettings(steps=trunk_steps, embedding_layers=2)
    trunk = cache.run("trunk", train_trunk, known, settings, 0)
    bank = cache.run("bank", fit_bank, known, trunk, BANK, 0)
    gamma = default_gamma().between(KNOWN, KNOWN)
    return SimpleNamespace(
        cache=cache, records=stored, inputs=inputs, known=known, trunk=trunk, bank=bank, gamma=gamma
    )
