"""A whole run: plan it, prepare, run the rounds, and save as it goes."""

import json
import math
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from headrace._harness.backend import Backend, LocalBackend
from headrace._harness.conditions import conditions_of, watch_code
from headrace._harness.executor import TrialSpec
from headrace._harness.plan import PlannedBenchmark, PlannedCase
from headrace._harness.project import current_commit, project_and_file, tree_digest
from headrace._harness.resume import (
    carry_over,
    check_conditions,
    check_repeatable,
    commit_after_resuming,
    keep_inputs,
    working_folder,
)
from headrace._harness.saving import Saver
from headrace._harness.schedule import Listener, Progress
from headrace._harness.target import Target
from headrace._harness.worker_errors import WorkerError
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.recorded_axes import RecordedAxes
from headrace._results.redaction import Redactor, given_names
from headrace._results.run import BenchmarkRecord, Request, Run
from headrace._results.trial import Outcome

DEFAULT_ROUNDS = 5
DEFAULT_TIMEOUT = 120.0

Schedule = Callable[[list[TrialSpec], Listener], None]


def make_request(
    target: Target,
    axes: Iterable[tuple[str, str | None]],
    *,
    preset: str | None,
    rounds: int | None,
    quick: bool,
    timeout: float | None,
    earlier: Run | None,
    one_at_a_time: Iterable[str] = (),
) -> Request:
    """Check the settings and fill in the rest: from the run that is being resumed, or the defaults."""
    if rounds is not None and rounds < 1:
        raise InputError(f"--rounds: got {rounds}, expected at least 1")
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"--timeout: got {timeout:g}, expected a positive number of seconds")
    flags: dict[str, list[str | None]] = {}
    for name, text in axes:
        flags.setdefault(name.replace("-", "_"), []).append(text)
    apart = [name.strip().replace("-", "_") for names in one_at_a_time for name in names.split(",")]
    saved = earlier.request if earlier else None
    folder = working_folder(None)
    if saved and not flags and preset is None:
        folder = working_folder(saved)
        check_repeatable(saved)
        flags, preset, apart = saved.axes, saved.preset, apart or saved.one_at_a_time
    if rounds is None and saved:
        rounds = saved.rounds
    return Request(
        target=target.absolute,
        folder=folder,
        axes=flags,
        preset=preset,
        one_at_a_time=list(dict.fromkeys(apart)),
        rounds=rounds or (1 if quick else DEFAULT_ROUNDS),
        quick=quick or bool(saved and saved.quick),
        timeout=timeout or (saved.timeout if saved else DEFAULT_TIMEOUT),
    )


