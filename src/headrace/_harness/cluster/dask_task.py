"""What runs inside a Dask worker. It only starts an agent and passes messages on, so that nothing of Dask's
process (its threads, its allocator, its interpreter lock) comes near a trial or the monitor."""

import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from headrace._harness import linux
from headrace._harness.messages import BenchmarkList, decode
from headrace._machine import usable_cores

TOPIC = "headrace"

_SECONDS_BETWEEN_CHECKS = 0.25
_SECONDS_TO_LEAVE = 30.0  # More than a `prepare` hook gets for its clean-up.
_request_pipes: dict[str, IO[bytes]] = {}
_withheld: dict[str, bytes] = {}


class WorkerInfo(NamedTuple):
    """The host that a Dask worker is on, and how many of its cores the worker may use."""

    host_id: str
    host_name: str
    cores: int


def worker_info() -> WorkerInfo:
    """Containers on one machine are one host: they share its boot id, as they do its caches."""
    given = os.environ.get("HEADRACE_HOST")
    return WorkerInfo(given or linux.boot_id() or platform.node(), given or platform.node(), usable_cores())


def run_agent(key: str) -> str:
    """Run an agent until it ends or this task is cancelled, and give the last line that it printed."""
    import distributed

    worker: Any = distributed.get_worker()
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb") as lines, tempfile.TemporaryFile() as output, ThreadPoolExecutor(1) as thread:
        with os.fdopen(theirs, "wb"):
            agent = subprocess.Popen(
                [sys.executable, "-P", "-m", "headrace._harness.cluster.agent", str(theirs)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs],
                start_new_session=True,
            )
        assert agent.stdin
        _request_pipes[key] = agent.stdin
        publishing = thread.submit(_publish, worker, key, lines)
        try:
            with _without_profiler(worker):
                while _is_wanted(worker, key) and not publishing.done():
                    wait([publishing], _SECONDS_BETWEEN_CHECKS)
        finally:
            with suppress(OSError):
                _request_pipes.pop(key).close()  # This tells the agent to end.
            with suppress(subprocess.TimeoutExpired):
                agent.wait(_SECONDS_TO_LEAVE)
            agent.kill()
            agent.wait()
            wait([publishing])
            _withheld.pop(key, None)
        publishing.result()
        output.seek(0)
        return output.read().decode(errors="replace").strip().rpartition("\n")[2]


def send(key: str, line: bytes) -> bool:
    """Give an agent a request, and say whether it is there. If this raised, Dask would log the secrets."""
    try:
        _request_pipes[key].write(line)
        _request_pipes[key].flush()
    except (KeyError, OSError, ValueError):
        return False
    return True


def collect(key: str) -> bytes | None:
    """The message that `_publish` has withheld, or None if the agent is gone."""
    return _withheld.pop(key, None)


def _publish(worker: Any, key: str, lines: IO[bytes]) -> None:
    """Make each of the agent's messages a Dask event. The scheduler keeps those for any client to read, so
    a plan, whose axes have their secrets, is announced by an empty event and left for `collect`."""
    for line in lines:
        if isinstance(decode(line), BenchmarkList):
            _withheld[key] = line
            worker.log_event(TOPIC, [key, None])
        else:
            worker.log_event(TOPIC, [key, line.decode()])


def _is_wanted(worker: Any, key: str) -> bool:
    """Dask cannot interrupt a task, but marks it as cancelled when its client is done or dead."""
    task = worker.state.tasks.get(key)
    return task is not None and task.state != "cancelled" and worker.status.name not in ("closing", "closed")


@contextmanager
def _without_profiler(worker: Any) -> Iterator[None]:
    """Pause Dask's profiler, which would wake a hundred times a second to sample a task that only waits."""
    profiler = worker.periodic_callbacks.get("profile")
    if not (profiler and profiler.is_running()):
        yield
        return
    worker.loop.add_callback(profiler.stop)
    try:
        yield
    finally:
        with suppress(RuntimeError):  # The loop has closed with its worker.
            worker.loop.add_callback(profiler.start)
