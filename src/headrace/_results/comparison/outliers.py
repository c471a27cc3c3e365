"""Falling back on medians where outliers have spoilt another tool's mean."""

from statistics import median, quantiles

from headrace._results.case import Case, by_measurement
from headrace._results.comparison.pair import Side
from headrace._results.trial import Summary

NOTE = "Where outliers have spoilt a mean, both sides are medians, and the noise leaves the outliers out."

_QUARTILES_APART = 1.349  # In standard deviations, for a normal distribution.
_FEWEST_FOR_QUARTILES = 4
_FEWEST_PROCESSES_TO_TRIM = 8
_SPOILT_NOISE = 2.0  # Times what the quartiles suggest.
_SPOILT_MEAN = 1.05  # Times the median.
_HARMLESS_NOISE = 0.02


def without_outliers(name: str, old: tuple[Case, Side], new: tuple[Case, Side]) -> tuple[Side, Side]:
    """The two sides of the time `name`: as they are, or both by their medians if either mean is spoilt."""
    before, after = _by_median(name, *old), _by_median(name, *new)
    if before and after and (_is_spoilt(before) or _is_spoilt(after)):
        return before, after
    return old[1], new[1]


def _is_spoilt(side: Side) -> bool:
    assert side.spoilt
    assert side.summary
    noise, usual = side.spoilt.noise or 0.0, side.summary.noise
    is_swollen = usual is not None and noise > max(_SPOILT_NOISE * usual, _HARMLESS_NOISE)
    return is_swollen or side.spoilt.mean > side.value * _SPOILT_MEAN


def _by_median(name: str, case: Case, side: Side) -> Side | None:
    """From the raw samples, or else from the tool's own median. None if the file has neither."""
    if not (own := side.summary):
        return None
    taken = by_measurement(case.trials)[name]
    samples = [sample for measurement in taken for sample in measurement.samples]
    stated = {key: m.value for key, m in case.trials[0].metrics.items() if 1e-30 <= m.value <= 1e30}
    stddev: float | None
    if len(samples) > 2 and len(samples) == own.count:
        middle, stddev = median(samples), _deviation(samples)
    elif "median_time" in stated and name == case.trials[0].measurements[0].name:
        middle = stated["median_time"]
        stddev = _stated_deviation(own, stated, case)
    else:
        return None
    figures = _trimmed([median(m.samples) for m in taken]) if len(taken) > 1 else [middle]
    return Side(middle, figures, Summary(mean=middle, stddev=stddev, count=own.count), spoilt=own)


def _deviation(samples: list[float]) -> float:
    """A standard deviation that outliers do not move: from the quartiles, or the lower half of a few."""
    if len(samples) < _FEWEST_FOR_QUARTILES:
        return median(samples) - min(samples)
    first, _, third = quantiles(samples, method="inclusive")
    return (third - first) / _QUARTILES_APART


def _stated_deviation(own: Summary, stated: dict[str, float], case: Case) -> float | None:
    middle = stated["median_time"]
    if iqr := case.trials[0].metrics.get("iqr_time"):
        return min(abs(iqr.value) / _QUARTILES_APART, middle)
    if own.mean <= middle * _SPOILT_MEAN:
        return own.stddev
    # Outliers lie above the median, so the distance down to the fastest sample is free of them.
    return abs(middle - stated["min_time"]) / 2 if "min_time" in stated else None


def _trimmed(figures: list[float]) -> list[float]:
    """Without the processes beyond Tukey's outer fence."""
    if len(figures) < _FEWEST_PROCESSES_TO_TRIM:
        return figures
    first, _, third = quantiles(figures, method="inclusive")
    return [figure for figure in figures if figure <= third + 3 * (third - first)]
