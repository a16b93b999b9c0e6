"""`ttn study`."""

from argparse import Namespace

from pipeline.commands.parsing import Commands, add_command, config_from
from pipeline.commands.run import RUN_FLAGS, add_run_flags


def register(commands: Commands) -> None:
    parser = add_command(commands, "study", "Run one of the papers' studies.", _study)
    parser.add_argument("name", metavar="NAME", nargs="?", help="one of those that --list shows")
    parser.add_argument("--list", action="store_true", help="list the studies")
    parser.add_argument("--seeds", metavar="N", help="how many times to repeat the training")
    add_run_flags(parser)


def _study(arguments: Namespace) -> str:
    from pipeline.studying import list_studies, run_study, study_named

    if arguments.list:
        return list_studies()
    name = study_named(arguments.name)
    seeds = None if arguments.seeds is None else {"seeds": arguments.seeds}
    return run_study(name, config_from(arguments, *RUN_FLAGS, study=seeds))
