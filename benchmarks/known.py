"""Known tasks on rendered buildings, for the rows that train."""

import functools
from pathlib import Path

from pydantic import BaseModel

from components.preparation import ingest
from pipeline.planning import make_plan
from pipeline.settings import load_config
from schemas.config import Plan
from ttn_keras.cache import StageCache
from ttn_keras.data.records import POOL
from ttn_keras.methods.parting import part_labels
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.training.features import prepare_inputs
from ttn_keras.training.known import KnownTasks


class _Request(BaseModel):
    preset: str
    settings: list[str]
    mirrored: bool


def request_known(
    folder: Path, preset: str, *settings: str, mirrored: bool = False
) -> tuple[Plan, StageCache, KnownTasks]:
    """Runs the stages, which each side then finds in the cache."""
    request = _Request(preset=preset, settings=list(settings), mirrored=mirrored)
    (folder / "request.json").write_text(request.model_dump_json())
    return open_known(folder)


@functools.cache
def open_known(folder: Path) -> tuple[Plan, StageCache, KnownTasks]:
    request = _Request.model_validate_json((folder / "request.json").read_text())
    flags = {"preset": request.preset, "out": str(folder), "targets": "room_layout"}
    plan = make_plan(load_config(flags, None, ["methods=ttnet", *request.settings]))
    cache = StageCache(plan.cache)
    records = ingest(plan, plan.facts, cache, plan.known + plan.targets)
    inputs = cache.run(
        "encode", prepare_inputs, records, POOL, plan.model, "plain", request.mirrored
    )
    labels = part_labels(plan, cache, records).known
    return plan, cache, KnownTasks(NetworkSpec.of(plan), plan.known, labels, {"plain": inputs})
