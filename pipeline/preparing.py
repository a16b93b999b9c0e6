"""Records for the commands that run stages outside the TFX graph."""

from collections.abc import Sequence

from etils import epath

from components.preparation import ingest
from pipeline.planning import absolute_paths, require_among
from pipeline.survey import Survey
from schemas.config import Config, DataFacts
from ttn_keras.cache import Result, StageCache


def ingest_for(
    config: Config, names: Sequence[str], survey: Survey | None = None
) -> tuple[StageCache, Result, DataFacts]:
    """Ingests the data with these tasks' labels, which it must have.

    A `survey` of the same data saves listing, counting and hashing it again.
    """
    data, paths = survey or Survey(config), absolute_paths(config)
    require_among("task", names, data.tasks)
    for name in names:
        data.require_labels(name, "train")
    cache = StageCache(paths["cache"], tensorboard=epath.Path(paths["out"]) / "tensorboard")
    facts = data.facts()
    return cache, ingest(config, facts, cache, names), facts
