"""`ttn evaluate`."""

import os
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from pipeline.commands.parsing import Commands, add_command, add_settings, config_from
from ttn_keras.errors import InputError

if TYPE_CHECKING:
    from etils import epath

_USUAL_OUT = "ttn_evaluation"
_OUR_PAGE = b'<meta name="generator" content="ttn">'


def register(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "Score a model on labelled data.", _evaluate)
    parser.add_argument(
        "model", metavar="MODEL", help="a run's OUT, or a folder under OUT/serving or OUT/models"
    )
    parser.add_argument("--data", metavar="DIR", required=True, help="labelled images")
    parser.add_argument("--tasks", metavar="A,B", help="default: all that MODEL and the data share")
    parser.add_argument(
        "--split",
        choices=["train", "val", "test", "all"],
        help="default: the test split, or all of new data that names none",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        help=f"for report.html and results.json; default: {_USUAL_OUT}, or with --json, no files",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_settings(parser)


def _evaluate(arguments: Namespace) -> str:
    from etils import epath

    from pipeline.output import quietly

    config = config_from(arguments, "data", targets=arguments.tasks)
    tasks = config.targets if arguments.tasks else None
    folder = arguments.out or (None if arguments.json else _USUAL_OUT)
    if out := epath.Path(folder).expanduser() if folder else None:
        _require_free(out)
    with quietly():
        from ttn_keras.report.evaluating import evaluate_on_folder
        from ttn_keras.report.table import format_results

        results = evaluate_on_folder(arguments.model, config, arguments.split, tasks or (), out)
    if arguments.json:
        return results.model_dump_json(indent=2)
    return f"{format_results(results)}\nThe report is {out}/report.html"


def _require_free(out: "epath.Path") -> None:
    """Only an earlier evaluation's files may be replaced."""
    from schemas.results import Results
    from ttn_keras.stored import RUN_MARKER, is_url

    if (out / RUN_MARKER).exists():
        raise InputError(f"{out}: holds a run's own results; use another --out")
    nearest = next((folder for folder in (out, *out.parents) if folder.exists()), None)
    if nearest and not nearest.is_dir():
        raise InputError(f"{out}: expected a folder, found a file")
    if nearest and not is_url(out) and not os.access(nearest, os.W_OK):
        raise InputError(f"{out}: cannot be written to")
    results, page = out / "results.json", out / "report.html"
    evaluated = False
    with suppress(OSError, ValueError):
        evaluated = bool(Results.model_validate_json(results.read_bytes()).evaluated)
    our_page = evaluated and page.exists() and _OUR_PAGE in page.read_bytes()
    for file, ours in (results, evaluated), (page, our_page):
        if file.exists() and not ours:
            raise InputError(f"{file}: `ttn evaluate` did not write it; use another --out")
