"""`ttn data check` and `ttn data render`."""

import json
from argparse import Namespace
from pathlib import Path

from pipeline.commands.parsing import Commands, add_command, add_group, add_settings, config_from
from ttn_keras.errors import InputError

_RENDERED = ".rendered"
_SIZES = {
    "buildings": "how many buildings",
    "points": "points in each building",
    "views": "views of each point",
    "size": "the images' side in pixels",
}


def register(commands: Commands) -> None:
    group = add_group(commands, "data", "Make or check data.")
    check = add_command(group, "check", "Say what data can label, and what is damaged.", _check)
    check.add_argument("data", metavar="DIR", help="your images, as for `ttn pipeline run --data`")
    check.add_argument("--json", action="store_true", help="print the findings as JSON")
    check.add_argument("--all", action="store_true", help="decode every file of a large set")
    add_settings(check)
    render = add_command(group, "render", "Render rooms in Taskonomy's format.", _render)
    render.add_argument("folder", metavar="DIR", help="a new or empty folder")
    for name, meaning in (_SIZES | {"seed": "the same seed gives the same files"}).items():
        render.add_argument(f"--{name}", metavar="N", help=meaning)
    add_settings(render)


def _check(arguments: Namespace) -> str:
    from pipeline.check_report import describe, next_command, printable
    from ttn_keras.data.checking import Findings, check_data

    try:
        config = config_from(arguments, "data")
    except InputError as error:
        (findings := Findings()).refuse(error, arguments.config or "--set")
    else:
        findings = check_data(config, arguments.all)
    if findings.usable:
        named = [("--preset", arguments.preset), ("--config", arguments.config)]
        flags = [*named, *(("--set", assignment) for assignment in arguments.set)]
        findings.next = next_command(findings, config, [flag for flag in flags if flag[1]])
    text = json.dumps(findings.model_dump(), indent=2) if arguments.json else describe(findings)
    if findings.usable:
        return text
    if text:
        print(text, flush=True)
    raise InputError(printable(str(findings.error)))


def _render(arguments: Namespace) -> str:
    from pipeline.output import quietly
    from ttn_keras.stored import atomically, is_url, path_from

    demo = {name: value for name in _SIZES if (value := getattr(arguments, name)) is not None}
    config = config_from(arguments, "seed", demo=demo)
    typed = arguments.folder
    folder = path_from(typed if is_url(typed) else Path(typed).resolve())
    entries = list(folder.iterdir()) if folder.is_dir() else [folder] * folder.exists()
    if not all(entry.match(f".{_RENDERED}.*.partial") for entry in entries):
        raise InputError(f"{arguments.folder}: exists and is not an empty folder")
    for left_by_a_kill in entries:
        left_by_a_kill.rmtree()
    # Drafting inside the folder keeps it in place, since it may be the user's working directory.
    finished = folder / _RENDERED
    with quietly(), atomically(finished) as draft:
        from components.rendering import write_buildings

        write_buildings(draft, config.demo, config.seed, config.beam)
    for entry in list(finished.iterdir()):
        entry.rename(folder / entry.name)
    finished.rmdir()
    views = config.demo.buildings * config.demo.points * config.demo.views
    return f"Wrote {views} views of {config.demo.buildings} buildings to {arguments.folder}"
