"""The client's side of the conversation with the agent on one host."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from queue import SimpleQueue
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from headrace._harness import messages
from headrace._harness.cluster.host_matching import HostProfile
from headrace._harness.cluster.scheduler import Scheduler
from headrace._harness.executor import TrialSpec
from headrace._harness.messages import Message, MessageError, decode, encode
from headrace._harness.worker_errors import WorkerError
from headrace._harness.worker_text import write_over_progress_bar
from headrace._results.errors import InputError
from headrace._results.trial import Trial

_Reply = TypeVar("_Reply", bound=Message)

MOST_LOSSES = 3
OTHER_HEADRACE = "its Headrace is not the same as this one; install the same on both"

_SPECS = TypeAdapter(list[TrialSpec])


class HostLostError(Exception):
    """The host is gone, and its task has to be done elsewhere."""


@dataclass(frozen=True)
class SharedState:
    """What the hosts of a run have in common."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    """Held by the one task that is running its own code. A task lets go only while it waits for its host."""
    losses: Counter[tuple[int, int]] = field(default_factory=Counter)
    """By case and round: how often a host was lost in the middle of that trial."""


class Host:
    """An `Executor` that starts an agent on a Dask worker. Callers of `ask` and `run` hold the turn."""

    def __init__(self, name: str, worker: str, scheduler: Scheduler, shared: SharedState) -> None:
        self.name, self.worker = name, worker
        self.profile: HostProfile | None = None
        """None until the agent has started."""
        self.admitted = False
        """Whether it has been found to be of the run's kind."""
        self.lost: str | None = None
        """Why the host is out of the run."""
        self.dismissed = False
        """Whether no other worker on it may take its place."""
        self.configured = False
        self.runs_a_benchmark = False
        """Whether a hook or a trial is running, which is then the likely cause of a loss."""
        self.prepared: set[str | None] = set()
        """The benchmarks whose `prepare` hook has run here."""
        self._shared = shared
        self._inbox: SimpleQueue[Message | None] = SimpleQueue()
        self.link = scheduler.link(worker, self._on_line)
        self.link.open()

    def lose(self, reason: str) -> None:
        """Take the host out of the run. A task that waits for it gets a HostLostError."""
        self.lost = self.lost or reason
        self._inbox.put(None)

    def dismiss(self, reason: str) -> None:
        """Take the host out of the run for good."""
        self.dismissed = True
        self.lose(f"{self.name} is left out: {reason}")

    def ask(
        self, request: Message, reply_type: type[_Reply], on_event: Callable[[Message], None] = lambda _: None
    ) -> _Reply:
        """Send a request and wait for its reply. Raises InputError or WorkerError as a local run would."""
        self.runs_a_benchmark = not isinstance(request, messages.Configure)
        self.link.send(encode(request))
        while not isinstance(message := self._receive(), reply_type | messages.Refused | messages.Failed):
            on_event(message)
        self.runs_a_benchmark = False
        if isinstance(message, messages.Refused):
            raise InputError(f"on {self.name}: {message.reason}")
        if isinstance(message, messages.Failed):
            raise WorkerError(message.status, message.reason)
        return message

    def run(
        self, specs: Sequence[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        due: dict[int, TrialSpec] = {}
        for spec in specs:
            if self._shared.losses[spec.case, spec.round] < MOST_LOSSES:
                due[spec.case] = spec
            else:
                yield spec, _given_up(spec)
        message: Message = messages.RunRound(_SPECS.dump_python(list(due.values())))
        self.link.send(encode(message))
        running = None
        try:
            while not isinstance(message := self._receive(), messages.Done):
                match message:
                    case messages.TrialDue(case):
                        on_start(due[case])
                        running, self.runs_a_benchmark = due[case], True
                        self.link.send(encode(messages.Proceed()))
                    case messages.TrialEnded(case, trial):
                        running, self.runs_a_benchmark = None, False
                        yield due[case], Trial.model_validate(trial | {"host": self.name})
                    case _:
                        self.lose(f"{self.name} is lost: it answered a round with {type(message).__name__}")
        except HostLostError:
            if running:
                self._shared.losses[running.case, running.round] += 1
            raise
        finally:
            self._stop_round(message)

    def _stop_round(self, last: Message) -> None:
        """Bring an agent whose trials are no longer wanted back to waiting for a request."""
        with suppress(HostLostError):
            while not isinstance(last, messages.Done):
                if isinstance(last, messages.TrialDue) and not self.lost:
                    self.link.send(encode(messages.Proceed(stop=True)))
                last = self._receive()

    def _on_line(self, line: bytes) -> None:
        """Take in what the agent says. It is called in Dask's thread."""
        try:
            message = decode(line)
            if not isinstance(message, messages.AgentReady):
                self._inbox.put(message)
            elif self.profile:  # Dask runs a dead worker's task again on a new one that has its address.
                self.lose(f"{self.name} is lost: its worker was restarted")
            else:
                self.profile = HostProfile.model_validate(message.profile)
        except (MessageError, ValidationError) as error:
            self.dismiss(str(error) if self.profile else OTHER_HEADRACE)

    def _receive(self) -> Message:
        """Wait for the next message, and let other tasks run meanwhile."""
        while not self.lost:
            self._shared.turn.release()
            try:
                message = self._inbox.get()
            finally:
                self._shared.turn.acquire()
            if isinstance(message, messages.Printed):
                write_over_progress_bar(message.text)
            elif message:
                return message
        raise HostLostError


def _given_up(spec: TrialSpec) -> Trial:
    reason = f"{MOST_LOSSES} hosts were lost during this trial; it may take all of a host's memory"
    return Trial(status="failed", reason=reason, round=spec.round, started=datetime.now(UTC))
