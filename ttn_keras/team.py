"""The processes that TF_CONFIG names. All train together, and the chief does everything else."""

import functools
import json
import os
import socket
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

from ttn_keras.errors import InputError

_POLL_SECONDS = 0.2
_ANSWER_SECONDS = 60


class ChiefEnded(Exception):  # noqa: N818
    """There is nothing left for a follower to do."""


class Team(NamedTuple):
    size: int = 1
    chief: str = ""  # host:port
    following: bool = False


@functools.cache
def team() -> Team:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not (cluster := config.get("cluster")):
            return Team()
        members = [*cluster.get("chief", ()), *cluster.get("worker", ())]
        role, index = config["task"]["type"], int(config["task"]["index"])
        return Team(len(members), members[0], members.index(cluster[role][index]) > 0)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"TF_CONFIG: expected JSON with a cluster, and a task that is its chief or one of its "
            f"workers ({error!r})"
        ) from None


@functools.cache
def followers_folder() -> tempfile.TemporaryDirectory:
    """Takes the place of the output folder, which is the chief's."""
    return tempfile.TemporaryDirectory(prefix="ttn-")


def wait_for_chief(done: Callable[[], bool]) -> None:
    host, _, port = team().chief.rpartition(":")
    while not done():
        try:
            socket.create_connection((host.strip("[]"), int(port)), _ANSWER_SECONDS).close()
        except OSError:
            raise ChiefEnded from None
        time.sleep(_POLL_SECONDS)
