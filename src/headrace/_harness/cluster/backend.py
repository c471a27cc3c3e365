"""A cluster as the `Backend` of a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from headrace._harness.cluster.connection import connected
from headrace._harness.cluster.dispatcher import Dispatcher
from headrace._harness.cluster.host import MOST_LOSSES, Host, HostLostError
from headrace._harness.cluster.host_pool import HostPool
from headrace._harness.cluster.rounds import distribute_rounds
from headrace._harness.cluster.run_settings import RunSettings
from headrace._harness.cluster.scheduler import Scheduler
from headrace._harness.executor import Task, TrialSpec
from headrace._harness.plan import Description, PlannedBenchmark
from headrace._harness.process import WorkerError
from headrace._harness.resume import changed_input
from headrace._harness.schedule import Listener
from headrace._harness.target import Target
from headrace._harness.worker.inputs import without_times
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.run import BenchmarkRecord, Machine, Request


class _DeadlyError(InputError):
    """An order has cost too many hosts. Workers that Dask restarts would take it for ever."""


class ClusterBackend:
    def __init__(self, pool: HostPool, dispatcher: Dispatcher, settings: RunSettings) -> None:
        self._pool, self._dispatcher, self._settings = pool, dispatcher, settings
        self.environment = settings.env
        self._preparations: dict[str | None, Sequence[TrialSpec]] = {}
        """By benchmark: what a host has to prepare for before its first trial."""
        self._inputs: dict[str | None, dict[str, str]] = {}
        """By benchmark: the data that the first host found, which every other must have too."""
        self._losses: Counter[tuple[str, str | None]] = Counter()
        """By host and benchmark: how often the one was lost while it caught up with the other."""

    @property
    def hosts(self) -> int:
        return max(1, len(self._dispatcher.hosts))

    def machine(self) -> Machine:
        assert self._pool.kind
        return self._pool.kind.machine

    def packages(self) -> dict[str, str]:
        assert self._pool.kind
        return self._pool.kind.packages

    def describe(self, target: Target) -> list[Description]:
        return [Description(**each) for each in self._ask("describe", target=target)[1]]

    def plan(self, target: Target, request: Request) -> list[PlannedBenchmark]:
        planned = [PlannedBenchmark(**each) for each in self._ask("plan", target=target, request=request)[1]]
        if any(case.launch.one_host for benchmark in planned for case in benchmark.cases):
            self._dispatcher.use_one_host()
        return planned

    @contextmanager
    def prepared(
        self, specs: Sequence[TrialSpec], record: BenchmarkRecord, listener: Listener
    ) -> Iterator[None]:
        """One host prepares now, and speaks for all. The hook's value stays on each host."""
        name = specs[0].target.name

        def add(notes: list[str]) -> None:
            record.notes.extend(note for note in notes if note not in record.notes)

        try:
            first, answer = self._ask("prepare", listener=listener, specs=specs)
        except _DeadlyError as error:
            raise WorkerError("failed", str(error)) from None
        first.prepared.add(name)
        found = BenchmarkRecord(**answer)
        add(found.notes)
        record.metrics.update(found.metrics)
        record.inputs.update(found.inputs)
        self._inputs[name] = without_times(found.inputs)
        self._preparations[name] = specs
        yield
        del self._preparations[name]
        hosts = [host for host in self._pool.hosts if name in host.prepared]
        self._dispatcher.each(hosts, lambda host: add(host.ask("finish", benchmark=name)))

    def run_rounds(
        self, cases: Sequence[Case], specs: Sequence[TrialSpec], rounds: int, listener: Listener
    ) -> None:
        distribute_rounds(self, cases, specs, rounds, listener)

    def share(self, tasks: Sequence[Task]) -> None:
        def when_ready(task: Task, host: Host) -> None:
            self._brief(host)
            self._catch_up(host)
            task(host)

        self._dispatcher.share([partial(when_ready, task) for task in tasks])

    def conclusion(self, target: Target, rows: list[dict[str, Any]]) -> list[str]:
        try:
            return list(self._ask("conclude", target=target, rows=rows)[1])
        except _DeadlyError as error:
            return [f"The benchmark's conclusion failed: {error}"]

    def _ask(self, kind: str, **fields: Any) -> tuple[Host, Any]:
        """Of any one host."""
        answers: list[tuple[Host, Any] | Exception] = []
        lost: list[Host] = []

        def ask(host: Host) -> None:
            self._brief(host)
            try:
                answers.append((host, host.ask(kind, **fields)))
            except (InputError, WorkerError) as error:  # The caller's to judge; it does not stop the hosts.
                answers.append(error)
            except HostLostError:
                lost.append(host)
                if len(lost) < MOST_LOSSES:
                    raise
                cause = f"{MOST_LOSSES} hosts were lost during `{kind}`; it may take all of a host's memory"
                answers.append(_DeadlyError(cause))

        self._dispatcher.share([ask])
        if isinstance(answer := answers[0], Exception):
            raise answer
        return answer

    def _brief(self, host: Host) -> None:
        if not host.briefed:
            host.ask("brief", settings=self._settings)
            host.briefed = True

    def _catch_up(self, host: Host) -> None:
        for name, specs in self._preparations.items():
            if name in host.prepared:
                continue
            if self._losses[host.name, name] == MOST_LOSSES:
                host.dismiss(f"it was lost {MOST_LOSSES} times while it prepared {name}")
                raise HostLostError
            try:
                found = BenchmarkRecord(**host.ask("prepare", specs=specs))
            except HostLostError:
                self._losses[host.name, name] += 1
                raise
            except (InputError, WorkerError) as error:  # Another host could, so this one lacks something.
                host.dismiss(f"it could not prepare {name}: {error}")
                raise HostLostError from None
            if source := changed_input(self._inputs[name], without_times(found.inputs)):
                host.dismiss(f"its {source} is not the first host's")
                raise HostLostError
            host.prepared.add(name)


@contextmanager
def connect(
    address: str, settings: RunSettings, like: Machine | None, say: Callable[[str], None]
) -> Iterator[ClusterBackend]:
    with connected(address) as client:
        pool = HostPool(Scheduler(client, address), like, say)
        dispatcher = Dispatcher(pool, address, settings.timeout, say)
        dispatcher.share([lambda _: None])  # The wait for a first host is no part of a tuning's budget.
        yield ClusterBackend(pool, dispatcher, settings)
