"""Where a run's processes start: on this machine, or on the hosts of a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.conclusion import conclusion
from headrace._harness.environment import worker_environment
from headrace._harness.executor import Task, TrialSpec
from headrace._harness.local import LocalExecutor
from headrace._harness.machine import installed_packages, this_machine
from headrace._harness.plan import Description, PlannedBenchmark, describe, plan
from headrace._harness.preparing import prepare_request, prepared, record_event
from headrace._harness.process import WorkerOptions
from headrace._harness.schedule import Listener, run_rounds
from headrace._harness.target import Target
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.run import BenchmarkRecord, Machine, Request


class Backend(Protocol):
    """Runs a benchmark's hooks and trials. Hooks run where the trials do, beside the libraries and data."""

    @property
    def hosts(self) -> int:
        """How many tasks can run at once."""
        ...

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables that trials get from here."""
        ...

    def machine(self) -> Machine: ...

    def packages(self) -> dict[str, str]:
        """The version of each that is installed where the trials run."""
        ...

    def describe(self, target: Target) -> list[Description]: ...

    def plan(self, target: Target, request: Request) -> list[PlannedBenchmark]: ...

    def prepared(
        self, specs: Sequence[TrialSpec], record: BenchmarkRecord, listener: Listener
    ) -> AbstractContextManager[Any]:
        """Gives what to put into each of one benchmark's specs. Raises WorkerError if its hook fails."""
        ...

    def run_rounds(
        self, cases: Sequence[Case], specs: Sequence[TrialSpec], rounds: int, listener: Listener
    ) -> None:
        """Run the missing rounds of each spec's case, adding the trials to `cases`."""
        ...

    def share(self, tasks: Sequence[Task]) -> None:
        """Call each task with one host's executor. If that host is lost, call it again with another's.

        Only one task's own code runs at any moment, so tasks need no locks.
        """
        ...

    def conclusion(self, target: Target, rows: list[dict[str, Any]]) -> list[str]: ...


class LocalBackend:
    """The `Backend` that starts workers on this machine."""

    hosts = 1

    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self.environment = options.env
        self.executor = LocalExecutor(options)

    def machine(self) -> Machine:
        return this_machine()

    def packages(self) -> dict[str, str]:
        return installed_packages()

    def describe(self, target: Target) -> list[Description]:
        return describe(target, self._options)

    def plan(self, target: Target, request: Request) -> list[PlannedBenchmark]:
        return plan(target, request, self._options)

    @contextmanager
    def prepared(
        self, specs: Sequence[TrialSpec], record: BenchmarkRecord, listener: Listener
    ) -> Iterator[Any]:
        with prepared(
            prepare_request(specs), self._options, partial(record_event, record, listener)
        ) as reply:
            record.inputs.update(reply.inputs)
            yield reply.value

    def run_rounds(
        self, cases: Sequence[Case], specs: Sequence[TrialSpec], rounds: int, listener: Listener
    ) -> None:
        run_rounds(cases, specs, rounds, self.executor, listener)

    def share(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            task(self.executor)

    def conclusion(self, target: Target, rows: list[dict[str, Any]]) -> list[str]:
        return conclusion(target, rows, self._options)


def open_backend(
    cluster: str | os.PathLike[str] | None,
    target: Target,
    timeout: float,
    *,
    env: Iterable[str] = (),
    verbose: bool = False,
    folder: str | None = None,
    like: Machine | None = None,
    say: Callable[[str], None] = lambda _: None,
    inherited: Benchmark | None = None,
) -> AbstractContextManager[Backend]:
    """This machine, or the cluster whose Dask scheduler has the address `cluster`.

    On a cluster, only hosts `like` that machine are used, if one is given, and `say` hears which come and go.
    On this machine, trials can be forks of this process, which run the `inherited` benchmark.
    """
    if cluster is None:
        options = WorkerOptions(timeout, worker_environment(env), verbose, folder=folder, inherited=inherited)
        return nullcontext(LocalBackend(options))
    if not isinstance(cluster, str | os.PathLike):
        raise InputError(
            f"cluster: got a {type(cluster).__name__}, expected a scheduler's address or file, "
            "such as cluster.scheduler_address"
        )
    if not find_spec("distributed"):
        raise InputError("--cluster needs Dask, here and on the cluster: pip install distributed")
    from headrace._harness.cluster.backend import connect
    from headrace._harness.cluster.run_settings import RunSettings

    return connect(os.fspath(cluster), RunSettings.of(target, timeout, env, verbose, folder), like, say)
