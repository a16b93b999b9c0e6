"""report.html: one page that needs no network and no script."""

from collections.abc import Mapping

from etils import epath

from schemas.config import Config
from schemas.results import Results
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.evaluation.scoring import Scores


def write_report(
    out: epath.Path,
    results: Results,
    config: Config,
    scores: Mapping[str, Scores] | None = None,
    gamma: Gamma | None = None,
) -> None:
    """Call it once the models are pushed. Give each task's test `scores`, which hold its pictures,
    and give each row `intervals=scores[task].intervals[method]`.
    """
