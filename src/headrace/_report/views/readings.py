"""The figures that cards and charts show of a case, each with its interval."""

from dataclasses import dataclass

from headrace._report.text import counted
from headrace._report.units import Scale, scale_for
from headrace._results.case import Timing, by_measurement
from headrace._results.ranking import Entry
from headrace._results.statistics import Estimate, estimate


@dataclass(frozen=True)
class Reading:
    figure: Estimate
    unit: str

    @property
    def scale(self) -> Scale:
        return scale_for([self.figure.value], self.unit)

    @property
    def texts(self) -> tuple[str, str]:
        """The number and its unit, at a readable size."""
        scale = self.scale
        return scale(self.figure.value), scale.unit

    def interval(self, scale: Scale | None = None) -> str:
        """Such as `94% interval 2,537–3,927`."""
        figure, scale = self.figure, scale or self.scale
        if figure.low is None or figure.high is None:
            return f"{counted(figure.trials, 'trial')}, so no interval"
        return f"{figure.confidence:.0%} interval {scale(figure.low)}–{scale(figure.high)}"


def speed(timing: Timing, *, as_rate: bool = False) -> Reading:
    """A call's time or a stream's rate, as in tables."""
    if timing.per == "call" and not as_rate:
        return Reading(timing.seconds, "s")
    return Reading(timing.rate, timing.unit)


def direction(unit: str) -> str:
    """Which way a speed in this unit is better."""
    return "Lower is better." if unit == "s" else "Higher is better."


def named_figure(entry: Entry, name: str, *, as_rate: bool = False) -> Reading | None:
    """A measurement, a metric, "peak_memory" or "cpu_cores", if the case has it."""
    if timing := next((timing for timing in entry.timings if timing.name == name), None):
        return speed(timing, as_rate=as_rate)
    trials = entry.case.trials
    values: list[float]
    if name == "peak_memory":
        values, unit = [trial.peak_memory for trial in trials if trial.peak_memory], "B"
    elif name == "cpu_cores":
        taken = by_measurement(trials)[entry.timings[0].name]
        timed = ((m.cpu_seconds, m.window_seconds) for m in taken)
        values, unit = [cpu / window for cpu, window in timed if cpu is not None and window], "cores"
    elif metric := entry.metrics.get(name):
        # A wrong case shows the value of the trial that was wrong, as the table does.
        is_ok = entry.case.outcome.status == "ok"
        own = [trial.metrics[name].value for trial in trials if name in trial.metrics]
        values, unit = own if is_ok else [metric.value], metric.unit
    else:
        return None
    return Reading(estimate(values), unit) if values else None
