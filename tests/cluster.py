"""A real Dask cluster on loopback, and a reader that lets a test kill a worker in mid-job."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import psutil

from tests.runs import BIN

_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


@contextmanager
def dask_cluster(folder):
    """Yields the `args` for Beam, and two `workers`, which nothing restarts."""
    from distributed import Client

    folder.mkdir()
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [BIN / "dask", *arguments, *_LOOPBACK, "--scheduler-file", file]
            scratch = {"TMPDIR": str(folder)}
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | scratch))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with Client(scheduler_file=str(file), timeout=180) as client:
            client.wait_for_workers(2, timeout=180)
        for process in scheduler, *workers:
            sockets = psutil.Process(process.pid).net_connections()
            assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        address = json.loads(file.read_text())["address"]
        yield SimpleNamespace(
            args=("--runner=dask", f"--dask_client_address={address}"), workers=workers
        )


def stalling(read, victim, diary):
    """Notes in `diary` who finishes each shard. The victim stops for good halfway through its
    second, and the other worker waits for that, so that both are sure to work."""

    def read_and_stall(ids, *arguments):  # a closure travels whole, so workers need no tests
        pid, stalled, shard = os.getpid(), diary / "stalled", ids[0].replace("/", "_")
        while pid != victim and not stalled.exists():
            time.sleep(0.05)
        for sample in read(ids, *arguments):
            yield sample
            if pid == victim and any(diary.glob(f"{pid}-*")):
                (diary / "draft").write_text(shard)
                (diary / "draft").rename(stalled)
                time.sleep(600)
        (diary / f"{pid}-{shard}").touch()

    return read_and_stall
