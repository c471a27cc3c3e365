"""What runs inside a Dask worker. It only starts an agent and passes lines on, so that nothing of Dask's
process (its threads, its allocator, its interpreter lock) comes near a trial or the monitor."""

import os
import platform
import select
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from headrace._harness import linux
from headrace._machine import usable_cores

TOPIC = "headrace"

Identity = tuple[str, str, int]

_SECONDS_BETWEEN_CHECKS = 0.25
_SECONDS_TO_LEAVE = 30.0  # More than a `prepare` hook gets for its clean-up.
_ANSWER = b'{"kind": "done"'
_orders: dict[str, IO[bytes]] = {}
_answers: dict[str, str] = {}


def identify() -> Identity:
    """What tells this host from others, its name, and how many cores this worker may use.

    Containers on one machine have names of their own, but share its boot id as they do its caches.
    """
    given = os.environ.get("HEADRACE_HOST")
    return given or linux.boot_id() or platform.node(), given or platform.node(), usable_cores()


def hold(key: str) -> int:
    """The task. It occupies the worker until the agent ends or nobody wants it any more."""
    import distributed

    worker: Any = distributed.get_worker()
    agent = subprocess.Popen(
        [sys.executable, "-P", "-m", "headrace._harness.cluster.agent"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert agent.stdin
    assert agent.stdout
    _orders[key] = agent.stdin
    try:
        with _without_profiler(worker):
            for line in _lines(agent.stdout.fileno(), lambda: _is_wanted(worker, key)):
                text = line.decode(errors="replace")
                if line.startswith(_ANSWER):
                    _answers[key] = text
                worker.log_event(TOPIC, [key, None if line.startswith(_ANSWER) else text])
    finally:
        _answers.pop(key, None)
        del _orders[key]
        for pipe in (agent.stdin, agent.stdout):  # The agent takes the end of its orders as a signal.
            with suppress(OSError):
                pipe.close()
        try:
            agent.wait(_SECONDS_TO_LEAVE)
        except subprocess.TimeoutExpired:
            agent.kill()
    return agent.wait()


def tell(key: str, line: str) -> bool:
    """False if the agent is gone. If this raised, Dask would log the line, with the `--env` values."""
    try:
        pipe = _orders[key]
        pipe.write(line.encode() + b"\n")
        pipe.flush()
    except (KeyError, OSError, ValueError):
        return False
    return True


def collect(key: str) -> str | None:
    """The answer that an event without a line has announced, or None if the agent is gone.

    A plan holds the axes with their secrets, and the scheduler keeps its events for any client to read.
    """
    return _answers.pop(key, None)


def _lines(pipe: int, is_wanted: Callable[[], bool]) -> Iterator[bytes]:
    events, unfinished = select.poll(), bytearray()
    events.register(pipe, select.POLLIN)
    while is_wanted():
        if events.poll(_SECONDS_BETWEEN_CHECKS * 1000):
            if not (data := os.read(pipe, 1 << 16)):
                return
            unfinished += data
            if b"\n" in data:
                *lines, unfinished = unfinished.split(b"\n")
                yield from map(bytes, lines)


def _is_wanted(worker: Any, key: str) -> bool:
    """Dask cannot interrupt a task, but marks it as cancelled when its client is done or dead."""
    task = worker.state.tasks.get(key)
    return task is not None and task.state != "cancelled" and worker.status.name not in ("closing", "closed")


@contextmanager
def _without_profiler(worker: Any) -> Iterator[None]:
    """It would wake a hundred times a second to sample this task, which does nothing but wait."""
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
