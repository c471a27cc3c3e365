"""`benchmark.stats`: one trial's samples, under the names that pytest-benchmark gives their statistics."""

import statistics
from typing import Any


class Stats:
    """In seconds per call."""

    def __init__(self, data: list[float]) -> None:
        self.data, self.sorted_data, self.rounds = data, sorted(data), len(data)
        self.min, self.max, self.total = min(data), max(data), sum(data)
        self.mean, self.median = statistics.fmean(data), statistics.median(data)
        self.stddev = statistics.stdev(data) if data[1:] else 0.0
        self.ops = 1 / self.mean if self.mean else 0.0
        self.q1, _, self.q3 = statistics.quantiles(data, method="inclusive") if data[1:] else data * 3
        self.iqr = self.q3 - self.q1
        inside = [each for each in data if self.q1 - 1.5 * self.iqr <= each <= self.q3 + 1.5 * self.iqr]
        self.ld15iqr, self.hd15iqr = min(inside, default=self.min), max(inside, default=self.max)
        self.iqr_outliers = len(data) - len(inside)
        self.stddev_outliers = sum(abs(each - self.mean) > self.stddev for each in data)
        self.outliers = f"{self.stddev_outliers};{self.iqr_outliers}"

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("data")}


class Summary:
    """The test's names and its `stats`. Either's fields can be read as items, as in `summary["mean"]`."""

    def __init__(self, fixture: Any, stats: Stats, iterations: int) -> None:
        self.name, self.fullname, self.group = fixture.name, fixture.fullname, fixture.group
        self.param, self.params, self.extra_info = fixture.param, fixture.params, fixture.extra_info
        self.stats, self.iterations = stats, iterations

    def __getitem__(self, name: str) -> Any:
        return (vars(self) | vars(self.stats))[name]

    def get(self, name: str, default: Any = None) -> Any:
        return (vars(self) | vars(self.stats)).get(name, default)

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"stats": self.stats.as_dict() | {"data": self.stats.data}}
