"""`ttn pipeline run` and `ttn pipeline compile`."""

from argparse import Namespace

from pipeline.commands.parsing import (
    Commands,
    Parser,
    add_command,
    add_group,
    add_settings,
    config_from,
)

RUN_FLAGS = "data", "targets", "known", "labels", "votes", "carry_from", "out"


def register(commands: Commands) -> None:
    group = add_group(commands, "pipeline", "Run the pipeline.")
    parser = add_command(group, "run", "Build, score and push models.", _run)
    add_run_flags(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="only print the disk, memory and time that it needs"
    )
    parser = add_command(group, "compile", "Write a run for Kubeflow or Vertex AI.", _compile)
    parser.add_argument("file", metavar="FILE", help=".yaml for Kubeflow, .json for a Vertex job")
    parser.add_argument("--image", required=True, help="a container image with ttn installed")
    add_run_flags(parser)


def add_run_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--data", metavar="DIR", help="your images (default: rendered rooms)")
    add("--targets", metavar="A,B", help="the tasks to build models for")
    add("--known", metavar="A,B", help="the tasks whose labels are free to use, or such as ttnet6")
    add("--labels", metavar="N", help="the budget of target labels: 0, 10, 20%%, all")
    add(
        "--votes",
        "--gamma",
        metavar="FILE",
        help="how related tasks are: a CSV of votes, affinities or a matrix, or `measured`",
    )
    add("--carry-from", metavar="RUN", help="carry a finished run's trunk and TTNet to this data")
    add("--out", metavar="DIR", help="the output folder (default: ttn_out)")
    add_settings(parser)


def _run(arguments: Namespace) -> str:
    from pipeline.running import dry_run, run

    return (dry_run if arguments.dry_run else run)(config_from(arguments, *RUN_FLAGS))


def _compile(arguments: Namespace) -> str:
    from pipeline.compiling import compile_run

    return compile_run(config_from(arguments, *RUN_FLAGS), arguments.image, arguments.file)
