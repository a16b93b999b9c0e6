"""The `ttn` command."""

import argparse
import sys

from absl import app

from pipeline.commands import data, evaluate, run, study, tasks, tsn, votes
from pipeline.commands.parsing import BAD_INPUT, Parser
from ttn_keras.errors import InputError

_COMMANDS = run, evaluate, study, tsn, data, votes, tasks
_INTERRUPTED = 130


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = Parser(prog="ttn", description="Vision models for tasks with few labels or none.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        module.register(commands)
    return parser.parse_args(argv[1:])


def _dispatch(arguments: argparse.Namespace) -> int:
    try:
        print(arguments.action(arguments).rstrip("\n"))
    except InputError as error:
        print("ttn:", " ".join(str(error).split()), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("\nttn: interrupted; finished stages are kept for the next run", file=sys.stderr)
        return _INTERRUPTED
    return 0


def main(argv: list[str] | None = None) -> None:
    app.run(_dispatch, argv, flags_parser=_parse)
