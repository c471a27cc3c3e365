"""A case, its trials, and what they add up to."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

from pydantic import Field

from headrace._note import Note
from headrace._results.statistics import Estimate, estimate
from headrace._results.trial import Measurement, Metric, Outcome, Record, Summary, Trial

_KEYS = json.JSONEncoder(sort_keys=True)
_PLAIN = frozenset([str, int, float, bool, type(None)])

NOT_RUN = Outcome(status="skipped", reason=Note("not run yet; resume the run to finish it", kind="not_run"))


@dataclass(frozen=True)
class Timing:
    """One named measurement over all the trials of a case."""

    name: str
    seconds: Estimate
    """For one `per`."""
    per: str
    work: float
    unit: str
    nbytes: float | None
    taken: list[Measurement]
    """One from each trial."""
    figures: list[float]
    """Each trial's seconds."""
    summary: Summary | None
    """For another tool's file: its figures over all samples. `seconds` is then that mean."""

    @cached_property
    def cpu(self) -> dict[str, Metric]:
        """The median CPU seconds of a timed window, and the cores that they kept busy."""
        medians = _averages(
            {"cpu_seconds": m.cpu_seconds, "cpu_cores": m.cpu_seconds / m.window_seconds}
            for m in self.taken
            if m.cpu_seconds is not None and m.window_seconds
        )
        units = {"cpu_seconds": "s", "cpu_cores": ""}
        return {name: Metric(value=value, unit=units[name]) for name, value in medians.items()}

    @cached_property
    def cost(self) -> Estimate:
        """Seconds per unit of work: a knob such as a batch size may change what a call does."""
        return self.seconds.per(self.work)

    @property
    def rate(self) -> Estimate:
        """In `unit`."""
        return self.cost.inverse()


class Case(Record):
    """One benchmark at one value of each axis."""

    benchmark: str
    workload: dict[str, Any] = Field(default_factory=dict)
    knobs: dict[str, Any] = Field(default_factory=dict)
    blocked: Outcome | None = None
    """Why no trial could start, such as a missing library."""
    trials: list[Trial] = Field(default_factory=list)

    @property
    def params(self) -> dict[str, Any]:
        return self.workload | self.knobs

    @property
    def ran_with(self) -> dict[str, Any]:
        """The knobs whose values in its trials were not those asked for. None is a setting that it lacks."""
        for trial in self.trials:
            if used := trial.ran_with:
                return {name: value for name, value in used.items() if self.knobs.get(name, value) != value}
        return {}

    @property
    def settings(self) -> dict[str, Any]:
        """The values of its axes as it really ran. `params` has those that were asked for."""
        return self.workload | self.knobs | self.ran_with

    @property
    def key(self) -> str:
        """Equal for the same case in different runs. None counts as absent, so a benchmark can gain axes."""
        params = {name: value for name, value in self.params.items() if value is not None}
        if _PLAIN.issuperset(map(type, params.values())):  # Nearly always, and several times as fast.
            return repr((self.benchmark, sorted(params.items())))
        return _KEYS.encode([self.benchmark, params])

    @property
    def outcome(self) -> Outcome:
        """A case is ok only if every trial was: a crash in one round of five is a finding."""
        for trial in self.trials:
            if trial.status != "ok":
                return trial
        return self.blocked or (self.trials[0] if self.trials else NOT_RUN)

    @property
    def caveats(self) -> list[str]:
        return list(dict.fromkeys(caveat for trial in self.trials for caveat in trial.caveats))

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for trial in self.trials for note in trial.notes))

    @property
    def unranked(self) -> list[str]:
        """Why it has no rank, though it may be ok. One trial that says so is enough."""
        return list(dict.fromkeys(reason for trial in self.trials for reason in trial.unranked or ()))

    @property
    def facts(self) -> dict[str, dict[str, Any]]:
        """By kind, the values of its facts and of every note, caveat and reason that has a kind."""
        sentences = (self.outcome.reason, *self.unranked, *self.caveats, *self.notes)
        facts = {note.kind: note.values for note in sentences if isinstance(note, Note)}
        for trial in self.trials:
            facts |= trial.facts or {}
        return facts

    def missing_rounds(self, rounds: int) -> list[int]:
        """The rounds that are still to run. A case that went amiss once is not tried again."""
        if not self.rounds_left(rounds):
            return []
        return sorted(set(range(rounds)) - {trial.round for trial in self.trials})

    def rounds_left(self, rounds: int) -> int:
        """How many are missing, without listing them: a file may claim any number of rounds."""
        if self.blocked or any(trial.status != "ok" for trial in self.trials):
            return 0
        return rounds - len({trial.round for trial in self.trials if 0 <= trial.round < rounds})

    def timings(self) -> list[Timing]:
        """Every measurement, the headline first. A wrong case keeps its times; other mishaps have none."""
        return [_timing(taken) for taken in by_measurement(self._measured()).values()]

    def phases(self) -> dict[str, float]:
        """The median seconds of each phase of the headline measurement."""
        return _averages(trial.phases for trial in self._measured())

    def metrics(self) -> dict[str, Metric]:
        """The median of peak memory and of each of the benchmark's own metrics."""
        trials = self._measured()
        units = {"peak_memory": "B"} | {k: m.unit for trial in trials for k, m in trial.metrics.items()}
        values = _averages({"peak_memory": t.peak_memory} for t in trials if t.peak_memory is not None)
        # A wrong case shows the error of the trial that was wrong, not a median that hides it.
        wrong = [trial for trial in trials if trial.status == "wrong"]
        own = [{k: m.value for k, m in trial.metrics.items()} for trial in wrong or trials]
        # Only another tool's case can be ok without a time. Its metric is its result, and so a mean.
        untimed = not wrong and not any(trial.measurements for trial in trials)
        values |= _averages(own, fmean if untimed else median)
        hidden = {name for trial in trials for name, metric in trial.metrics.items() if not metric.column}
        return {
            name: Metric(value=value, unit=units[name], column=name not in hidden)
            for name, value in values.items()
        }

    def _measured(self) -> list[Trial]:
        return self.trials if self.outcome.status in ("ok", "wrong") else []


