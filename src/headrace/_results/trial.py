"""What one process found out about one case: raw samples, and nothing derived."""

from collections.abc import Sequence
from dataclasses import field
from datetime import datetime
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from headrace._note import from_json, to_json
from headrace._results.sparse import SparseRecord
from headrace._results.statistics import standard_deviation

Status = Literal["ok", "skipped", "failed", "timeout", "wrong"]
Positive = Annotated[float, Field(ge=1e-30, le=1e30)]  # Bounded so that no ratio of two overflows.
Text = Annotated[str, PlainValidator(from_json), PlainSerializer(to_json)]
"""A sentence. One that is a `Note` keeps its kind and values through the file."""
_LARGEST_INTEGER = 2**63 - 1  # JSON allows integers that no float can hold.


class Record(BaseModel):
    """A part of the result file. Unknown keys are ignored, so that a version can gain new ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Metric(SparseRecord):
    value: float
    unit: str = ""
    column: bool = True
    """Whether tables show it."""
    note: Text | None = None
    """Its name, where that was given as a `Note`."""


class Summary(SparseRecord):
    """Another tool's own figures for a measurement, whose samples it may not have kept."""

    mean: Positive
    stddev: Annotated[float, Field(ge=0, le=1e30)] | None = None
    count: Annotated[int, Field(ge=1, le=_LARGEST_INTEGER)] | None = None
    """How many samples they rest on."""

    @property
    def noise(self) -> float | None:
        """The standard deviation as a fraction of the mean."""
        return None if self.stddev is None else self.stddev / self.mean

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        return cls(mean=fmean(samples), stddev=standard_deviation(samples), count=len(samples))


class Measurement(SparseRecord):
    """One timed window."""

    name: str
    headline: bool = False
    samples: Annotated[list[Positive], Field(min_length=1)]
    """Seconds for one `per`. Just the mean, where another tool kept no more."""
    summary: Summary | None = None
    per: str = "call"
    item: str = "item"
    items: Positive | None = None
    """How many of `item` one `per` handles."""
    nbytes: Positive | None = None
    window_seconds: Positive | None = None
    cpu_seconds: float | None = None
    """Used by the whole process tree during `window_seconds`."""

    @property
    def figure(self) -> float:
        """The one number that this trial contributes: its median, or another tool's mean."""
        if self.summary:
            return self.summary.mean
        ordered = sorted(self.samples)
        middle = len(ordered) // 2
        return (ordered[middle] + ordered[~middle]) / 2

    @property
    def work(self) -> float:
        """What one `per` amounts to, in the numerator of `unit`."""
        return self.items or self.nbytes or 1.0

    @property
    def unit(self) -> str:
        if self.nbytes and not self.items:
            return "B/s"
        noun = self.item if self.items else self.per
        return noun + ("es/s" if noun.endswith(("ch", "sh", "s", "x")) else "s/s")


class Outcome(SparseRecord):
    status: Status
    reason: Text | None = None


class Trial(Outcome):
    round: int = 0
    started: datetime | None = None
    duration: float | None = None
    """Wall seconds, from the process's start to its end."""
    host: str | None = None
    """Its name, in a run on a cluster."""
    cores: int | None = None
    probe_seconds: float | None = None
    """How long a fixed piece of work took just before the benchmark; it moves when the machine does."""
    peak_memory: Annotated[int, Field(ge=0, le=_LARGEST_INTEGER)] | None = None
    measurements: list[Measurement] = field(default_factory=list)
    phases: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    caveats: list[Text] = field(default_factory=list)
    notes: list[Text] = field(default_factory=list)
    unranked: list[Text] | None = None
    """Why its figures must not be ranked against the other cases'."""
    facts: dict[str, dict[str, Any]] | None = None
    """By kind, the values of what it stated without a sentence."""
    ran_with: dict[str, Any] | None = None
    """The values of knobs that it really used."""
    detail: str | None = None
    """The traceback or last output of a trial that failed or timed out."""
