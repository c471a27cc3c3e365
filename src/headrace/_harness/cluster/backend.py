"""A cluster as the `Backend` of a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from headrace._harness import messages
from headrace._harness.cluster.connection import connected
from headrace._harness.cluster.dispatcher import Dispatcher
from headrace._harness.cluster.host import MOST_LOSSES, Host, HostLostError
from headrace._harness.cluster.host_pool import HostPool
from headrace._harness.cluster.rounds import round_tasks
from headrace._harness.cluster.run_settings import RunSettings
from headrace._harness.cluster.scheduler import Scheduler
from headrace._harness.executor import Task, TrialSpec
from headrace._harness.messages import Message
from headrace._harness.plan import Description, PlannedBenchmark, descriptions_in, plan_request, plans_in
from headrace._harness.preparing import prepare_request, record_event
from headrace._harness.resume import changed_input
from headrace._harness.schedule import Listener
from headrace._harness.target import Target
from headrace._harness.worker.inputs import without_times
from headrace._harness.worker_errors import WorkerError
from headrace._note import from_json
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.run import BenchmarkRecord, Machine, Request

_Reply = TypeVar("_Reply", bound=Message)


class _TooManyLossesError(InputError):
    """A request has cost too many hosts. Workers that Dask restarts would take it for ever."""


class ClusterBackend:
    """Sends hooks to any one host and trials to all of them. `Backend` describes its methods."""

    def __init__(self, pool: HostPool, dispatcher: Dispatcher, settings: RunSettings) -> None:
        self._pool, self._dispatcher, self._settings = pool, dispatcher, settings
        self.environment = settings.env
        self._preparations: dict[str | None, messages.Prepare] = {}
        """By benchmark: what a host has to prepare for before its first trial."""
        self._inputs: dict[str | None, dict[str, str]] = {}
        """By benchmark: the data that the first host found, which every other must have too."""
        self._losses: Counter[tuple[str, str | None]] = Counter()
        """By host and benchmark: how often that host was lost while it prepared that benchmark."""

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
        _, reply = self._ask_any_host(messages.Describe(target), messages.BenchmarkList)
        return descriptions_in(reply)

    def plan(self, target: Target, request: Request) -> list[PlannedBenchmark]:
        _, reply = self._ask_any_host(plan_request(target, request), messages.BenchmarkList)
        planned = plans_in(reply, request)
        if any(case.launch.one_host for benchmark in planned for case in benchmark.cases):
            self._dispatcher.use_one_host()
        return planned

    @contextmanager
    def prepared(
        self, specs: Sequence[TrialSpec], record: BenchmarkRecord, listener: Listener
    ) -> Iterator[None]:
        """One host prepares now, and speaks for all. The hook's value stays on each host."""
        request, on_event = prepare_request(specs), partial(record_event, record, listener)
        name = request.target.name
        try:
            first, reply = self._ask_any_host(request, messages.Prepared, on_event)
        except _TooManyLossesError as error:
            raise WorkerError("failed", str(error)) from None
        first.prepared.add(name)
        record.inputs.update(reply.inputs)
        self._inputs[name] = without_times(reply.inputs)
        self._preparations[name] = request
        yield
        del self._preparations[name]
        hosts = [host for host in self._pool.hosts if name in host.prepared]
        self._dispatcher.run_on_each(
            hosts, lambda host: host.ask(messages.CleanUp(name), messages.Done, on_event)
        )

    def run_rounds(
        self, cases: Sequence[Case], specs: Sequence[TrialSpec], rounds: int, listener: Listener
    ) -> None:
        self.share(round_tasks(cases, specs, rounds, listener, lambda: self.hosts))

    def share(self, tasks: Sequence[Task]) -> None:
        def when_ready(task: Task, host: Host) -> None:
            self._configure(host)
            self._catch_up(host)
            task(host)

        self._dispatcher.share([partial(when_ready, task) for task in tasks])

    def conclusion(self, target: Target, rows: list[dict[str, Any]]) -> list[str]:
        try:
            _, reply = self._ask_any_host(messages.Conclude(target, rows), messages.Concluded)
        except _TooManyLossesError as error:
            return [f"The benchmark's conclusion failed: {error}"]
        return list(map(from_json, reply.paragraphs))

    def _ask_any_host(
        self, request: Message, reply_type: type[_Reply], on_event: Callable[[Message], None] = lambda _: None
    ) -> tuple[Host, _Reply]:
        """Ask a host, and another if that one is lost. Gives the one that answered, and its reply."""
        answers: list[tuple[Host, _Reply] | Exception] = []
        lost: list[Host] = []

        def ask(host: Host) -> None:
            self._configure(host)
            try:
                answers.append((host, host.ask(request, reply_type, on_event)))
            except (InputError, WorkerError) as error:  # The caller's to judge; it does not stop the hosts.
                answers.append(error)
            except HostLostError:
                lost.append(host)
                if len(lost) < MOST_LOSSES:
                    raise
                step = type(request).__name__.lower()
                cause = f"{MOST_LOSSES} hosts were lost during `{step}`; it may take all of a host's memory"
                answers.append(_TooManyLossesError(cause))

        self._dispatcher.share([ask])
        if isinstance(answer := answers[0], Exception):
            raise answer
        return answer

    def _configure(self, host: Host) -> None:
        if not host.configured:
            host.ask(messages.Configure(self._settings.model_dump()), messages.Done)
            host.configured = True

    def _catch_up(self, host: Host) -> None:
        """Run the `prepare` hooks that this host has missed. If it cannot, it is dismissed."""
        for name, request in self._preparations.items():
            if name in host.prepared:
                continue
            if self._losses[host.name, name] == MOST_LOSSES:
                host.dismiss(f"it was lost {MOST_LOSSES} times while it prepared {name}")
                raise HostLostError
            try:
                found = host.ask(request, messages.Prepared)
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
    """Connect to the scheduler and wait for a first host. The agents end with the block."""
    with connected(address) as client:
        pool = HostPool(Scheduler(client, address), like, say)
        dispatcher = Dispatcher(pool, address, settings.timeout, say)
        dispatcher.share([lambda _: None])  # The wait for a first host is no part of a tuning's budget.
        yield ClusterBackend(pool, dispatcher, settings)
