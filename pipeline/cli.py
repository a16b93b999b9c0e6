"""The `ttn` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import sys
from typing import NoReturn

from absl import app
from absl.flags import argparse_flags

from ttn_keras.errors import InputError

_BAD_INPUT = 2
_INTERRUPTED = 130


class _Parser(argparse_flags.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print(f"{self.prog}: {message}", file=sys.stderr)
        sys.exit(_BAD_INPUT)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="ttn", description="Vision models for tasks with few labels or none.")
    groups = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(parent: argparse._SubParsersAction, name: str, summary: str) -> _Parser:
        return parent.add_parser(name, help=summary, description=summary, inherited_absl_flags=None)

    def group(name: str, summary: str) -> argparse._SubParsersAction:
        return command(groups, name, summary).add_subparsers(required=True, metavar="COMMAND")

    def add_settings(subcommand: _Parser) -> None:
        subcommand.add_argument("--preset", metavar="NAME", help="smoke, demo, laptop or paper")
        subcommand.add_argument("--config", metavar="FILE", help="settings as YAML or JSON")
        subcommand.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting"
        )

    run = command(group("pipeline", "Run the pipeline."), "run", "Build, score and push models.")
    run.add_argument("--data", metavar="DIR", help="your images (default: rendered rooms)")
    run.add_argument("--targets", metavar="A,B", help="the tasks to build models for")
    run.add_argument("--known", metavar="A,B", help="the tasks whose labels are free to use")
    run.add_argument("--labels", metavar="N", help="the budget of target labels: 0, 10, 20%%, all")
    run.add_argument("--votes", metavar="FILE", help="votes on how related tasks are, as CSV")
    run.add_argument("--out", metavar="DIR", help="the output folder (default: ttn_out)")
    add_settings(run)
    run.set_defaults(command="run_pipeline")

    evaluate = command(groups, "evaluate", "Score a model on labelled data.")
    evaluate.add_argument("model", metavar="MODEL", help="a folder under OUT/serving or OUT/models")
    evaluate.add_argument("--data", metavar="DIR", required=True, help="labelled images")
    evaluate.add_argument(
        "--split",
        choices=["train", "val", "test", "all"],
        help="default: the test split, or all of new data that names none",
    )
    evaluate.add_argument("--out", metavar="DIR", help="also write results.json here")
    evaluate.add_argument("--json", action="store_true", help="print JSON instead of a table")
    evaluate.set_defaults(command="evaluate")

    render = command(group("data", "Make data."), "render", "Render rooms in Taskonomy's format.")
    render.add_argument("folder", metavar="DIR", help="a new or empty folder")
    for name, meaning in (
        ("buildings", "how many buildings"),
        ("points", "points in each building"),
        ("views", "views of each point"),
        ("size", "the images' side in pixels"),
        ("seed", "the same seed gives the same files"),
    ):
        render.add_argument(f"--{name}", metavar="N", help=meaning)
    add_settings(render)
    render.set_defaults(command="render")

    aggregate = command(
        group("votes", "Work with votes."), "aggregate", "Run Dawid-Skene on a CSV."
    )
    aggregate.add_argument("file", metavar="FILE")
    aggregate.set_defaults(command="aggregate_votes")

    command(groups, "tasks", "List the tasks.").set_defaults(command="list_tasks")
    return parser.parse_args(argv[1:])


def _dispatch(arguments: argparse.Namespace) -> int:
    from pipeline import commands

    try:
        print(getattr(commands, arguments.command)(arguments).rstrip("\n"))
    except InputError as error:
        print("ttn:", " ".join(str(error).split()), file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("\nttn: interrupted; finished stages are kept for the next run", file=sys.stderr)
        return _INTERRUPTED
    return 0


def main(argv: list[str] | None = None) -> None:
    app.run(_dispatch, argv, flags_parser=_parse)
