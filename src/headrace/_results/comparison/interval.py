"""The ratio of one pair of recorded costs, its interval, and the verdict that the interval gives."""

import math
from dataclasses import dataclass

from headrace._results.comparison.evidence import Noise, reach
from headrace._results.comparison.pair import Judgement, Pair, Side, Verdict, read_interval

PROCESSES, MEAN, ONE_VALUE, BY_SIZE = "processes", "mean and noise", "one value", "large change"
LARGE = 1.5
LEAST_FOR_A_MEAN = 1.1
_LARGE_AT_BEST = 2.0
_PLAIN_TAIL = 0.025

Noises = tuple[Noise, Noise]
"""Of the old side and the new."""


@dataclass(frozen=True, slots=True)
class Allowances:
    """What a claim about one pair must overcome, besides the pair's own noise."""

    tail: float
    """This row's share of the risk of a false claim."""
    least_variance: float
    drift: float
    """The ratio that the machine's change of speed alone would give."""


def basis(pair: Pair, noises: Noises | None) -> str:
    """What the pair's noise is known from."""
    if not noises:
        return ONE_VALUE
    return PROCESSES if len(pair.old.figures) > 1 and len(pair.new.figures) > 1 else MEAN


def estimate(pair: Pair, noises: Noises | None, allowances: Allowances) -> Judgement:
    """Gives a pair its interval and verdict. Its figures must be positive, and higher must be worse."""
    ratio, rule = pair.new.value / pair.old.value, basis(pair, noises)
    change, margin, drift = math.log(ratio), math.log1p(pair.threshold), math.log(allowances.drift)
    # Drift may explain a change, but is too roughly known to make one out of nothing.
    unexplained = max(0.0, min(change, change - drift)) + min(0.0, max(change, change - drift))
    is_large = abs(unexplained) >= math.log(LARGE) - 1e-12 and abs(unexplained) > margin
    if not noises:
        claim: Verdict = "slower" if change > 0 else "faster"
        return Judgement(ratio, None, None, claim if is_large else "inconclusive", rule)

    def within(spread: float, rule: str) -> Judgement:
        low, high = change - spread, change + spread
        if drift < 0:  # A faster machine may have made a gain, or hidden a loss.
            high = change - drift + max(spread, margin * (change < -margin))
        elif drift > 0 and change > margin:
            low = change - drift - max(spread, margin)
        verdict = read_interval(change, low, high, margin)
        return Judgement(ratio, math.exp(low), math.exp(high), verdict, rule)

    if abs(change) <= margin:
        return within(reach(*noises, _PLAIN_TAIL), rule)
    # This row stands out from many, and chance had as many tries at making one that does.
    spread = reach(*noises, allowances.tail, allowances.least_variance)
    found = within(max(spread, math.log(LEAST_FOR_A_MEAN)) if rule == MEAN else spread, rule)
    if found.verdict == "inconclusive" and is_large:
        lower, higher = (pair.old, pair.new) if change > 0 else (pair.new, pair.old)
        scatter = _scatter(lower, higher, rule)
        if scatter is not None and (by_size := within(scatter, BY_SIZE)).verdict != "inconclusive":
            return by_size
    return found


def _scatter(lower: Side, higher: Side, rule: str) -> float | None:
    """How much of a large change in the logarithm the two sides' scatter covers, if size may decide."""
    if rule == MEAN:
        return _deviation(lower) + _deviation(higher)
    # Interference only ever adds time, so it disturbs the best process least.
    if min(higher.figures) < _LARGE_AT_BEST * min(lower.figures):
        return None
    return math.log(max(lower.figures) / lower.value) + math.log(higher.value / min(higher.figures))


def _deviation(side: Side) -> float:
    if side.summary:
        return math.log1p(side.summary.noise or 0.0)
    return math.log(max(side.figures) / min(side.figures)) / 2
