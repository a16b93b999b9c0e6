"""report.html: one page that needs no network and no script."""

import shlex
from collections.abc import Mapping

import jinja2
import yaml
from etils import epath

from schemas.config import Config, Plan
from schemas.results import Results
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.evaluation.glossary import number, term
from ttn_keras.evaluation.ransac import RANSAC
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.methods.registry import CONTROLS
from ttn_keras.report.answers import answer_for
from ttn_keras.report.curves import training_charts
from ttn_keras.report.table import left_out_means
from ttn_keras.stored import atomically

_SCORING_SETTINGS = {"data", "tasks", "read", "ingest"}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ttn_keras.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(number=number, quoted=shlex.quote, thousands="{:,}".format)
_TEMPLATES.globals.update(term=term, controls={RANSAC, *(method.name for method in CONTROLS)})


def write_report(
    out: epath.Path,
    results: Results,
    config: Config,
    scores: Mapping[str, Scores] | None = None,
    gamma: Gamma | None = None,
) -> None:
    """Call it once the models are pushed. Each task's test `scores` hold its pictures."""
    settings = config.model_dump(
        mode="json", include=_SCORING_SETTINGS if results.evaluated else None, exclude={"facts"}
    )
    members = (config.known or ()) if config.model.space == "full" else ()
    page = _TEMPLATES.get_template("page.html").render(
        out=str(out),
        results=results,
        config=config,
        plan=config if isinstance(config, Plan) else None,  # only a pipeline run has one
        answers=[answer_for(task, results, out) for task in results.rows_by_task()],
        cases={task: found.cases for task, found in (scores or {}).items()},
        gamma=gamma,
        left_out=list(left_out_means(results.leave_one_out)),
        charts=[] if results.evaluated else training_charts(out / "tensorboard", results, members),
        settings=yaml.safe_dump(settings, sort_keys=False, allow_unicode=True),
    )
    with atomically(out / "report.html") as draft:
        draft.write_bytes(page.encode())