def needs_rates(timings: Iterable[Timing]) -> bool:
    """Whether their times cannot be set side by side, since the calls do different amounts of work."""
    return len({(timing.per, timing.work) for timing in timings}) > 1


def by_measurement(trials: Iterable[Trial]) -> dict[str, list[Measurement]]:
    """What the trials took under each name, the headline first."""
    taken: dict[str, list[Measurement]] = defaultdict(list)
    for trial in trials:
        own = trial.measurements
        for measurement in sorted(own, key=lambda m: not m.headline) if len(own) > 1 else own:
            taken[measurement.name].append(measurement)
    return taken


def _timing(taken: list[Measurement]) -> Timing:
    first = taken[0]
    figures = [measurement.figure for measurement in taken]
    seconds, summary = estimate(figures), pooled(taken)
    if summary:
        low, high = (
            seconds.low and min(seconds.low, summary.mean),
            seconds.high and max(seconds.high, summary.mean),
        )
        seconds = Estimate(summary.mean, low, high, seconds.trials)
    return Timing(
        name=first.name,
        seconds=seconds,
        figures=figures,
        summary=summary,
        per=first.per,
        work=median([measurement.work for measurement in taken]),
        unit=first.unit,
        nbytes=first.nbytes,
        taken=taken,
    )


def pooled(taken: list[Measurement]) -> Summary | None:
    """A tool that runs several processes keeps their samples, and reports on all of them together."""
    if len(taken) == 1 or not taken[0].summary:
        return taken[0].summary
    return Summary.of([sample for measurement in taken for sample in measurement.samples])


def _averages(
    mappings: Iterable[dict[str, float]], average: Callable[[list[float]], float] = median
) -> dict[str, float]:
    values: dict[str, list[float]] = defaultdict(list)
    for mapping in mappings:
        for name, value in mapping.items():
            values[name].append(value)
    return {name: average(numbers) for name, numbers in values.items()}
