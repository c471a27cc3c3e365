"""The little that histories need of a run, so that hundreds of runs fit in memory."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Self

from headrace._results.case import Case, Timing
from headrace._results.comparison.quantities import cpu_share, quantities
from headrace._results.history.steps import fast_figure
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.series import portable_key
from headrace._results.statistics import Estimate, estimate
from headrace._results.trial import Outcome

_OK = Outcome(status="ok")


@dataclass(frozen=True, slots=True)
class Measured:
    """One time or metric of a case in one run."""

    name: str
    figure: Estimate
    trials: tuple[float, ...]
    unit: str
    """A metric's own, or that of a time's rate."""
    per: str | None = None
    """What was timed. None for a metric."""
    work: float = 1.0
    cpu_share: float = 0.0
    """How much of it follows the CPU's speed."""


@dataclass(frozen=True, slots=True)
class CaseExtract:
    benchmark: str
    params: dict[str, Any]
    outcome: Outcome
    measured: tuple[Measured, ...]
    """The headline first."""
    probe: float | None
    """The seconds of the fixed work that ran before its trials."""

    def as_case(self) -> Case:
        """Without its trials."""
        return Case(benchmark=self.benchmark, workload=self.params)


@dataclass(frozen=True, eq=False)
class RunExtract:
    name: str
    run: Run
    """Without its cases."""
    cases: dict[str, CaseExtract]
    """By `portable_key`."""

    @classmethod
    def of(cls, name: str, run: Run, metric: str | None = None) -> Self:
        """Keeps every time and `metric`. By default that is the memory of a case that has no time."""
        cases = {sys.intern(portable_key(c, run.project, run)): _extract(c, metric) for c in run.cases}
        records = {
            sys.intern(n): BenchmarkRecord(inputs=r.inputs) for n, r in run.benchmarks.items() if r.inputs
        }
        return cls(name, run.model_copy(update={"cases": [], "benchmarks": records}), cases)


def figure_of(trials: Sequence[float]) -> Estimate:
    """Their median. A metric that is not positive throughout gets no interval."""
    return estimate(trials) if min(trials) > 0 else Estimate(median(trials), None, None, len(trials))


def _extract(case: Case, metric: str | None) -> CaseExtract:
    measured = [_time(case, timing) for timing in case.timings()]
    if metric or not measured:
        for quantity, side in quantities(case, metric, headline_only=False).items():
            if quantity.per is None:
                values = tuple(side.figures)
                measured.append(Measured(quantity.name, figure_of(values), values, quantity.unit))
    outcome = case.outcome
    probes = [seconds for trial in case.trials if (seconds := trial.probe_seconds) and seconds > 0]
    return CaseExtract(
        sys.intern(case.benchmark),
        case.params,
        _OK if outcome.status == "ok" else Outcome(status=outcome.status, reason=outcome.reason),
        tuple(measured),
        fast_figure(probes) if probes else None,
    )


def _time(case: Case, timing: Timing) -> Measured:
    name, unit, per = map(sys.intern, (timing.name, timing.unit, timing.per))
    return Measured(
        name, timing.seconds, tuple(timing.figures), unit, per, timing.work, cpu_share(case, name)
    )
