"""What a decision rule is given, and what it answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from headrace._results.trial import Summary

Verdict = Literal["faster", "slower", "same", "inconclusive"]
Better = Literal["higher", "lower"]

COST_UNIT = re.compile(r"[nuµm]?s|([kKMGT]i?)?B")


@dataclass(frozen=True, slots=True)
class Side:
    """One run's numbers for one measurement or metric of one case."""

    value: float
    """The figure that `show` gives."""
    figures: list[float]
    """One for each process, in the order of the case's trials."""
    summary: Summary | None = None
    """Another tool's mean and noise, over all its samples."""
    fastest: float | None = None
    """The fastest sample of any process, for a time of ours."""
    spoilt: Summary | None = None
    """The tool's own figures, where outliers have spoilt them and `summary` holds the median instead."""


@dataclass(frozen=True, slots=True)
class Pair:
    """The same thing, measured in both runs."""

    benchmark: str
    params: dict[str, Any]
    measurement: str
    unit: str
    timed: bool
    """False for a metric, such as memory. Only a metric's figures can be zero or negative."""
    old: Side
    new: Side
    threshold: float
    """The smallest change that matters, as a fraction."""
    per: str | None = None
    """What a time is for, such as a call or an image."""
    cpu_share: float = 1.0
    """How much of the old time the CPU was at work, and so how much of it follows the CPU's speed."""
    better: Better | None = None
    """Which way the user has said that a metric improves."""

    @property
    def higher_is_better(self) -> bool:
        return self.better == "higher" if self.better else self.is_rate

    @property
    def has_known_direction(self) -> bool:
        """Time and memory are costs and a rate is a gain, but a plain number may count hits or misses."""
        return bool(self.better or self.is_rate or COST_UNIT.fullmatch(self.unit))

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def worse(self) -> str:
        """The word for a change in the wrong direction."""
        return "slower" if self.follows_machine else "worse"

    @property
    def follows_machine(self) -> bool:
        """Whether it moves with the machine's speed, as a time or a rate does and memory does not."""
        return self.unit == "s" or self.is_rate


@dataclass(frozen=True, slots=True)
class Judgement:
    """New over old. `slower` is the worse direction: a rise, unless higher is better."""

    ratio: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    rule: str
    """A word for how this was decided."""
    advice: str | None = None
    """What would settle an inconclusive row."""
    suspect: bool = False
    """Whether it looks too slow for a gate to pass, although it cannot be called `slower`."""


@dataclass(frozen=True)
class Ruling:
    """A judgement for each pair, in order, and sentences that say how far they can be trusted.

    A rule sees all the pairs at once, so that it can allow for their number.
    """

    judgements: Sequence[Judgement]
    notes: Sequence[str] = ()


def read_interval(change: float, low: float, high: float, margin: float) -> Verdict:
    """The verdict on a change in a cost, such as a log ratio. Within ±`margin` it does not matter."""
    if low > 0 and change > margin:
        return "slower"
    if high < 0 and change < -margin:
        return "faster"
    return "same" if -margin <= low and high <= margin else "inconclusive"
