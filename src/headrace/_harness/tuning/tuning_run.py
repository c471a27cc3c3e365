"""A whole tuning: plan the grid and the defaults, share the budget among the workloads, and save a run."""

import json
import math
import random
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from headrace._harness.backend import Backend
from headrace._harness.executor import Executor, TrialSpec
from headrace._harness.schedule import Listener
from headrace._harness.sweep import Sweep
from headrace._harness.target import Target
from headrace._harness.tuning.hints import NO_HINTS, Hints
from headrace._harness.tuning.limits import Limits
from headrace._harness.tuning.tuner import Tuner, TuningContext
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.run import Request
from headrace._results.trial import Outcome
from headrace._results.tuning import TUNED_NOTE, Choice

_GRID_PRESET = "tune"
_NOT_TRIED = Outcome(status="skipped", reason="tune had no need or no time to try it")


class TuningRun:
    """A planned tuning. Making one validates everything and writes nothing; `execute` runs it."""

    def __init__(
        self,
        target: Target,
        request: Request,
        backend: Backend,
        limits: Limits,
        command: str | None = None,
        hints: Hints = NO_HINTS,
    ) -> None:
        self._hints = hints
        self._deadline = time.monotonic() + limits.seconds
        self._limits = limits
        self._chosen: dict[str, Choice] = {}
        grid = request.model_copy(update={"rounds": 1, "tuning": True})
        self._described = {each.name: each for each in backend.describe(target)}
        self._flagged = request.axes.keys()
        if not request.preset and any(_GRID_PRESET in each.presets for each in self._described.values()):
            grid = grid.model_copy(update={"preset": _GRID_PRESET})
        self.sweep = Sweep(target, grid, backend, command=command)
        self._workloads = self._by_workload()
        if not any(case.knobs for case in self.sweep.run.cases):
            is_listed = any(each.lists_cases for each in self._described.values())
            remedy = "its --help says what can race" if is_listed else "declare a parameter with hr.knob(...)"
            raise InputError(f"{target.label} has no knobs to tune; {remedy}")
        self._defaults = self._plan_defaults(target, request)

    def execute(self, output: Path | None, listener: Listener = lambda _: None) -> None:
        self.sweep.execute(output, listener, schedule=self._tune)

    @property
    def choices(self) -> list[Choice]:
        """The choices made so far, in the order of the workloads."""
        return [self._chosen[key] for key in self._workloads if key in self._chosen]

    @property
    def notes(self) -> list[str]:
        """What the benchmarks said of the run, such as their warnings."""
        records = self.sweep.run.benchmarks.values()
        return [note for record in records for note in record.notes if note != TUNED_NOTE]

    def _by_workload(self) -> dict[str, list[int]]:
        workloads: dict[str, list[int]] = defaultdict(list)
        for index, case in enumerate(self.sweep.run.cases):
            workloads[_key(case.benchmark, case.workload)].append(index)
        return workloads

    def _plan_defaults(self, target: Target, request: Request) -> dict[str, int]:
        """Each workload's first case that can run, had no flag swept a knob. It may lie outside the grid."""
        cases = self.sweep.run.cases
        swept = {
            name
            for indices in self._workloads.values()
            for index in indices
            for name, value in cases[index].knobs.items()
            if value != cases[indices[0]].knobs[name]
        }
        flags = {name: texts for name, texts in request.axes.items() if name not in swept}
        try:
            benchmarks = self.sweep.backend.plan(target, request.model_copy(update={"axes": flags}))
        except InputError:  # A knob has no default, or the defaults do not suit the other flags.
            return {}
        defaults: dict[str, int] = {}
        for benchmark in benchmarks:
            for planned in benchmark.cases:
                shown = self.sweep.as_recorded(planned)
                key = _key(benchmark.name, shown.workload)
                if key in self._workloads and key not in defaults and not planned.skip:
                    same = [index for index in self._workloads[key] if cases[index].knobs == shown.knobs]
                    defaults[key] = same[0] if same else self.sweep.add(benchmark.name, planned)
        return defaults

    def _tune(self, specs: list[TrialSpec], listener: Listener) -> None:
        run, limits = self.sweep.run, self._limits
        if limits.memory < math.inf:  # Cases that share a process report no memory.
            specs = [replace(spec, launch=spec.launch.model_copy(update={"group": None})) for spec in specs]
        ready = {spec.case: spec for spec in specs}
        for record in run.benchmarks.values():
            record.notes.append(TUNED_NOTE)
        waiting = set(self._workloads)

        def tune_workload(key: str, executor: Executor) -> None:
            indices, now = self._workloads[key], time.monotonic()
            share = (self._deadline - now) / math.ceil(len(waiting | {key}) / self.sweep.backend.hosts)
            waiting.discard(key)
            if not (candidates := [ready[index] for index in indices if index in ready]):
                self._chosen[key] = _nothing_can_run(run.cases[indices[0]])
                return
            default = ready.get(self._defaults.get(key, -1), candidates[0])
            for spec in (default, *candidates):  # What a lost host measured is not set against this one's.
                run.cases[spec.case].trials.clear()
            context = TuningContext(
                run.cases,
                executor,
                listener,
                time.monotonic,
                random.Random(),
                limits.memory,
                limits.cuts_short,
            )
            choice = Tuner(context, candidates, default, self._hints).choose(now + share)
            self._chosen[key] = self._for_pasting(choice, candidates, key)

        try:
            self.sweep.backend.share([partial(tune_workload, key) for key in self._workloads])
        finally:
            for index in ready:
                if not run.cases[index].trials:
                    run.cases[index] = run.cases[index].model_copy(update={"blocked": _NOT_TRIED})

    def _for_pasting(self, choice: Choice, candidates: list[TrialSpec], key: str) -> Choice:
        """Mark the knobs to leave out of the printed flags, and those to print as tuples.

        A flag that only repeats a default may still be refused, or change the other defaults.
        """
        default = self.sweep.run.cases[self._defaults[key]].knobs if key in self._defaults else {}
        knobs = [self.sweep.run.cases[spec.case].knobs for spec in candidates]
        alike = {n for n, value in default.items() if all(each[n] == value for each in knobs)}
        described = self._described[choice.benchmark]
        axes = described.axes
        tuples = frozenset(axis.name for axis in axes if "list" not in axis.types)
        return replace(
            choice,
            tuples=tuples,
            untouched=frozenset(alike - self._flagged),
            verbatim=frozenset(axis.name for axis in axes if axis.verbatim),
            can_be_pasted=not described.lists_cases,
        )


def _key(benchmark: str, workload: object) -> str:
    return json.dumps([benchmark, workload], sort_keys=True)


def _nothing_can_run(case: Case) -> Choice:
    return Choice(case.benchmark, case.workload, 0, 0, 0, remark=f"No setting can run: {case.outcome.reason}")
