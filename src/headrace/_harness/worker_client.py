"""The parent's side of the conversation with one worker."""

import math
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

from headrace._harness import messages
from headrace._harness.answers import cases_in, with_withheld_as_secrets, withheld_variables
from headrace._harness.messages import Message, MessageError, as_json, decode, encode
from headrace._harness.monitor import Monitor
from headrace._harness.process import Launch, WorkerOptions, WorkerProcess
from headrace._harness.worker_errors import OutOfTimeError, WorkerError, death_error, timeout_error
from headrace._harness.worker_text import Printout, log, redacted
from headrace._results.errors import InputError
from headrace._results.redaction import Redactor

_Reply = TypeVar("_Reply", bound=Message)

_SECONDS_TO_EXIT = 1.0  # Enough for exit handlers to remove their files; leftover threads get no more.
_SECONDS_TO_PRINT_A_STACK = 0.1


class Worker:
    """Starts a worker and asks it things. When the `with` block has ended, so has all that it started."""

    def __init__(
        self, options: WorkerOptions, launch: Launch | None = None, *, grace: float = 0, scratch: str = ""
    ) -> None:
        self._options = options
        self._pid: int | None = None
        self._asked: object = None
        self._redactor = Redactor(options.env)
        self._printout = Printout(lambda text: self._redactor.text(text), options.verbose)
        self.process = WorkerProcess(options, launch or Launch(), self._printout.add, grace, scratch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.dismiss()
        finally:
            self.process.close()
            self._printout.flush()

    def close(self) -> None:
        """What the end of a `with` block does."""
        self.__exit__(None)

    def dismiss(self) -> None:
        """Say that no request will follow, and give the worker a moment to leave by itself."""
        self.process.end_requests(_SECONDS_TO_EXIT)

    def ask(
        self,
        request: Message,
        reply_type: type[_Reply],
        *,
        monitor: Monitor | None = None,
        on_event: Callable[[Message], None] = lambda _: None,
        deadline: float | None = None,
    ) -> _Reply:
        """Send a request and wait for its reply. All that the worker says or prints loses its secrets here.

        Raises InputError if it is refused, OutOfTimeError at the `deadline`, and else WorkerError.
        """
        self.send(request)
        return self.reply(reply_type, monitor=monitor, on_event=on_event, deadline=deadline)

    def send(self, request: Message) -> None:
        """The first half of `ask`."""
        if not isinstance(request, messages.CleanUp):  # That may quote the secrets of its preparation.
            self._asked = as_json(request)
            self._redactor = Redactor(self._options.env, self._asked)
        self.process.write(encode(request))

    def reply(
        self,
        reply_type: type[_Reply],
        *,
        monitor: Monitor | None = None,
        on_event: Callable[[Message], None] = lambda _: None,
        deadline: float | None = None,
    ) -> _Reply:
        """The second half of `ask`."""
        while True:
            message = redacted(self._receive(monitor, deadline or math.inf), self._redactor)
            if isinstance(message, reply_type):
                return message
            match message:
                case messages.Refused(reason):
                    raise InputError(reason)
                case messages.Failed(reason, detail, status):
                    raise WorkerError(status, reason, detail)
                case messages.Exited(exit_status):
                    raise self._death(exit_status)
                case messages.Started(pid):
                    self._pid = pid
                    if monitor:
                        monitor.forget_memory()
                case messages.Printed(text):
                    log(text)
                case messages.WindowBoundary(opens) if monitor:
                    if opens:
                        monitor.open_window()
                    else:
                        monitor.close_window()
                    self.process.write(encode(messages.Proceed()))
                case messages.EnvironmentWanted():
                    self._redactor = Redactor(with_withheld_as_secrets(self._options.env), self._asked)
                    self.process.write(encode(messages.Environment(withheld_variables(self._options.env))))
                case messages.CasesWanted(path):
                    self.process.write(encode(cases_in(path)))
                case _:
                    on_event(message)

    def _receive(self, monitor: Monitor | None, deadline: float) -> Message:
        """Wait for the next message, and let the monitor sample meanwhile. Printing is not progress."""
        # Progress within a heartbeat goes unreported.
        times_out = time.monotonic() + self._options.timeout + self._options.heartbeat
        while True:
            if line := self.process.next_line():
                return self._decode(line)
            if line is not None:  # The supervisor begins its message with a newline.
                continue
            if self.process.has_ended:
                raise self._death(self.process.supervisor.poll())
            if time.monotonic() >= deadline:
                raise OutOfTimeError
            # Listening comes first: after Ctrl-Z the timeout has passed, but a message may be waiting.
            heard = self.process.listen(min(times_out, deadline, monitor.due if monitor else math.inf))
            if not heard and time.monotonic() >= times_out:
                raise self._timeout()
            if monitor and time.monotonic() >= monitor.due:
                monitor.sample()

    def _decode(self, line: bytes) -> Message:
        try:
            return decode(line)
        except MessageError as error:
            # A worker that dies can leave half a line. Then the supervisor's message follows, and says more.
            self.process.listen(until=0)
            with suppress(MessageError):
                if isinstance(following := decode(self.process.next_line() or b""), messages.Exited):
                    return following
            reason = f"{error}; the benchmark may have written to a file descriptor that it did not open"
            raise WorkerError("failed", reason, self._printout.flush()) from None

    def _death(self, status: int | None) -> WorkerError:
        self.process.listen(until=0)
        return death_error(status, self._printout.flush())

    def _timeout(self) -> WorkerError:
        if self._pid:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGUSR2)  # Makes it print its stack.
            until = time.monotonic() + _SECONDS_TO_PRINT_A_STACK
            while time.monotonic() < until:
                self.process.listen(until)
        return timeout_error(self._options.timeout, self._printout.flush())
