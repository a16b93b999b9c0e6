"""`ttn evaluate`."""

from argparse import Namespace

from pipeline.commands.parsing import Commands, add_command, add_settings, config_from
from ttn_keras.errors import InputError


def register(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "Score a model on labelled data.", _evaluate)
    parser.add_argument("model", metavar="MODEL", help="a folder under OUT/serving or OUT/models")
    parser.add_argument("--data", metavar="DIR", required=True, help="labelled images")
    parser.add_argument(
        "--split",
        choices=["train", "val", "test", "all"],
        help="default: the test split, or all of new data that names none",
    )
    parser.add_argument("--out", metavar="DIR", help="also write results.json here")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_settings(parser)


def _evaluate(arguments: Namespace) -> str:
    from etils import epath

    from pipeline.output import quietly
    from ttn_keras.stored import RUN_MARKER, write_document

    config = config_from(arguments, "data")
    destination = epath.Path(arguments.out) / "results.json" if arguments.out else None
    if destination and (destination.parent / RUN_MARKER).exists():
        raise InputError(f"{arguments.out}: holds a run's own results; use another --out")
    if destination and any(up.exists() and not up.is_dir() for up in destination.parents):
        raise InputError(f"{arguments.out}: expected a folder, found a file")
    with quietly():
        from ttn_keras.report.evaluating import evaluate_on_folder
        from ttn_keras.report.table import format_results

        results = evaluate_on_folder(arguments.model, config, arguments.split)
    if destination:
        write_document(destination, results)
    return results.model_dump_json(indent=2) if arguments.json else format_results(results)
