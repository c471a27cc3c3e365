"""Asking a worker what a target holds, and which cases a request comes to."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from headrace._harness.api.form import Form
from headrace._harness.messages import BenchmarkList, Describe, Locate, Located, Message, Plan, Purpose
from headrace._harness.process import Launch, WorkerOptions
from headrace._harness.target import Target
from headrace._harness.worker_client import Worker
from headrace._harness.worker_errors import WorkerError
from headrace._results.errors import InputError
from headrace._results.run import Request
from headrace._results.trial import Record, Text

_Reply = TypeVar("_Reply", bound=Message)

_LEAST_PATIENCE = 10.0  # A short --timeout is meant for trials, not for importing the file.


class AxisDescription(Record):
    """One axis, as `--help` and the dashboard's form show it."""

    name: str
    role: Literal["workload", "knob"]
    type: str
    """In words, for people."""
    types: list[str]
    """The names of its `Kind.types`, such as "int" and "Path"."""
    keeps_commas: bool = False
    help: str
    defaults: list[Any]
    derived_from: list[str] | None
    choices: list[Any] | None
    minimum: float | None
    maximum: float | None
    groups: list[str]
    if_none: str | None
    runs_code: bool = False
    own_code: bool = False
    verbatim: bool = False


class Contender(Record):
    """One choice of the axes that a `requires` hook names, and what it lacks on this machine."""

    params: dict[str, Any]
    missing: str | None


class Description(Record):
    """What a benchmark declares, before any flag is applied."""

    name: str
    summary: str
    axes: list[AxisDescription]
    presets: dict[str, dict[str, list[Any]]]
    contenders: list[Contender]
    form: Form = Form()
    example: str = ""
    lists_cases: bool = False
    """Whether it has a `cases` hook, so that its cases may have other axes than these."""

    @property
    def runs_own_code(self) -> bool:
        return any(axis.own_code for axis in self.axes)


class PlannedCase(Record):
    """One combination of the axes' values, and how to start its trials or why to skip them."""

    workload: dict[str, Any]
    knobs: dict[str, Any]
    skip: Text | None
    problem: str | None = None
    """What one side of a comparison lacks for it."""
    launch: Launch = Launch()
    seconds: float | None = None
    """What the benchmark expects one trial to take."""
    details: list[str] = []  # noqa: RUF012 (pydantic copies it)
    """The names in `workload` that are a `Case`'s details, and are not recorded."""

    @property
    def params(self) -> dict[str, Any]:
        return self.workload | self.knobs


class PlannedBenchmark(Record):
    """A benchmark with the cases that a request comes to."""

    name: str
    source: str | None
    if_none: dict[str, str]
    page: dict[str, Any] | None = None
    rounds: int | None = None
    prepares: bool
    paths: list[str] = []  # noqa: RUF012 (pydantic copies it)
    """The files and folders that its axes name."""
    own_code: list[str] | None = None
    """The paths in its axes that name the project's own code. None if it has no such axis."""
    concludes: bool = False
    cases: list[PlannedCase]


def describe(target: Target, options: WorkerOptions) -> list[Description]:
    """The axes, presets and contenders of each benchmark of the target."""
    return descriptions_in(ask_new_worker(Describe(target), BenchmarkList, options))


def descriptions_in(reply: BenchmarkList) -> list[Description]:
    return [Description.model_validate(benchmark) for benchmark in reply.benchmarks]


def plan(target: Target, request: Request, options: WorkerOptions) -> list[PlannedBenchmark]:
    """Every case, validated. Raises InputError for anything wrong with the request or the file."""
    return plans_in(
        ask_new_worker(plan_request(target, request, options.purpose), BenchmarkList, options), request
    )


def plan_request(target: Target, request: Request, purpose: Purpose = "run") -> Plan:
    return Plan(target, request.axes, request.preset, request.quick, purpose)


def plans_in(reply: BenchmarkList, request: Request) -> list[PlannedBenchmark]:
    """The planned benchmarks, with only the cases that `--one-at-a-time` leaves."""
    benchmarks = [PlannedBenchmark.model_validate(benchmark) for benchmark in reply.benchmarks]
    axes = {name for benchmark in benchmarks for case in benchmark.cases[:1] for name in case.params}
    if unknown := [name for name in request.one_at_a_time if name not in axes]:
        raise InputError(
            f"--one-at-a-time: got {unknown[0]!r}, expected axes among {', '.join(sorted(axes))}"
        )
    return [_one_at_a_time(benchmark, request.one_at_a_time) for benchmark in benchmarks]


def _one_at_a_time(benchmark: PlannedBenchmark, axes: list[str]) -> PlannedBenchmark:
    """Only the cases in which at most one of `axes` has left its first value."""
    if not axes or not benchmark.cases:
        return benchmark
    first = benchmark.cases[0].params
    cases = [c for c in benchmark.cases if sum(c.params.get(name) != first.get(name) for name in axes) <= 1]
    return benchmark.model_copy(update={"cases": cases})


def headrace_package(target: Target, options: WorkerOptions) -> Path:
    """Where workers take the suites and the engines from, which in `ab` may be a side's own copy."""
    return Path(ask_new_worker(Locate(target), Located, options).package)


def ask_new_worker(
    request: Describe | Plan | Locate, reply_type: type[_Reply], options: WorkerOptions
) -> _Reply:
    """Start a worker for one question about a target. Whatever goes wrong is an InputError."""
    try:
        with Worker(replace(options, timeout=max(options.timeout, _LEAST_PATIENCE))) as worker:
            return worker.ask(request, reply_type)
    except WorkerError as error:
        raise InputError(f"{request.target.label}: {error.reason}") from None
