"""The process that does a run's work on one host. Orders come on stdin, and messages go to stdout.

Each order is answered by one `done`, `refused` or `error`. When stdin closes, whatever is running ends.
"""

import io
import json
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from headrace._harness import sources
from headrace._harness.cluster import dask_task, wire
from headrace._harness.cluster.host_matching import HostProfile
from headrace._harness.cluster.lock import alone
from headrace._harness.cluster.run_settings import RunSettings
from headrace._harness.conclusion import conclusion
from headrace._harness.executor import TrialSpec
from headrace._harness.local import LocalExecutor
from headrace._harness.plan import describe, plan
from headrace._harness.preparing import prepared
from headrace._harness.process import Message, WorkerError
from headrace._harness.target import Target
from headrace._results.errors import InputError
from headrace._results.run import BenchmarkRecord, Request


class Agent:
    def __init__(self, settings: RunSettings, orders: "SimpleQueue[Message]", until_end: ExitStack) -> None:
        self._orders, self._until_end = orders, until_end
        self._options = settings.options()
        self._sources = {name: text.encode("latin-1") for name, text in settings.sources.items()}
        self._copy: Path | None = None
        self._values: dict[str | None, Any] = {}
        self._clean_ups: dict[str | None, tuple[ExitStack, BenchmarkRecord]] = {}

    def describe(self, order: Message) -> Any:
        return describe(self._found(Target(**order["target"])), self._options)

    def plan(self, order: Message) -> Any:
        return plan(self._found(Target(**order["target"])), Request(**order["request"]), self._options)

    def conclude(self, order: Message) -> Any:
        return conclusion(self._found(Target(**order["target"])), order["rows"], self._options)

    def prepare(self, order: Message) -> Any:
        specs, record = self._here([wire.spec(each) for each in order["specs"]]), BenchmarkRecord()
        name, clean_up = specs[0].target.name, self._until_end.enter_context(ExitStack())
        hook = prepared(specs, record, self._options, lambda progress: _send("progress", text=progress.text))
        self._values[name] = clean_up.enter_context(hook)
        self._clean_ups[name] = clean_up, record
        return record

    def finish(self, order: Message) -> Any:
        """Gives the notes that the clean-up adds."""
        clean_up, record = self._clean_ups.pop(order["benchmark"])
        before = len(record.notes)
        clean_up.close()
        return record.notes[before:]

    def run(self, order: Message) -> None:
        """Asks before each trial, so that a tuning can stop when its time is up."""

        due = {spec.case: spec for spec in map(wire.spec, order["specs"])}

        def ask(spec: TrialSpec) -> None:
            if spec.target != self._found(due[spec.case].target):
                raise _EditedError
            _send("start", case=spec.case)
            if self._orders.get()["kind"] != "go":
                raise _StoppedError

        with suppress(_StoppedError):
            while due:
                specs = self._here(list(due.values()))
                with suppress(_EditedError), closing(LocalExecutor(self._options).run(specs, ask)) as results:
                    for spec, trial in results:
                        del due[spec.case]
                        _send("trial", case=spec.case, trial=trial)

    def _here(self, specs: list[TrialSpec]) -> list[TrialSpec]:
        targets = {target: self._found(target) for target in {spec.target for spec in specs}}
        return [
            replace(spec, target=targets[spec.target], prepared=self._values.get(spec.target.name))
            for spec in specs
        ]

    def _found(self, target: Target) -> Target:
        """The original while this host sees it unchanged, since it may read the files around it."""
        if not self._sources:  # It is installed.
            return replace(target, folder=None)
        if target.folder is None or sources.are_in(Path(target.folder), self._sources):
            return target
        if self._copy is None:
            self._copy = Path(self._until_end.enter_context(tempfile.TemporaryDirectory(prefix="headrace-")))
            sources.unpack(self._copy, self._sources)
        return replace(target, folder=str(self._copy))


class _StoppedError(Exception):
    pass


class _EditedError(Exception):
    """The user's files have changed since the heat began."""


class _Printed(io.TextIOBase):
    """In place of stderr: what workers log, and print under --verbose, belongs on the user's terminal."""

    _unfinished = ""

    def write(self, text: str) -> int:
        """Whole lines only, so that neither another host's nor the progress bar cuts into one."""
        lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
        if end:
            _send("printed", text=lines + end)
        return len(text)

    def close(self) -> None:
        if self._unfinished:
            self.write("\n")


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave)
    orders: SimpleQueue[Message] = SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    identity = dask_task.identify()[0]
    with ExitStack() as until_end:
        with alone(identity):  # Or the trials of another run would count as this host's load.
            _send("hello", profile=HostProfile.here())
        agent = Agent(RunSettings(**orders.get()["settings"]), orders, until_end)
        _send("done", value=None)
        while True:
            order = orders.get()
            with alone(identity):
                _answer(getattr(agent, order["kind"]), order)


def _answer(handler: Callable[[Message], Any], order: Message) -> None:
    try:
        with _Printed() as printed, redirect_stderr(printed):
            value = handler(order)
        _send("done", value=value)
    except InputError as error:
        _send("refused", reason=str(error))
    except WorkerError as error:
        _send("error", status=error.status, reason=error.reason)


def _listen(orders: "SimpleQueue[Message]") -> None:
    with suppress(ValueError), open(0, "rb") as lines:
        for line in lines:
            orders.put(json.loads(line))
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _leave(*_: object) -> None:
    """Once only: a second signal must not cut the clean-up short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    raise SystemExit(1)


def _send(kind: str, **fields: Any) -> None:
    with suppress(BrokenPipeError):  # The end of the orders follows.
        print(wire.line(kind, **fields), flush=True)


if __name__ == "__main__":
    main()
