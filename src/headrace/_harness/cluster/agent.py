"""The process that does a run's work on one host: `python -m headrace._harness.cluster.agent REPLIES`.

Requests come on stdin. When that closes, whatever is running ends.
"""

import io
import signal
import sys
import tempfile
from contextlib import ExitStack, closing, redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from headrace._harness import messages, sources
from headrace._harness.cluster.dask_task import worker_info
from headrace._harness.cluster.host_matching import HostProfile
from headrace._harness.cluster.lock import host_lock
from headrace._harness.cluster.run_settings import RunSettings
from headrace._harness.conclusion import conclusion
from headrace._harness.executor import TrialSpec
from headrace._harness.inbox import open_inbox
from headrace._harness.local import LocalExecutor
from headrace._harness.messages import Message, MessageError
from headrace._harness.plan import ask_new_worker
from headrace._harness.preparing import prepared
from headrace._harness.target import Target
from headrace._harness.worker.channel import Channel
from headrace._harness.worker_errors import WorkerError
from headrace._note import to_json
from headrace._results.errors import InputError
from headrace._results.trial import Trial

_SPECS, _TRIAL = TypeAdapter(list[TrialSpec]), TypeAdapter(Trial)


class Agent:
    """Carries out one run's requests. What it prepares and unpacks lasts until `until_end` is closed."""

    def __init__(self, channel: Channel, until_end: ExitStack) -> None:
        self._channel, self._until_end = channel, until_end
        self._inbox = open_inbox(channel, at_end=signal.SIGTERM)
        self._copy: Path | None = None
        self._prepared_values: dict[str | None, Any] = {}
        self._clean_ups: dict[str | None, ExitStack] = {}

    def serve(self) -> None:
        """Answer requests for ever. Other runs get the host between two of them."""
        host = worker_info().host_id
        with host_lock(host):  # Or the trials of another run would count as this host's load.
            self._channel.send(messages.AgentReady(HostProfile.here().model_dump()))
        while True:
            request = self._inbox.get()
            try:
                with host_lock(host), _ForwardedStderr(self._channel) as stderr, redirect_stderr(stderr):
                    reply = self._handle(request)
            except InputError as error:
                reply = messages.Refused(str(error))
            except WorkerError as error:
                reply = messages.Failed(error.reason, status=error.status)
            self._channel.send(reply)

    def _handle(self, request: Message) -> Message:
        match request:
            case messages.Configure(given):
                settings = RunSettings(**given)
                self._options = settings.options()
                self._sources = {name: text.encode("latin-1") for name, text in settings.sources.items()}
            case messages.Describe(target) | messages.Plan(target):
                here = replace(request, target=self._target_here(target))
                return ask_new_worker(here, messages.BenchmarkList, self._options)
            case messages.Prepare():
                return self._prepare(request)
            case messages.RunRound(specs):
                with suppress(_StoppedError):
                    self._run_round(_SPECS.validate_python(specs))
            case messages.CleanUp(benchmark):
                self._clean_ups.pop(benchmark).close()
            case messages.Conclude(target, rows):
                paragraphs = conclusion(self._target_here(target), rows, self._options)
                return messages.Concluded(list(map(to_json, paragraphs)))
            case _:
                raise MessageError(f"an agent cannot answer {type(request).__name__}")
        return messages.Done()

    def _prepare(self, request: messages.Prepare) -> messages.Prepared:
        """Run the hook, and keep its value on this host."""
        name, here = request.target.name, replace(request, target=self._target_here(request.target))
        self._clean_ups[name] = self._until_end.enter_context(ExitStack())
        reply = self._clean_ups[name].enter_context(prepared(here, self._options, self._pass_on))
        self._prepared_values[name] = reply.value
        return replace(reply, value=None)

    def _pass_on(self, event: Message) -> None:
        if not (isinstance(event, messages.Working) and event.text is None):  # Heartbeats end here.
            self._channel.send(event)

    def _run_round(self, specs: list[TrialSpec]) -> None:
        """Run the trials, and ask before each, so that a tuning can stop when its time is up."""
        due = {spec.case: spec for spec in specs}

        def before_trial(spec: TrialSpec) -> None:
            if spec.target != self._target_here(due[spec.case].target):
                raise _EditedError
            self._channel.send(messages.TrialDue(spec.case))
            if not isinstance(answer := self._inbox.get(), messages.Proceed) or answer.stop:
                raise _StoppedError

        while due:
            targets = {target: self._target_here(target) for target in {s.target for s in due.values()}}
            here = [
                replace(s, target=targets[s.target], prepared=self._prepared_values.get(s.target.name))
                for s in due.values()
            ]
            with suppress(_EditedError), closing(LocalExecutor(self._options).run(here, before_trial)) as run:
                for spec, trial in run:
                    del due[spec.case]
                    fields = _TRIAL.dump_python(trial, exclude_none=True) | {"started": str(trial.started)}
                    self._channel.send(messages.TrialEnded(spec.case, fields))

    def _target_here(self, target: Target) -> Target:
        """The user's own files while this host sees them unchanged, and otherwise a copy of them."""
        if not self._sources:  # It is installed.
            return replace(target, folder=None)
        if target.folder is None or sources.are_in(Path(target.folder), self._sources):
            return target  # Better than the copy, since it may read the files around it.
        if self._copy is None:
            self._copy = Path(self._until_end.enter_context(tempfile.TemporaryDirectory(prefix="headrace-")))
            sources.unpack(self._copy, self._sources)
        return replace(target, folder=str(self._copy))


class _StoppedError(Exception):
    """The rest of the round is not wanted."""


class _EditedError(Exception):
    """The user's files have changed since the round began."""


class _ForwardedStderr(io.TextIOBase):
    """Sends what workers log, and print under --verbose, to the user's terminal."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._unfinished = channel, ""

    def write(self, text: str) -> int:
        """Sends whole lines only, so that neither another host's nor the progress bar cuts into one."""
        lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
        if end:
            self._channel.send(messages.Printed(lines + end))
        return len(text)

    def close(self) -> None:
        if self._unfinished:
            self.write("\n")


def _exit_once(*_: object) -> None:
    """Exit, and ignore further signals, which would cut the clean-up short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    raise SystemExit(1)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _exit_once)
    with ExitStack() as until_end:
        Agent(Channel(sys.stdin.fileno(), int(sys.argv[1])), until_end).serve()


if __name__ == "__main__":
    main()
