"""`ttn tsn train`."""

from argparse import Namespace

from pipeline.commands.parsing import Commands, add_command, add_group, add_settings, config_from


def register(commands: Commands) -> None:
    group = add_group(commands, "tsn", "One model for several labelled tasks.")
    parser = add_command(group, "train", "Train, score and push a Task Switching Network.", _train)
    add = parser.add_argument
    add("--data", metavar="DIR", help="your labelled images (default: rendered rooms)")
    add("--tasks", metavar="A,B", help="dense tasks (default: NYUD's or PASCAL's, where labelled)")
    add("--out", metavar="DIR", help="the output folder (default: ttn_out)")
    add_settings(parser)


def _train(arguments: Namespace) -> str:
    from pipeline.switching import train

    return train(config_from(arguments, "data", "out", targets=arguments.tasks))
