"""The figures that cards and charts show of a case, each with its interval."""

from collections.abc import Iterable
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


def needs_rates(timings: Iterable[Timing]) -> bool:
    """Whether times cannot be set side by side, since the calls do different amounts of work."""
    return len({(timing.per, timing.work) for timing in timings}) > 1


def memory(entry: Entry) -> Reading | None:
    peaks = [trial.peak_memory for trial in entry.case.trials if trial.peak_memory]
    return Reading(estimate(peaks), "B") if peaks else None


def cores_used(entry: Entry) -> Reading | None:
    taken = by_measurement(entry.case.trials)[entry.timings[0].name]
    used = [m.cpu_seconds / m.window_seconds for m in taken if m.cpu_seconds is not None and m.window_seconds]
    return Reading(estimate(used), "cores") if used else None
