"""One series over many runs: each run's figure, or why it has none that can stand beside the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from headrace._results.case import Case
from headrace._results.history.extract import CaseExtract, Measured, RunExtract
from headrace._results.history.setups import Setup, Setups
from headrace._results.project import Commit
from headrace._results.series import BenchmarkId, Series, portable_key, with_zone
from headrace._results.statistics import Estimate
from headrace._results.trial import Outcome


@dataclass(frozen=True, slots=True)
class Measure:
    """What a figure counts. Only figures with equal measures can be set side by side."""

    unit: str
    """Such as "s", "images/s" or "B"."""
    per: str | None = None
    """What was timed, such as a call or an image. None for a metric."""


@dataclass(frozen=True, slots=True)
class Observation:
    """The series' case in one run."""

    source: RunExtract
    case: CaseExtract
    setup: Setup
    figure: Estimate | None = None
    """None if the case went amiss, or lacks the measurement."""
    measure: Measure | None = None
    trials: Sequence[float] = ()
    """Each trial's figure."""
    cpu_share: float = 0.0

    @property
    def started(self) -> datetime | None:
        return self.source.run.started

    @property
    def commit(self) -> Commit | None:
        return self.source.run.commit

    @property
    def outcome(self) -> Outcome:
        return self.case.outcome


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


_Found = tuple[RunExtract, CaseExtract]


def assemble_history(series: Series, runs: Iterable[RunExtract]) -> History:
    """Collects the series from `runs`, which may come in any order."""
    wanted, own = series.benchmark, Case(benchmark=series.benchmark.name, workload=series.params)
    found: list[_Found] = []
    for each in _oldest_first(runs):
        if any(known.matches(BenchmarkId.of(each.run, wanted.name)) for known in (wanted, *series.aliases)):
            keys = (portable_key(own, project, each.run) for project in (each.run.project, wanted.project))
            if case := next(filter(None, map(each.cases.get, keys)), None):
                found.append((each, case))
    return _history(series, found, Setups())


def histories_of_file(runs: Iterable[RunExtract]) -> Iterator[History]:
    """Every series that has a figure, in runs of one file."""
    cases: dict[str, list[_Found]] = defaultdict(list)
    for each in _oldest_first(runs):
        for key, case in each.cases.items():
            cases[key].append((each, case))
    setups = Setups()
    for found in cases.values():
        newest, case = found[-1]
        for name in dict.fromkeys(measured.name for _, own in reversed(found) for measured in own.measured):
            yield _history(
                Series(BenchmarkId.of(newest.run, case.benchmark), case.params, name), found, setups
            )


def by_file(runs: Iterable[RunExtract]) -> list[list[RunExtract]]:
    """Groups the runs by file. One from outside git joins the clone that has its path, and links no two."""
    by_id: dict[BenchmarkId, list[RunExtract]] = defaultdict(list)
    for each in runs:
        by_id[BenchmarkId.of(each.run, each.run.origin.tool if each.run.origin else "")].append(each)
    groups: list[list[BenchmarkId]] = []
    for own in sorted(by_id, key=lambda own: not own.is_known_to_git):
        matching = [group for group in groups if any(map(own.matches, group))]
        if not matching:
            groups.append([own])
            continue
        matching[0].append(own)
        for other in matching[1:] if own.is_known_to_git else ():
            matching[0] += other
            groups.remove(other)
    return [[each for own in group for each in by_id[own]] for group in groups]


def _oldest_first(runs: Iterable[RunExtract]) -> list[RunExtract]:
    return sorted(runs, key=lambda each: (1, with_zone(each.run.started)) if each.run.started else (0,))


def _history(series: Series, found: list[_Found], setups: Setups) -> History:
    followed = [next((m for m in case.measured if m.name == series.measurement), None) for _, case in found]
    as_rates = _work_varies(filter(None, followed))
    observations = []
    for (source, case), measured in zip(found, followed, strict=True):
        setup = setups.of(source, case.benchmark)
        if measured and case.outcome.status == "ok":
            figures = _figures(measured, as_rates)
            observations.append(Observation(source, case, setup, *figures, measured.cpu_share))
        else:
            observations.append(Observation(source, case, setup))
    newest = next((each.measure for each in reversed(observations) if each.figure), None)
    names = dict.fromkeys(m.name for _, case in reversed(found) for m in case.measured if m.per)
    return History(series, observations, newest, list(names))


def _work_varies(followed: Iterable[Measured]) -> bool:
    """Whether a call came to handle more or fewer items, so that its time would jump for that alone."""
    amounts = {(each.unit, each.work) for each in followed if each.per == "call"}
    return len(amounts) > len({unit for unit, _ in amounts})


def _figures(own: Measured, as_rate: bool) -> tuple[Estimate, Measure, Sequence[float]]:
    if own.per is None:
        return own.figure, Measure(own.unit), own.trials
    if own.per == "call" and not as_rate:
        return own.figure, Measure("s", own.per), own.trials
    rates = [own.work / seconds for seconds in own.trials]
    return own.figure.per(own.work).inverse(), Measure(own.unit, own.per), rates
