"""The client's handle on one agent: giving it orders, and waiting for what it says."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from queue import SimpleQueue
from typing import Any

from pydantic import ValidationError

from headrace._harness.cluster import wire
from headrace._harness.cluster.host_matching import HostProfile
from headrace._harness.executor import TrialSpec
from headrace._harness.process import Message, WorkerError
from headrace._harness.schedule import Listener, Progress
from headrace._results.errors import InputError
from headrace._results.trial import Trial

MOST_LOSSES = 3
OTHER_HEADRACE = "its Headrace is not the same as this one; install the same on both"


class HostLostError(Exception):
    """The host is gone, and its task has to be done elsewhere."""


@dataclass(frozen=True)
class Shared:
    """What the hosts of a run have in common."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    """Held by the one task that is running its own code. A task lets go only while it waits for its host."""
    losses: Counter[tuple[int, int]] = field(default_factory=Counter)
    """By case and round: how often a host was lost in the middle of that trial."""


class Host:
    """An `Executor`. `ask` and `run` are called in the host's task, which holds the turn."""

    def __init__(self, name: str, tell: Callable[[str], None], shared: Shared) -> None:
        self.name = name
        self.profile: HostProfile | None = None
        """None until the agent has started."""
        self.lost: str | None = None
        """Why the host is out of the run."""
        self.dismissed = False
        """Whether no other worker on it may take its place."""
        self.last_words = ""
        self.briefed = False
        self.runs_a_benchmark = False
        """Whether a hook or a trial is running, which is then the likely cause of a loss."""
        self.prepared: set[str | None] = set()
        self._tell, self._shared = tell, shared
        self._inbox: SimpleQueue[Message | None] = SimpleQueue()

    def hear(self, line: str) -> None:
        """Called in Dask's thread."""
        message = wire.message(line)
        if message["kind"] == "hello":
            self._greet(message)
        elif message["kind"] == "output":
            self.last_words = message["text"].strip() or self.last_words
        else:
            self._inbox.put(message)

    def lose(self, reason: str) -> None:
        self.lost = self.lost or reason
        self._inbox.put(None)

    def dismiss(self, reason: str) -> None:
        self.dismissed = True
        self.lose(f"{self.name} is left out: {reason}")

    def ask(self, kind: str, listener: Listener = lambda _: None, **fields: Any) -> Any:
        """Raises InputError or WorkerError as the same call would on this machine."""
        self.runs_a_benchmark = kind != "brief"
        self._tell(wire.line(kind, **fields))
        while (message := self._receive())["kind"] == "progress":
            listener(Progress(message["text"]))
        self.runs_a_benchmark = False
        if message["kind"] == "refused":
            raise InputError(f"on {self.name}: {message['reason']}")
        if message["kind"] == "error":
            raise WorkerError(message["status"], message["reason"])
        return message["value"]

    def run(
        self, specs: Sequence[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        due: dict[int, TrialSpec] = {}
        for spec in specs:
            if self._shared.losses[spec.case, spec.round] < MOST_LOSSES:
                due[spec.case] = spec
            else:
                yield spec, _given_up(spec)
        self._tell(wire.line("run", specs=list(due.values())))
        message: Message = {"kind": "sent"}
        running = None
        try:
            while (message := self._receive())["kind"] != "done":
                spec = due[message["case"]]
                if message["kind"] == "start":
                    on_start(spec)
                    running, self.runs_a_benchmark = spec, True
                    self._tell(wire.line("go"))
                else:
                    running, self.runs_a_benchmark = None, False
                    yield spec, Trial.model_validate(message["trial"] | {"host": self.name})
        except HostLostError:
            if running:
                self._shared.losses[running.case, running.round] += 1
            raise
        finally:
            self._stop(message)

    def _greet(self, hello: Message) -> None:
        if self.profile:  # Dask runs a dead worker's task again on a new one that has its address.
            self.lose(f"{self.name} is lost: its worker was restarted")
            return
        try:
            self.profile = HostProfile.model_validate(hello.get("profile"))
        except ValidationError:
            self.dismiss(OTHER_HEADRACE)

    def _stop(self, last: Message) -> None:
        """Bring an agent whose trials are no longer wanted back to waiting for an order."""
        with suppress(HostLostError):
            while last["kind"] != "done":
                if last["kind"] == "start" and not self.lost:
                    self._tell(wire.line("stop"))
                last = self._receive()

    def _receive(self) -> Message:
        while not self.lost:
            self._shared.turn.release()
            try:
                message = self._inbox.get()
            finally:
                self._shared.turn.acquire()
            if message and message["kind"] != "printed":
                return message
            if message:
                with suppress(OSError):
                    sys.stderr.write("\r\x1b[K" * sys.stderr.isatty() + message["text"])  # Over the bar.
        raise HostLostError


def _given_up(spec: TrialSpec) -> Trial:
    reason = f"{MOST_LOSSES} hosts were lost during this trial; it may take all of a host's memory"
    return Trial(status="failed", reason=reason, round=spec.round, started=datetime.now(UTC))
