"""The `ttn` command."""

import argparse
import errno
import os
import signal
import sys
import threading

from absl import app

from pipeline.commands import data, evaluate, predict, run, study, tasks, tsn, votes
from pipeline.commands.parsing import BAD_INPUT, Parser
from ttn_keras.errors import InputError

_COMMANDS = run, predict, evaluate, study, tsn, data, votes, tasks
_FAILED = 1
_INTERRUPTED = 130
_NO_ROOM = errno.ENOSPC, errno.EDQUOT
_NO_ROOM_IN_WORDS = *map(os.strerror, _NO_ROOM), "database or disk is full"


def disk_is_full(error: BaseException) -> bool:
    """Whether this error, or any that led to it, comes from a full disk or a used-up quota.

    TensorFlow, Beam's workers and SQLite pass on only the words, in errors of their own types.
    """
    chain = [error]
    for link in chain:
        if isinstance(link, OSError) and link.errno:
            if link.errno in _NO_ROOM:
                return True
        elif not isinstance(link, InputError) and any(w in str(link) for w in _NO_ROOM_IN_WORDS):
            return True
        chain += [e for e in (link.__cause__, link.__context__) if e is not None and e not in chain]
    return False


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = Parser(prog="ttn", description="Vision models for tasks with few labels or none.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        module.register(commands)
    return parser.parse_args(argv[1:])


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a destructor, as it may right after a TensorFlow call."""
    if lost.exc_type is KeyboardInterrupt:  # sent at once, it would land in this hook
        threading.Timer(0.01, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    else:
        sys.__unraisablehook__(lost)


def _dispatch(arguments: argparse.Namespace) -> int:
    try:
        print(arguments.action(arguments).rstrip("\n"))
    except KeyboardInterrupt:
        print(file=sys.stderr)  # ends the line of a progress bar
        return _stop(_INTERRUPTED, "interrupted; what was finished is kept")
    except Exception as error:
        if disk_is_full(error):
            return _stop(_FAILED, "the disk is full; free some space and run the command again")
        if isinstance(error, InputError):
            return _stop(BAD_INPUT, str(error))
        raise
    return 0


def _stop(status: int, message: str) -> int:
    print("ttn:", *message.split(), file=sys.stderr)
    return status


def main(argv: list[str] | None = None) -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    app.run(_dispatch, argv, flags_parser=_parse)
