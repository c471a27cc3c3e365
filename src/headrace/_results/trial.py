"""What one process found out about one case: raw samples, and nothing derived."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["ok", "skipped", "failed", "timeout", "wrong"]
Positive = Annotated[float, Field(ge=1e-30, le=1e30)]  # Bounded so that no ratio of two overflows.


class Record(BaseModel):
    """A part of the result file. Unknown keys are ignored, so that a version can gain new ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Metric(Record):
    value: float
    unit: str = ""


class Measurement(Record):
    """One timed window."""

    name: str
    headline: bool = False
    samples: list[Positive] = Field(min_length=1)
    """Seconds for one `per`."""
    per: str = "call"
    item: str = "item"
    items: Positive | None = None
    """How many of `item` one `per` handles."""
    nbytes: Positive | None = None
    window_seconds: Positive | None = None
    cpu_seconds: float | None = None
    """Used by the whole process tree during `window_seconds`."""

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


class Outcome(Record):
    status: Status
    reason: str | None = None


class Trial(Outcome):
    round: int = 0
    started: datetime | None = None
    duration: float | None = None
    """Wall seconds, from the process's start to its end."""
    cores: int | None = None
    probe_seconds: float | None = None
    """How long a fixed piece of work took just before the benchmark; it moves when the machine does."""
    peak_memory: int | None = None
    measurements: list[Measurement] = []
    phases: dict[str, float] = {}
    metrics: dict[str, Metric] = {}
    caveats: list[str] = []
    detail: str | None = None
    """The traceback or last output of a trial that failed or timed out."""
