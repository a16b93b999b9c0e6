"""`ttn tasks`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from pipeline.commands.parsing import Commands, add_command, add_settings, config_from

if TYPE_CHECKING:
    from ttn_keras.tasks.task import Task


def register(commands: Commands) -> None:
    add_settings(add_command(commands, "tasks", "List the tasks.", _list))


def configured_tasks(arguments: Namespace) -> dict[str, "Task"]:
    """Ours, and those that the command's settings define."""
    from schemas.tasks import TaskFacts
    from ttn_keras.tasks.python import load_python_tasks
    from ttn_keras.tasks.registry import all_tasks

    return all_tasks(TaskFacts(own=load_python_tasks(config_from(arguments).tasks)))


def _list(arguments: Namespace) -> str:
    tasks = configured_tasks(arguments).values()
    return "\n".join(f"{task.name:<20} {task.description} [{task.unit}]" for task in tasks)
