"""What `ttn data check` tells its user."""

import os
import shlex
import textwrap
from collections.abc import Sequence

from schemas.config import Config
from ttn_keras.data.checking import Findings
from ttn_keras.tasks.registry import USUAL_TARGETS

_PROBLEMS_SHOWN = 20
_OTHER_TARGETS = "segment_semantic", "object_detection"


def next_command(findings: Findings, config: Config, settings: Sequence[tuple[str, str]]) -> str:
    """A run with the check's own flags. Data that labels no usual target is aimed at its own."""
    flags = [("--data", str(config.data)), *settings]
    trainable = {task for task, counts in findings.labelled.items() if counts["train"]}
    others = [t for t in _OTHER_TARGETS if t in trainable and t not in (config.known or ())]
    if others and not (config.targets or config.tasks or trainable & {*USUAL_TARGETS}):
        flags.append(("--targets", ",".join(others)))
    given = (f"{flag}{'=' if text[:1] == '-' else ' '}{_quoted(text)}" for flag, text in flags)
    return " ".join(["ttn pipeline run", *given])


def _quoted(text: str) -> str:
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"


def printable(text: str) -> str:
    """Spells out control characters, with which a file's name could drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def describe(findings: Findings) -> str:
    lines = [*_contents(findings), *_health(findings)] if findings.layout else []
    if findings.next:
        lines += ["", "Next:", f"  {findings.next}"]
    return "\n".join(map(printable, lines))


def _contents(findings: Findings) -> list[str]:
    splits = ", ".join(f"{count:,} {split}" for split, count in findings.splits.items())
    lines = [f"Layout: {findings.layout}", f"Images: {findings.examples:,} ({splits})"]
    lines += [f"Note: {note}" for note in findings.notes]
    if stored := [task for task in findings.tasks if task not in findings.photo_tasks]:
        width = max(map(len, ["Task", *stored]))
        lines += ["", f"{'Task':<{width}}" + "".join(f"{split:>9}" for split in findings.splits)]
        for task in stored:
            counts = findings.labelled[task].values()
            lines.append(f"{task:<{width}}" + "".join(f"{count:>9,}" for count in counts))
    photo_tasks = f"From the photo alone, for every image: {', '.join(findings.photo_tasks)}"
    return [*lines, "", *textwrap.wrap(photo_tasks, 100, subsequent_indent="  ")]


def _health(findings: Findings) -> list[str]:
    if not findings.checked:
        return []
    scope = f"Checked all {findings.checked:,} images"
    if findings.checked < findings.examples:
        scope = f"Checked an even sample of {findings.checked:,} images (--all checks every one)"
    count = len(findings.problems)
    verdict = f"{count:,} problem{'s' * (count > 1)}" if count else "nothing is damaged"
    skipped = ", which a run will skip" if count and findings.usable else ""
    lines = ["", f"{scope}: {verdict}{skipped}."]
    lines += [
        f"  {problem.file}: {problem.cause}" for problem in findings.problems[:_PROBLEMS_SHOWN]
    ]
    if count > _PROBLEMS_SHOWN:
        lines.append(f"  and {count - _PROBLEMS_SHOWN:,} more, which --json lists")
    return [*lines, *(f"Warning: {warning}" for warning in findings.warnings)]
