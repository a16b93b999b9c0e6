"""Lets a command that trains run on every machine that TF_CONFIG names."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec

from pipeline.output import quietly
from ttn_keras.errors import InputError
from ttn_keras.progress import say
from ttn_keras.team import ChiefEnded, team, wait_for_chief

Arguments = ParamSpec("Arguments")


def as_a_team(command: Callable[Arguments, str]) -> Callable[Arguments, str]:
    @functools.wraps(command)
    def joined(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        if team().size == 1:
            return command(*args, **kwargs)
        say(f"Waiting for all {team().size} processes of TF_CONFIG")
        with quietly():
            from tensorflow import errors

            from ttn_keras.training.devices import strategy

            strategy()
        try:
            with suppress(ChiefEnded):
                summary = command(*args, **kwargs)
                if not team().following:
                    return summary
                wait_for_chief(lambda: False)  # or it would take this exit for a failure
        except (errors.AbortedError, errors.CancelledError, errors.UnavailableError) as error:
            raise InputError(
                "TF_CONFIG: another process has stopped; start them all again to resume"
            ) from error
        return "The chief has ended. Its own output says how."

    return joined
