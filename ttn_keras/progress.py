"""Progress bars with the time left, on a stream that library noise does not reach."""

import sys
from collections.abc import Iterable
from typing import TextIO, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

_stream: TextIO | None = None


def show_on(stream: TextIO | None) -> None:
    """Sends progress to `stream`; None means standard error."""
    global _stream
    _stream = stream


def say(message: str) -> None:
    tqdm.write(message, file=_stream or sys.stderr)


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    stream = _stream or sys.stderr
    return tqdm(
        items,
        desc=title,
        total=total,
        file=stream,
        delay=2,  # quick steps stay silent
        mininterval=0.5 if stream.isatty() else 20,
        bar_format="{desc:<36} {percentage:3.0f}% {bar:20} {elapsed} done, {remaining} left",
    )
