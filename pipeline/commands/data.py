"""`ttn data render`."""

from argparse import Namespace
from pathlib import Path

from pipeline.commands.parsing import Commands, add_command, add_group, add_settings, config_from
from ttn_keras.errors import InputError

_SIZES = {
    "buildings": "how many buildings",
    "points": "points in each building",
    "views": "views of each point",
    "size": "the images' side in pixels",
}


def register(commands: Commands) -> None:
    group = add_group(commands, "data", "Make or check data.")
    render = add_command(group, "render", "Render rooms in Taskonomy's format.", _render)
    render.add_argument("folder", metavar="DIR", help="a new or empty folder")
    for name, meaning in (_SIZES | {"seed": "the same seed gives the same files"}).items():
        render.add_argument(f"--{name}", metavar="N", help=meaning)
    add_settings(render)


def _render(arguments: Namespace) -> str:
    from etils import epath

    from pipeline.output import quietly
    from ttn_keras.stored import atomically

    demo = {name: value for name in _SIZES if (value := getattr(arguments, name)) is not None}
    config = config_from(arguments, "seed", demo=demo)
    folder = epath.Path(Path(arguments.folder).resolve())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{arguments.folder}: exists and is not an empty folder")
    # Drafting inside the folder keeps it in place, since it may be the user's working directory.
    finished = folder / ".rendered"
    with quietly(), atomically(finished) as draft:
        from components.rendering import write_buildings

        write_buildings(draft, config.demo, config.seed, config.beam)
    for entry in list(finished.iterdir()):
        entry.rename(folder / entry.name)
    finished.rmdir()
    views = config.demo.buildings * config.demo.points * config.demo.views
    return f"Wrote {views} views of {config.demo.buildings} buildings to {arguments.folder}"
