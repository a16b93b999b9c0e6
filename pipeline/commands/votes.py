"""`ttn votes`."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from pipeline.commands.parsing import Commands, add_command, add_group, add_settings
from pipeline.commands.tasks import configured_tasks
from ttn_keras.errors import FileError, InputError


def register(commands: Commands) -> None:
    group = add_group(commands, "votes", "Work with votes.")
    template = add_command(group, "template", "Write a sheet of votes to fill in.", _template)
    template.add_argument("--matrix", action="store_true", help="a matrix, not one pair a row")
    template.add_argument("--known", metavar="TASKS", help="the run's known tasks, with commas")
    template.add_argument("--targets", metavar="TASKS", help="the run's targets, with commas")
    template.add_argument("--annotator", metavar="NAME", default="me", help="who will vote")
    template.add_argument("--out", metavar="FILE", help="a new file, in place of standard output")
    add_settings(template)

    summary = "Print the consensus of a file of votes or scores, and report on it."
    aggregate = add_command(group, "aggregate", summary, _aggregate)
    aggregate.add_argument("file", metavar="FILE")
    aggregate.add_argument("--report", metavar="FILE", help="a new file for the report in full")
    add_settings(aggregate)


def _template(arguments: Namespace) -> str:
    from ttn_keras.correlation.template import long_template, matrix_template

    if not arguments.annotator.strip():
        raise InputError("--annotator: the name is empty")
    descriptions = _descriptions(arguments)
    write = matrix_template if arguments.matrix else long_template
    text = write(descriptions, *_roles(arguments, descriptions), arguments.annotator)
    if arguments.out is None:
        return text
    _write_new(arguments.out, text)
    return f"Wrote {arguments.out}. Fill in what you can, and give it to --votes."


def _aggregate(arguments: Namespace) -> str:
    from ttn_keras.correlation.aggregate import aggregate

    result = aggregate(arguments.file, list(_descriptions(arguments)))
    if arguments.report is not None:
        _write_new(arguments.report, result.report(in_full=True))
    print(result.report(), end="", file=sys.stderr)
    return result.csv


def _descriptions(arguments: Namespace) -> dict[str, str]:
    return {name: task.description for name, task in configured_tasks(arguments).items()}


def _roles(arguments: Namespace, tasks: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The known tasks and the targets. With neither flag, every task counts as known."""
    from ttn_keras.correlation.names import TaskNames, spelling
    from ttn_keras.tasks.registry import USUAL_TARGETS, expand_sets

    def listed(text: str | None) -> list[str]:
        parts = filter(None, map(spelling, (text or "").split(",")))
        typed = expand_sets(parts)
        return list(dict.fromkeys(TaskNames(tasks)[name] for name in typed))

    known, targets = listed(arguments.known), listed(arguments.targets)
    if both := [task for task in known if task in targets]:
        raise InputError(f"{both[0]} is in both --known and --targets")
    if known and not targets:
        targets = [task for task in USUAL_TARGETS if task not in known]
    return known or [task for task in tasks if task not in targets], targets


def _write_new(name: str, text: str) -> None:
    try:
        with Path(name).expanduser().open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        raise FileError(name, "already exists; choose another name") from None
    except OSError as error:
        raise FileError(name, f"cannot be written ({error.strerror})") from None
