"""Lets a command that trains run on every machine that TF_CONFIG names."""

import functools
import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec

from pipeline.output import quietly
from schemas.config import Config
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
            _require_agreement(next(x for x in args if isinstance(x, Config)))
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


def _require_agreement(config: Config) -> None:
    """Otherwise a follower would wait for a stage that the chief keeps elsewhere, for ever."""
    from pipeline.planning import absolute_paths
    from ttn_keras.cache import code_hash
    from ttn_keras.stored import path_from
    from ttn_keras.training.devices import all_agree

    settled = config.model_copy(update=absolute_paths(config))
    work = settled.model_dump_json(exclude={"out", "beam"}) + code_hash("pipeline.dag")
    if not all_agree(hashlib.sha256(work.encode()).digest()):
        raise InputError(
            "TF_CONFIG: the processes differ in their settings, paths, release of ttn or libraries"
        )
    token = path_from(str(settled.cache)) / ".team"
    if not team().following:
        token.parent.mkdir(parents=True, exist_ok=True)
        token.write_bytes(uuid.uuid4().bytes)
    all_agree(b"written")
    if not all_agree(token.read_bytes() if token.exists() else bytes(16)):
        raise InputError(f"TF_CONFIG: {settled.cache} must be on a file system that all share")
