"""The first stage: showing that the bad commit is slower than the good one, and in which case."""

import math
import random
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from headrace._harness.ab.execution import LiveComparison, case_key, prepare_pairings
from headrace._harness.ab.pairs import Pairing, run_pairs
from headrace._harness.ab.side import SideSpec
from headrace._harness.bisection.evidence import Step
from headrace._harness.schedule import Listener
from headrace._harness.sweep import Sweep
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.pair import Pair
from headrace._results.comparison.result import Comparison
from headrace._results.errors import InputError


@dataclass(frozen=True)
class Followed:
    """The row that the search follows: one measurement or metric of one case."""

    row: Pair

    @property
    def has_ratio(self) -> bool:
        return min(*self.row.old.figures, *self.row.new.figures) > 0

    def change(self, old: float, new: float) -> float:
        """How much worse the new figure is."""
        if self.has_ratio:
            old, new = (math.log(max(figure, sys.float_info.min)) for figure in (old, new))
        return old - new if self.row.higher_is_better else new - old

    def whole(self, most_pairs: int, rows: int) -> Step:
        return Step.of(list(map(self.change, self.row.old.figures, self.row.new.figures)), most_pairs, rows)


@dataclass(frozen=True)
class Slowdown:
    """The clearest slowdown between the ends, and its case on each, ready to run again."""

    followed: Followed
    whole: Step
    pairing: Pairing


def compare_ends(
    sides: Sequence[SideSpec],
    sweeps: Sequence[Sweep],
    criteria: Criteria,
    most_pairs: int,
    preparations: ExitStack,
    listener: Listener,
) -> tuple[Comparison, Slowdown | None]:
    """Run pairs as `ab` does, but only until some row is slower."""
    pairings = prepare_pairings(sides, sweeps, criteria, most_pairs, preparations, listener)
    live = LiveComparison(sweeps[0].run, sweeps[1].run, criteria, most_pairs)

    def unclear() -> set[str]:
        _check_that_a_case_works(sides, sweeps, criteria)
        return set() if any(found.verdict == "slower" for _, found in live.judged()) else live.unclear()

    run_pairs(pairings, most_pairs, unclear, listener, random.SystemRandom())
    judged = live.judged()
    if not judged:
        raise InputError(f"--good {sides[0].source} and --bad {sides[1].source} have no figure in common")
    slower = [Followed(pair) for pair, found in judged if found.verdict == "slower"]
    slowdowns = [Slowdown(f, f.whole(most_pairs, len(judged)), pairings[case_key(f.row)]) for f in slower]
    return live.comparison(), max(slowdowns, key=_clarity, default=None)


def _clarity(slowdown: Slowdown) -> tuple[float, float]:
    """The size of a slowdown beside its noise, which says how few pairs will place a commit."""
    whole = slowdown.whole
    return whole.low / whole.high, whole.size


def _check_that_a_case_works(sides: Sequence[SideSpec], sweeps: Sequence[Sweep], criteria: Criteria) -> None:
    for side, sweep in zip(sides, sweeps, strict=True):
        outcomes = [case.outcome for case in sweep.run.cases if criteria.admits(case)]
        if not any(outcome.status == "ok" for outcome in outcomes):
            reason = next((outcome.reason for outcome in outcomes if outcome.reason), "it has none")
            raise InputError(f"--{side.name} {side.source}: no case works there: {reason}")
