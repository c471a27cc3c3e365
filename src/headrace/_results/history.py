"""One series over many runs: each run's figure, or why it has none that can stand beside the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from headrace._results.case import Case, Timing
from headrace._results.comparison.hardware import differences, machine_name
from headrace._results.comparison.quantities import quantities
from headrace._results.data import changed_data
from headrace._results.project import Commit
from headrace._results.run import Run
from headrace._results.series import Series, with_zone
from headrace._results.statistics import Estimate, estimate
from headrace._results.trial import Outcome


@dataclass(frozen=True)
class Measure:
    """What a figure counts. Only figures with equal measures can be set side by side."""

    unit: str
    """Such as "s", "images/s" or "B"."""
    per: str | None = None
    """What was timed, such as a call or an image. None for a metric."""


@dataclass(frozen=True)
class Observation:
    """The series' case in one run."""

    run_name: str
    started: datetime | None
    commit: Commit | None
    machine: str
    """A name for its kind of machine, which no other kind in the history has."""
    data: int
    """Counts the versions of the data from 1, in the order of their first runs."""
    outcome: Outcome
    figure: Estimate | None
    """None if the case went amiss, or lacks the measurement."""
    measure: Measure | None


@dataclass(frozen=True)
class History:
    series: Series
    observations: list[Observation]
    """Oldest first. Undated runs come before the others, in the order given."""
    measure: Measure | None
    """That of the newest figure."""
    measurements: list[str]
    """Every name under which any of the runs timed the case."""

    @property
    def comparable(self) -> list[Observation]:
        """Those with a figure in the history's measure."""
        return [each for each in self.observations if each.figure and each.measure == self.measure]


@dataclass(frozen=True)
class _Found:
    name: str
    run: Run
    """Without its cases, so that a long history does not keep them all in memory."""
    case: Case


def assemble_history(series: Series, runs: Iterable[tuple[str, Run]]) -> History:
    """Collects the series from `runs`, which come with their names, in any order."""
    found = [
        _Found(name, run.model_copy(update={"cases": []}), case)
        for name, run in runs
        if (case := series.case_in(run))
    ]
    dated = [(with_zone(each.run.started), each) for each in found if each.run.started]
    dated.sort(key=lambda pair: pair[0])
    found = [each for each in found if not each.run.started] + [each for _, each in dated]

    timings = [{timing.name: timing for timing in each.case.timings()} for each in found]
    followed = [own.get(series.measurement) for own in timings]
    as_rates = _work_varies([timing for timing in followed if timing])
    machines = _machine_names([each.run for each in found])
    versions = _data_versions([each.run for each in found], series.benchmark.name)
    observations = []
    for each, timing, machine, data in zip(found, followed, machines, versions, strict=True):
        outcome = each.case.outcome
        figure, measure = None, None
        if outcome.status == "ok":
            figure, measure = _time(timing, as_rates) if timing else _metric(each.case, series.measurement)
        observations.append(
            Observation(each.name, each.run.started, each.run.commit, machine, data, outcome, figure, measure)
        )
    newest = next((each.measure for each in reversed(observations) if each.figure), None)
    names = dict.fromkeys(name for own in reversed(timings) for name in own)
    return History(series, observations, newest, list(names))


def _work_varies(timings: list[Timing]) -> bool:
    """Whether a call came to handle more or fewer items, so that its time would jump for that alone."""
    amounts = {(timing.unit, timing.work) for timing in timings if timing.per == "call"}
    return len(amounts) > len({unit for unit, _ in amounts})


def _time(timing: Timing, as_rate: bool) -> tuple[Estimate, Measure]:
    if timing.per == "call" and not as_rate:
        return timing.seconds, Measure("s", timing.per)
    return timing.rate, Measure(timing.unit, timing.per)


def _metric(case: Case, name: str) -> tuple[Estimate, Measure] | tuple[None, None]:
    for quantity, side in quantities(case, name, headline_only=False).items():
        if min(side.figures) > 0:
            return estimate(side.figures), Measure(quantity.unit)
        return Estimate(side.value, None, None, len(side.figures)), Measure(quantity.unit)
    return None, None


def _machine_names(runs: list[Run]) -> list[str]:
    """Names each run's kind of machine. Two kinds that would have one name are numbered."""
    kinds: dict[str, Run] = {}
    names = []
    for run in runs:
        own = machine_name(run)
        alike = (known for known, other in kinds.items() if _is_same_machine(run, other))
        if not (name := next(alike, None)):
            name = f"{own} ({len(kinds) + 1})" if own in kinds else own
            kinds[name] = run
        names.append(name)
    return names


def _is_same_machine(run: Run, other: Run) -> bool:
    """Compares the names too, since a file that states no hardware differs from none."""
    return machine_name(run) == machine_name(other) and not differences(run, other)


def _data_versions(runs: list[Run], benchmark: str) -> list[int]:
    """Numbers each run's data. A run that recorded no digests counts as having read the first version."""
    first_runs: list[Run] = []
    versions = []
    for run in runs:
        record = run.benchmarks.get(benchmark)
        if not (record and any(record.inputs.values())):
            versions.append(1)
            continue
        alike = (n for n, other in enumerate(first_runs, 1) if not changed_data(other, run, benchmark))
        if not (version := next(alike, None)):
            first_runs.append(run)
            version = len(first_runs)
        versions.append(version)
    return versions
