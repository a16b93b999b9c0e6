"""`ttn tasks`."""

from argparse import Namespace

from pipeline.commands.parsing import Commands, add_command


def register(commands: Commands) -> None:
    add_command(commands, "tasks", "List the tasks.", _list)


def _list(arguments: Namespace) -> str:
    from ttn_keras.tasks.registry import all_tasks

    return "\n".join(f"{t.name:<21}{t.description} [{t.unit}]" for t in all_tasks().values())
