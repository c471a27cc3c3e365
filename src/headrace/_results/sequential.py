"""The decision rule of `headrace ab`: a sign test on pairs, which may be looked at after every pair.

A coin decides which side of a pair runs first. So if the sides are alike, which of them comes out slower is
a coin toss too, however the machine drifts and whatever the shape of its noise. That makes the sign test
exact, and its interval runs between two of the pairs' own ratios. A pair that a burst of load has spoilt
counts as one vote, and not by its size.

Looking after every pair gives chance many tries. We therefore follow the whole walk of heads and tails, and
narrow the interval only as fast as keeps the chance that it *ever* misses within the risk.
"""

import functools
import math
from collections.abc import Sequence
from statistics import median

from headrace._results.comparison.pair import Judgement, Pair, Ruling, read_interval
from headrace._results.comparison.suspicion import MUCH_SLOWER

DEFAULT_PAIRS = 60
MOST_PAIRS = 1000
RISK = 0.01
"""The chance that any interval of a run, after any pair, misses its true ratio."""

_RULE = "pairs"
_SUSPECT = 0.1  # A row that is still unclear at this much slower does not pass a gate.


class SequentialJudge:
    """Judges the rows of one run, as often as asked. The two sides' figures must be in step."""

    def __init__(self, most_pairs: int) -> None:
        self._most_pairs = most_pairs
        self._rows = 1

    def __call__(self, pairs: Sequence[Pair]) -> Ruling:
        self._rows = max(self._rows, len(pairs))  # A case that fails later has had its share of the risk.
        return Ruling([self._judge(pair) for pair in pairs])

    def _judge(self, pair: Pair) -> Judgement:
        old, new = pair.old.figures, pair.new.figures
        if len(old) != len(new) or len(old) > self._most_pairs:
            advice: str | None = "Its figures cannot be paired; measure it once in every trial."
            return Judgement(None, None, None, "inconclusive", _RULE, advice, suspect=True)
        if has_ratio := min(*old, *new) > 0:
            changes = sorted(math.log(b) - math.log(a) for a, b in zip(old, new, strict=True))
            margin, suspect_from = math.log1p(pair.threshold), math.log1p(_SUSPECT)
        else:  # A metric, such as a count of errors.
            changes = sorted(b - a for a, b in zip(old, new, strict=True))
            margin, suspect_from = pair.threshold * abs(pair.old.value), _SUSPECT * abs(pair.old.value)
        middle, rank = median(changes), ranks(self._most_pairs, self._rows)[len(changes)]
        low, high = (changes[rank - 1], changes[-rank]) if rank else (-math.inf, math.inf)
        cost = (-middle, -high, -low) if pair.higher_is_better else (middle, low, high)
        verdict = read_interval(*cost, margin)
        suspect = verdict == "inconclusive" and (not rank or cost[0] > max(margin, suspect_from))
        advice = self._advice(len(changes), middle, low, high, margin) if verdict == "inconclusive" else None
        if suspect and rank:
            advice = f"It looks slower. {advice}"
        elif verdict != "slower" and has_ratio and (uneven := self._slow_minority(pair, changes)):
            suspect, advice = True, uneven
        if not has_ratio:
            return Judgement(None, None, None, verdict, _RULE, advice, suspect)
        lowest, highest = (_ratio(low), _ratio(high)) if rank else (None, None)
        return Judgement(_ratio(middle), lowest, highest, verdict, _RULE, advice, suspect)

    def _slow_minority(self, pair: Pair, changes: list[float]) -> str | None:
        """Looks for a slowdown in only some of the trials.

        A slowdown of some trials leaves the median alone. Bursts of load hit both sides equally often.
        """
        far = math.log(max(MUCH_SLOWER, 1 + pair.threshold))
        rises, falls = sum(c > far for c in changes), sum(c < -far for c in changes)
        worse, better = (falls, rises) if pair.higher_is_better else (rises, falls)
        tosses = worse + better
        if sum(math.comb(tosses, k) for k in range(better + 1)) / 2**tosses > RISK / self._rows:
            return None
        return (
            f"The new side was much slower in {worse} of {len(changes)} pairs, and the old in {better}; "
            "look for what slows only some processes."
        )

    def _advice(self, pairs: int, middle: float, low: float, high: float, margin: float) -> str:
        if math.isinf(low):
            return f"An interval needs --max-pairs {fewest_pairs(self._rows)} or more."
        if abs(middle) > margin:  # The interval has to leave out "no change".
            excess = (middle - low if middle > 0 else high - middle) / abs(middle)
        elif abs(middle) < margin:  # It has to fit inside the threshold.
            excess = max((high - middle) / (margin - middle), (middle - low) / (margin + middle))
        else:
            excess = math.inf
        needed = pairs * max(2, excess * excess)  # An interval narrows with the square root of the pairs.
        if needed > MOST_PAIRS:
            return "Use a quieter machine or a larger --threshold."
        return f"Try --max-pairs {10 * math.ceil(needed / 10)}, a quieter machine or a larger --threshold."


def fewest_pairs(rows: int) -> int:
    """The lowest limit at which a verdict is possible: when every pair points the same way."""
    return math.ceil(math.log2(2 * rows / RISK))


@functools.cache
def ranks(most_pairs: int, rows: int) -> list[int]:
    """For each number of pairs, which change from either end bounds the interval: 1 is the outermost.

    An interval of rank r lies above the true change when fewer than r pairs fall below that. `chances[k]`
    is the chance that k have so far, and that no earlier interval lay above. Rank 0 is no interval.
    """
    one_sided = RISK / rows / 2
    found, chances, spent, rank = [0], [1.0], 0.0, 0
    for pairs in range(1, most_pairs + 1):
        chances = [(a + b) / 2 for a, b in zip([0.0, *chances], [*chances, 0.0], strict=True)]
        # Lan and DeMets's spending function of Pocock's type: generous early, so clear cases end soon.
        allowed = one_sided * math.log1p((math.e - 1) * pairs / most_pairs)
        while spent + chances[rank] <= allowed:
            spent, chances[rank] = spent + chances[rank], 0.0
            rank += 1
        found.append(rank)
    return found


def _ratio(change: float) -> float:
    return math.exp(min(change, 700))  # Two metrics can be further apart than a float reaches.