class Sweep:
    """A planned run. Making one validates everything and writes nothing; `execute` fills in `run`."""

    def __init__(
        self,
        target: Target,
        request: Request,
        backend: Backend,
        *,
        command: str | None = None,
        earlier: Run | None = None,
        own_rounds: bool = False,
    ) -> None:
        """`own_rounds` says that the user named no number of rounds, so the benchmarks may choose one."""
        self.began = False
        """Whether the run has been saved, so that there is something to resume."""
        self.backend = backend
        self._target = target
        self._benchmarks = backend.plan(target, request)
        if own_rounds and not request.quick and not earlier:
            rounds = max(benchmark.rounds or request.rounds for benchmark in self._benchmarks)
            request = request.model_copy(update={"rounds": rounds})
        self.request = request
        """With its secrets, which `run.request` lacks."""
        self._earlier = earlier
        given = [request.axes, [case.params for b in self._benchmarks for case in b.cases]]
        # The user's shell may have put one of its secrets into a command.
        inherited = os.environ if any(b.own_code is not None for b in self._benchmarks) else {}
        self._axes = RecordedAxes(Redactor({**inherited, **backend.environment}, given))
        self.problems: dict[str, str] = {}
        """By a case's key, what this side of a comparison lacks for it."""
        self._specs: list[TrialSpec] = []
        self._expected: list[float | None] = []
        self.run = Run(
            headrace=metadata.version("headrace"),
            started=datetime.now(UTC),
            command=command and self._axes.command(command),
            request=self._axes.request(request),
            machine=backend.machine(),
            benchmarks={
                b.name: BenchmarkRecord(source=b.source, if_none=b.if_none, page=b.page)
                for b in self._benchmarks
            },
            cases=[],
        )
        for benchmark in self._benchmarks:
            for case in benchmark.cases:
                self.add(benchmark.name, case)
        if earlier:
            self.run = carry_over(earlier, self.run, is_suite=target.folder is None)
            self._record_conditions()
            check_conditions(earlier, self.run, given_names(backend.environment))

    @property
    def expected_seconds(self) -> float | None:
        """How long the remaining trials should take, if their benchmarks have all given an estimate."""
        parts = []
        for case, seconds in zip(self.run.cases, self._expected, strict=True):
            if left := len(case.missing_rounds(self.request.rounds)):
                if seconds is None:
                    return None
                parts.append(seconds * left)
        return sum(parts) if parts else None

    def add(self, benchmark: str, case: PlannedCase) -> int:
        """Takes in one more case of a planned benchmark, and gives its index."""
        index, target = len(self.run.cases), replace(self._target, name=benchmark)
        blocked = Outcome(status="skipped", reason=case.skip) if case.skip else None
        if case.problem:
            blocked = Outcome(status="failed", reason=case.problem)
        shown = self.as_recorded(case)
        self.run.cases.append(
            Case(benchmark=benchmark, workload=shown.workload, knobs=shown.knobs, blocked=blocked)
        )
        if case.problem:
            self.problems[self.run.cases[-1].key] = case.problem
        spec = TrialSpec(
            index, target, case.workload, case.knobs, case.launch, self.request.quick, shown=shown.params
        )
        self._specs.append(spec)
        self._expected.append(case.seconds)
        return index

    def as_recorded(self, case: PlannedCase) -> PlannedCase:
        """The case as the result file holds it: without its details and the secrets of its axes."""
        workload = {name: value for name, value in case.workload.items() if name not in case.details}
        shown = {"workload": self._axes.axes(workload), "knobs": self._axes.axes(case.knobs)}
        return case.model_copy(update=shown)

    def execute(
        self, output: Path | None, listener: Listener = lambda _: None, schedule: Schedule | None = None
    ) -> None:
        """Prepare, run the rounds and conclude, saving to `output` meanwhile.

        A `schedule` takes the place of the rounds and the conclusions.
        """
        if output and any(output.resolve() == Path(p).resolve() for b in self._benchmarks for p in b.paths):
            raise InputError(f"{output}: an axis names this file too; give -o another name")
        if not self.run.conditions:
            self._record_conditions()
        saver = Saver(self.run, output)

        def on_progress(progress: Progress) -> None:
            if progress.trial:
                saver.save_if_due()
            elif isinstance(self.backend, LocalBackend):  # A cluster's hosts have a copy of the code.
                check_code()
            listener(progress)

        try:
            with ExitStack() as preparations:
                specs = self.prepare(preparations, listener)
                check_code = watch_code(self._target)  # A hook may have generated some of it.
                saver.save()  # Not before: input that a `prepare` hook refuses must not cost the old file.
                self.began = True
                (schedule or self._run_rounds)(specs, on_progress)
            if not schedule:
                self._conclude()
        finally:
            if self.began:
                saver.save()

    def prepare(self, preparations: ExitStack, listener: Listener) -> list[TrialSpec]:
        """Run the `prepare` hooks, and give the specs that can start until `preparations` is closed."""
        return [spec for b in self._benchmarks for spec in self._prepare(b, preparations, listener)]

    def record_project(self, tree: Path | None = None) -> None:
        """Ask git for the project and its commit. In `ab`, the commit is that of the side's `tree`."""
        home = self._home(tree)
        project, file = project_and_file(self._target, home)
        if home and self._target.folder is None:
            commit = current_commit(tree or home, ".")
        elif tree and not (project.folder and Path(project.folder, file).is_relative_to(tree)):
            commit = current_commit(tree, ".")
        else:
            commit = current_commit(Path(project.folder), file) if project.folder else None
        if self._earlier:
            commit = commit_after_resuming(self._earlier.commit, commit)
        self.run = self.run.model_copy(update={"project": project, "file": file, "commit": commit})

    def _home(self, tree: Path | None = None) -> Path | None:
        """A folder of the project whose own code the benchmarks run, if their axes name any."""
        if all(benchmark.own_code is None for benchmark in self._benchmarks):
            return None
        here = (tree or Path(self.request.folder or "")).resolve()
        paths = [Path(path).resolve() for b in self._benchmarks for path in b.own_code or ()]
        if not paths or any(path.is_relative_to(here) for path in paths):
            return here
        return tree or next(place for place in (paths[0], *paths[0].parents) if place.is_dir())

    def _details(self) -> list[str]:
        """What the trials get but the cases do not record, which a resumed run must not change either."""
        cases = (case for benchmark in self._benchmarks for case in benchmark.cases if case.details)
        return sorted({json.dumps([case.workload[name] for name in case.details]) for case in cases})

    def _record_conditions(self) -> None:
        """Record what the trials depend on. It is too slow for planning, which a form does at each edit."""
        earlier = self._earlier.conditions if self._earlier else None
        found = conditions_of(self._target, self.backend, [*self._axes.secrets, *self._details()], earlier)
        if home := self._home():
            found = found.model_copy(update={"code": f"{found.code}+{tree_digest(home)}"})
        self.run = self.run.model_copy(update={"conditions": found})
        self.record_project()

    def _run_rounds(self, specs: list[TrialSpec], listener: Listener) -> None:
        self.backend.run_rounds(self.run.cases, specs, self.request.rounds, listener)

    def _conclude(self) -> None:
        for benchmark in self._benchmarks:
            if benchmark.concludes:
                rows = [row for row in self.run.rows() if row["benchmark"] == benchmark.name]
                said = self.backend.conclusion(replace(self._target, name=benchmark.name), rows)
                self.run.benchmarks[benchmark.name].conclusion.extend(said)

    def _prepare(
        self, benchmark: PlannedBenchmark, preparations: ExitStack, listener: Listener
    ) -> list[TrialSpec]:
        """The benchmark's specs that have rounds left, with what its `prepare` hook gave."""
        cases, rounds = self.run.cases, self.request.rounds
        specs = [
            j for j in self._specs if j.target.name == benchmark.name and cases[j.case].missing_rounds(rounds)
        ]
        if not specs or not (benchmark.prepares or benchmark.paths):
            return specs
        record = self.run.benchmarks[benchmark.name]
        try:
            value = preparations.enter_context(self.backend.prepared(specs, record, listener))
        except WorkerError as error:
            blocked = Outcome(status=error.status, reason=f"while preparing: {error.reason}")
            for spec in specs:
                cases[spec.case] = cases[spec.case].model_copy(update={"blocked": blocked})
            return []
        if self._earlier:
            keep_inputs(self._earlier, benchmark, record)
        return [replace(spec, prepared=value) for spec in specs]
