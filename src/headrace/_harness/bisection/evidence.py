"""How many pairs each question of a bisection gets, and what they say.

A *change* is what one pair gives: how much more the later commit costs, as a log ratio. For a metric that can
be zero or negative it is a difference.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from headrace._results.sequential import ranks

WRONG_TURN_RISK = 0.05
"""The chance, over a whole search, of putting a commit on the wrong side. Confirming catches it."""

_LEAST_LEAD = 2
_WORST_VOTE = 0.35  # A few unlucky pairs at the start must not make every commit take the limit.


@dataclass(frozen=True)
class Step:
    """The changes between two commits, with the sign test's interval for their median."""

    changes: Sequence[float]
    low: float
    high: float

    @classmethod
    def of(cls, changes: Sequence[float], most_pairs: int, rows: int = 1) -> "Step":
        """The interval is `ab`'s, with its risk divided by `rows`."""
        rank, ordered = ranks(most_pairs, rows)[len(changes)], sorted(changes)
        low, high = (ordered[rank - 1], ordered[-rank]) if rank else (-math.inf, math.inf)
        return cls(list(changes), low, high)

    @property
    def size(self) -> float:
        return median(self.changes)

    def is_part_of(self, whole: "Step") -> bool:
        """Whether it is surely a slowdown, and no trifle beside `whole`."""
        return self.low > 0 and self.size > whole.size / 4

    def falls_short_of(self, whole: "Step") -> bool:
        return self.high < whole.size / 2


def measure(pair: Callable[[], float], whole: Step, most_pairs: int, rows: int = 1) -> Step:
    """Run pairs until they show a real part of the `whole` slowdown, or rule out half of it."""
    changes: list[float] = []
    while True:
        changes.append(pair())
        step = Step.of(changes, most_pairs, rows)
        if step.is_part_of(whole) or step.falls_short_of(whole) or len(changes) == most_pairs:
            return step


def lead(shares: Iterable[float], cut: float = 0.5) -> int:
    """How many more pairs found over `cut` of the whole slowdown in a commit than found less."""
    return sum(1 if share > cut else -1 for share in shares)


def lead_needed(whole: Step, commits: int) -> int:
    """The lead at which a commit counts as slow or fast, in a search among so many.

    This is Wald's test. If a pair votes wrongly with chance p, the wrong side is first to lead by k with a
    chance below (p / (1 - p)) ** k. The pairs between the two ends show p.
    """
    wrong = sum(change <= whole.size / 2 for change in whole.changes)
    chance = min((wrong + 1) / (len(whole.changes) + 2), _WORST_VOTE)
    risk = WRONG_TURN_RISK / max(1, math.ceil(math.log2(commits)))
    return max(_LEAST_LEAD, math.ceil(math.log(risk) / math.log(chance / (1 - chance))))
