"""The parent's handle on one worker: starting it, talking to it, and making sure that it ends."""

import json
import math
import os
import re
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from headrace._harness import linux
from headrace._harness.api.benchmark import Benchmark
from headrace._harness.environment import worker_environment
from headrace._harness.forked import ForkedSupervisor
from headrace._harness.monitor import Monitor
from headrace._harness.worker_text import KEPT_OUTPUT, Printout, redacted
from headrace._machine import usable_cores
from headrace._results.errors import InputError
from headrace._results.redaction import Redactor
from headrace._results.trial import Record

Message = dict[str, Any]

_BOOT = Path(__file__).parent / "worker/boot.py"
_SECONDS_TO_EXIT = 1.0  # Enough for exit handlers to remove their files; leftover threads get no more.


class Launch(Record):
    """A benchmark's `Process`, as it reaches the parent."""

    cores: int | None = None
    env: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    python: str | None = None
    group: str | None = None
    preload: tuple[str, ...] = ()
    one_host: bool = False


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
    inherited: Benchmark | None = None
    """Makes workers forks of this process, which run this benchmark whatever the target."""


class WorkerError(Exception):
    """A request got no answer: the benchmark raised, or the worker died or fell silent."""

    def __init__(self, status: Literal["failed", "timeout"], reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.detail = detail[-KEPT_OUTPUT:] or None


class OutOfTimeError(Exception):
    """The budget has ended, which is no fault of the trial's."""


class Worker:
    """A supervisor and its worker. When the `with` block has ended, so has everything below them."""

    def __init__(
        self, options: WorkerOptions, launch: Launch | None = None, *, grace: float = 0, scratch: str = ""
    ) -> None:
        launch = launch or Launch()
        self._options = options
        self._pid: int | None = None
        self._inbox = bytearray()
        self._redactor = Redactor(options.env)
        self._printout = Printout(lambda text: self._redactor.text(text), options.verbose)
        self._ended = False
        self._deadline = math.inf
        (requests, to_worker), (self._replies, replies), (lifeline, held) = os.pipe(), os.pipe(), os.pipe()
        self._requests, self._lifeline = os.fdopen(to_worker, "wb"), os.fdopen(held, "wb")
        self._printed, output = os.pipe()
        self._events = selectors.PollSelector()
        for pipe in (self._replies, self._printed):
            self._events.register(pipe, selectors.EVENT_READ)
        python, theirs = launch.python or options.python or sys.executable, (requests, replies, lifeline)
        try:
            with linux.pinned(launch.cores):
                self.cores = usable_cores()
                self.spawned = time.monotonic()
                self.supervisor = self._start(python, theirs, output, launch, grace, scratch)
        except (OSError, ValueError) as error:
            self._close_pipes()
            raise WorkerError("failed", f"cannot start {python}: {error}") from None
        finally:
            for pipe in (*theirs, output):
                os.close(pipe)

    def _start(
        self,
        python: str,
        theirs: tuple[int, int, int],
        output: int,
        launch: Launch,
        grace: float,
        scratch: str,
    ) -> subprocess.Popen[bytes] | ForkedSupervisor:
        options, env = self._options, {**self._options.env, **launch.env}
        if options.inherited:
            ours = (self._requests.fileno(), self._lifeline.fileno(), self._replies, self._printed)
            return ForkedSupervisor(options.inherited, theirs, output, ours, env)
        return subprocess.Popen(
            [python, "-P", *["-u"] * options.verbose, _BOOT, *map(str, (*theirs, grace, scratch))],
            stdin=subprocess.DEVNULL,
            stdout=output if options.verbose else subprocess.DEVNULL,
            stderr=output,
            pass_fds=theirs,
            env=env,
            cwd=options.folder,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            self.dismiss(_SECONDS_TO_EXIT if error_type is None else 0)
        finally:
            self._close_pipes()
            self.supervisor.wait()
            self._printout.flush()

    def dismiss(self, patience: float = _SECONDS_TO_EXIT) -> None:
        """Say that no request will follow, and give the worker a moment to leave by itself."""
        with suppress(BrokenPipeError):
            self._requests.close()
        deadline = time.monotonic() + patience
        while not self._ended and time.monotonic() < deadline:
            self._listen(deadline)

    def ask(
        self,
        kind: str,
        fields: Message,
        *,
        monitor: Monitor | None = None,
        on_message: Callable[[Message], None] = lambda _: None,
        deadline: float | None = None,
    ) -> Message:
        """Send a request and wait for its answer. Raises WorkerError, or InputError if it is refused.

        At the `deadline` it raises OutOfTimeError.
        All that a worker says or prints passes through here, and loses its secrets.
        """
        if fields:  # A clean-up has none, and may quote those of its preparation.
            self._redactor = Redactor(self._options.env, fields)
        heartbeat = min(0.5, self._options.timeout / 10)
        patience = self._options.timeout + heartbeat  # Progress within a heartbeat goes unreported.
        self._deadline = deadline or math.inf
        self._send({"kind": kind, "heartbeat": heartbeat, **fields})
        while True:
            message = redacted(self._receive(time.monotonic() + patience, monitor), self._redactor)
            match message["kind"]:
                case "done":
                    return message
                case "refused":
                    raise InputError(message["reason"])
                case "error":
                    raise WorkerError("failed", message["reason"], message["detail"])
                case "exit":
                    raise self._death(message["status"])
                case "hello":
                    self._pid = message["pid"]
                    if monitor:
                        monitor.forget_memory()
                case "log":
                    log(message["text"])
                case "open" | "close" if monitor:
                    (monitor.open_window if message["kind"] == "open" else monitor.close_window)()
                    self._send({"kind": "go"})
                case _:
                    on_message(message)

    def _send(self, message: Message) -> None:
        with suppress(BrokenPipeError):  # The next read says how it died.
            self._requests.write(json.dumps(message).encode() + b"\n")
            self._requests.flush()

    def _receive(self, deadline: float, monitor: Monitor | None) -> Message:
        while True:
            if (end := self._inbox.find(b"\n")) >= 0:
                line = self._inbox[:end]
                del self._inbox[: end + 1]
                with suppress(ValueError):  # A worker that dies can leave half a line.
                    if isinstance(message := json.loads(line), dict) and "kind" in message:
                        return message
            elif self._ended:
                raise self._death(self.supervisor.poll())
            elif time.monotonic() >= self._deadline:
                raise OutOfTimeError
            else:
                # Listening comes first: after Ctrl-Z the deadline has passed, but a message may be waiting.
                heard = self._listen(min(deadline, self._deadline, monitor.due if monitor else math.inf))
                if not heard and time.monotonic() >= deadline:
                    raise self._silence()
                if monitor and time.monotonic() >= monitor.due:
                    monitor.sample()

    def _listen(self, until: float) -> bool:
        """Read whatever comes next, and say whether it was a reply. Printing is not progress."""
        ready = [key.fd for key, _ in self._events.select(min(until - time.monotonic(), 3600))]
        for pipe in ready:
            if not (data := os.read(pipe, 1 << 16)):
                self._events.unregister(pipe)
                self._ended |= pipe == self._replies
            elif pipe == self._replies:
                self._inbox += data
            else:
                self._printout.add(data)
        return self._replies in ready

    def _death(self, status: int | None) -> WorkerError:
        self._listen(0)
        output = self._printout.flush()
        if status is not None and status < 0:
            reason = f"crashed with {_signal_name(-status)}{_place(output)}"
            hint = "; it may have run out of memory" if status == -signal.SIGKILL else ""
            return WorkerError("failed", reason + hint, output)
        reason = "exited" + ("" if status is None else f" with status {status}") + " before it had finished"
        return WorkerError(
            "failed", reason + (f": {output.splitlines()[-1][-200:]}" if output else ""), output
        )

    def _silence(self) -> WorkerError:
        if self._pid:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGUSR2)
            deadline = time.monotonic() + 0.1
            while time.monotonic() < deadline:
                self._listen(deadline)
        output = self._printout.flush()
        reason = f"no progress for {self._options.timeout:g} s{_place(output)}"
        return WorkerError("timeout", f"{reason}; if it is only slow, raise --timeout", output)

    def _close_pipes(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        self._lifeline.close()
        os.close(self._replies)
        os.close(self._printed)


def log(text: str) -> None:
    """A line on stderr that stays."""
    line = "".join(character if character.isprintable() else " " for character in Redactor().text(text))
    with suppress(OSError):
        print("\r\x1b[K" * sys.stderr.isatty() + line, file=sys.stderr)  # Over the progress bar.


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _place(output: str) -> str:
    """Where the worker was, from the stack that faulthandler printed."""
    stack = re.split(r"(?:Stack|Current thread \S+).*\(most recent call first\):", output)[1:]
    frames = re.findall(r'File "([^"<]+)", line (\d+)', stack[-1]) if stack else []
    ours = (str(Path(os.__file__).parent), str(Path(__file__).parent))
    return next((f" ({Path(file).name}:{line})" for file, line in frames if not file.startswith(ours)), "")
