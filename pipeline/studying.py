"""One study, from a configuration to its files and its summary."""

import io

from pipeline.output import quietly, working_in
from pipeline.study_files import StudyFiles
from pipeline.teamwork import as_a_team
from schemas.config import Config
from schemas.study import QUESTIONS
from ttn_keras.errors import InputError

_DOTS_PER_INCH = 80


def list_studies() -> str:
    return "\n".join(f"{name:<13}{question}" for name, question in QUESTIONS.items())


def study_named(text: str | None) -> str:
    name = (text or "").strip().lower().replace("_", "-")
    if name not in QUESTIONS:
        cause = f"unknown study {text!r}" if text else "name a study"
        raise InputError(f"{cause}; choose from {', '.join(QUESTIONS)}")
    return name


@as_a_team
def run_study(name: str, config: Config) -> str:
    """Returns the summary to print. Imports wait until their noise has somewhere to go."""
    with quietly():
        import pandas as pd

        from pipeline.capacity import Machine, require_room
        from pipeline.planning import absolute_paths
        from pipeline.study_planning import StudyPlanner
        from ttn_keras.studies.registry import STUDIES
        from ttn_keras.studies.rows import rows_as_csv, summarise

        settled = config.model_copy(update=absolute_paths(config))
        files = StudyFiles(settled.out, name)
        files.require_ours()
        study = STUDIES[name](settled, StudyPlanner(settled))
        for plan in study.plans:
            require_room(plan, Machine.here(plan.cache), config.study.seeds)
    with working_in(settled.out):
        frame, picture = pd.DataFrame(study.rows()), io.BytesIO()
        study.figure(frame).savefig(picture, format="png", dpi=_DOTS_PER_INCH)
        settings = settled.model_dump_json(indent=2) + "\n"
        texts = {"csv": rows_as_csv(frame).encode(), "json": settings.encode()}
        files.write(texts | {"png": picture.getvalue()})
        summary = summarise(study.summary(frame))
    written = ", ".join(path.name for path in files.paths.values())
    return f"{QUESTIONS[name]}\n{summary}\n\n{written} and the log are in {config.out}"
