"""The parts that commands build their arguments from."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from absl.flags import argparse_flags

if TYPE_CHECKING:
    from schemas.config import Config

BAD_INPUT = 2

Commands = argparse._SubParsersAction
Action = Callable[[argparse.Namespace], str]  # returns the text to print


class Parser(argparse_flags.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print(f"{self.prog}: {message}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def add_command(parent: Commands, name: str, summary: str, action: Action | None = None) -> Parser:
    parser = parent.add_parser(name, help=summary, description=summary, inherited_absl_flags=None)
    parser.set_defaults(action=action)
    return parser


def add_group(parent: Commands, name: str, summary: str) -> Commands:
    return add_command(parent, name, summary).add_subparsers(required=True, metavar="COMMAND")


def add_settings(parser: Parser) -> None:
    parser.add_argument("--preset", metavar="NAME", help="smoke, demo, laptop or paper")
    parser.add_argument("--config", metavar="FILE", help="settings as YAML or JSON")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting"
    )


def config_from(arguments: argparse.Namespace, *names: str, **flags: Any) -> "Config":
    """The settings that `add_settings` took, under the named flags and `flags`."""
    from pipeline.settings import load_config

    named = {name: getattr(arguments, name) for name in ("preset", *names)}
    return load_config(named | flags, arguments.config, arguments.set)
