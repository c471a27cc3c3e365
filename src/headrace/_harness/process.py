"""Starting a worker under its supervisor, reading from its pipes, and making sure that it ends."""

import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from headrace._harness import linux
from headrace._harness.api.benchmark import Benchmark
from headrace._harness.environment import worker_environment
from headrace._harness.forked import ForkedSupervisor
from headrace._harness.messages import Purpose
from headrace._harness.worker_errors import WorkerError
from headrace._machine import usable_cores
from headrace._results.trial import Record

_BOOT = Path(__file__).parent / "worker/boot.py"


class Launch(Record):
    """How to start a case's workers: a benchmark's `Process`, as it reaches the parent."""

    cores: int | None = None
    env: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    python: str | None = None
    group: str | None = None
    preload: tuple[str, ...] = ()
    preloads_for: str | None = None
    """The values that the benchmark's `preload` hook is given. None if it has no such hook."""
    one_host: bool = False

    @property
    def forks(self) -> bool:
        """Whether each trial is a fork of a worker that has done its slow start."""
        return bool(self.preload) or self.preloads_for is not None


@dataclass(frozen=True)
class WorkerOptions:
    """What holds for every worker of a run."""

    timeout: float
    env: Mapping[str, str] = field(default_factory=worker_environment)
    verbose: bool = False
    """Pass on what workers print, to stderr."""
    python: str | None = None
    """The interpreter, unless a benchmark chooses its own. By default ours."""
    folder: str | None = None
    """Where workers start. By default where we are."""
    purpose: Purpose = "run"
    """What their plans are for."""
    inherited: Benchmark | None = None
    """Makes workers forks of this process, which run this benchmark whatever the target."""

    @property
    def heartbeat(self) -> float:
        """The least time between two of a worker's reports of progress."""
        return min(0.5, self.timeout / 10)


class WorkerProcess:
    """A supervisor, its worker and the pipes to them. When `close` returns, all below them has ended too."""

    def __init__(
        self,
        options: WorkerOptions,
        launch: Launch,
        on_output: Callable[[bytes], None],
        grace: float,
        scratch: str,
    ) -> None:
        """After `close`, the worker has `grace` seconds to clean up, and then `scratch` is removed."""
        self.has_ended = False
        self.supervisor: subprocess.Popen[bytes] | ForkedSupervisor
        self._on_output = on_output
        self._unread = bytearray()
        their_requests, requests = os.pipe()
        their_lifeline, lifeline = os.pipe()
        self._replies, their_replies = os.pipe()
        self._output, their_output = os.pipe()
        self._requests, self._lifeline = os.fdopen(requests, "wb"), lifeline
        self._selector = selectors.PollSelector()
        for pipe in (self._replies, self._output):
            self._selector.register(pipe, selectors.EVENT_READ)

        theirs, env = (their_requests, their_replies, their_lifeline), {**options.env, **launch.env}
        python = launch.python or options.python or sys.executable
        flags = ["-P", "-u"] if options.verbose else ["-P"]
        try:
            with linux.pinned(launch.cores):
                self.cores = usable_cores()
                self.spawned = time.monotonic()
                if options.inherited:
                    ours = (requests, lifeline, self._replies, self._output)
                    self.supervisor = ForkedSupervisor(
                        options.inherited, theirs, their_output, ours, env, options.heartbeat
                    )
                else:
                    self.supervisor = subprocess.Popen(
                        [python, *flags, _BOOT, *map(str, (*theirs, options.heartbeat, grace, scratch))],
                        stdin=subprocess.DEVNULL,
                        stdout=their_output if options.verbose else subprocess.DEVNULL,
                        stderr=their_output,
                        pass_fds=theirs,
                        env=env,
                        cwd=options.folder,
                        start_new_session=True,
                    )
        except (OSError, ValueError) as error:
            self._close_pipes()
            raise WorkerError("failed", f"cannot start {python}: {error}") from None
        finally:
            for pipe in (*theirs, their_output):
                os.close(pipe)

    def write(self, line: bytes) -> None:
        """Send a line. If the worker is dead, the next read says how it died."""
        with suppress(BrokenPipeError):
            self._requests.write(line)
            self._requests.flush()

    def listen(self, until: float) -> bool:
        """Wait for either pipe, at most until that time, and say whether a message's bytes came."""
        ready = [key.fd for key, _ in self._selector.select(min(until - time.monotonic(), 3600))]
        for pipe in ready:
            if not (data := os.read(pipe, 1 << 16)):
                self._selector.unregister(pipe)
                self.has_ended |= pipe == self._replies
            elif pipe == self._replies:
                self._unread += data
            else:
                self._on_output(data)
        return self._replies in ready

    def next_line(self) -> bytes | None:
        """The next whole line that `listen` has read, without its newline."""
        if (end := self._unread.find(b"\n")) < 0:
            return None
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def end_requests(self, patience: float) -> None:
        """Say that no request will follow, and give the worker so many seconds to leave by itself."""
        with suppress(BrokenPipeError):
            self._requests.close()
        deadline = time.monotonic() + patience
        while not self.has_ended and time.monotonic() < deadline:
            self.listen(deadline)

    def close(self) -> None:
        self._close_pipes()
        self.supervisor.wait()

    def _close_pipes(self) -> None:
        self.end_requests(patience=0)
        for pipe in (self._lifeline, self._replies, self._output):
            os.close(pipe)
