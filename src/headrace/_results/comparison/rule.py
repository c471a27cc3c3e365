"""The decision rule for runs that were recorded one after the other.

Every allowance, for the number of rows, a restless machine or its drift, widens a row's interval. The verdict
is then read from that interval, so the two cannot disagree.

Within the threshold it is a 95% interval. Beyond it, each tail is 1% over the number of rows. A side that has
only a mean and its noise gets at least ±10%.

From 1.5×, a plainer interval may stand in: the range of all ratios of two processes, if the best ones differ
by 2×; or both standard deviations together; or none, for lone values.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from headrace._results.comparison.evidence import noise_of
from headrace._results.comparison.interval import (
    BY_SIZE,
    LARGE,
    LEAST_FOR_A_MEAN,
    MEAN,
    ONE_VALUE,
    PROCESSES,
    Allowances,
    Noises,
    basis,
    estimate,
)
from headrace._results.comparison.pair import Judgement, Pair, Ruling, Side
from headrace._results.comparison.suspicion import MUCH_SLOWER, has_slow_tail, suspicion, typical_swing

_CLAIM_TAIL = 0.01  # Shared among all the rows.
# A slow spell that covers all of one case's trials leaves no trace in that case, but it shows in those that
# it cuts across. So a row counts as no quieter than this quantile of the rows...
_NOISE_QUANTILE = {PROCESSES: 0.9, MEAN: 0.5}
# ...unless its noise is below this, which is steadier than a restless machine keeps even within one spell.
_STEADY = 0.02
_LONGER_RECORDINGS = (5, 10, 20, 40)
_WIDER_THRESHOLDS = (0.05, 0.1, 0.2, 0.5)
_NOTES = {
    BY_SIZE: "Where a large change stands clear of the noise, its interval is the whole scatter of the runs.",
    MEAN: "A mean and its noise say nothing of how processes differ, so from those no change under "
    f"{LEAST_FOR_A_MEAN - 1:.0%} is claimed.",
    ONE_VALUE: f"One value gives no interval, so from that only a change of {LARGE}× or more is claimed.",
}


def judge(pairs: Sequence[Pair], drifts: Sequence[float]) -> Ruling:
    """Gives each pair an interval and a verdict.

    `drifts` has, for each pair, how many times slower the machine's CPU was in the new run.
    """
    costs = [_as_cost(pair) for pair in pairs]
    noises = [_noises(pair) for pair in costs]
    floors = _noise_floors(costs, noises)
    swing = typical_swing([pair for pair in costs if _has_ratio(pair)])
    judgements = []
    for pair, cost, both, drift, floor in zip(pairs, costs, noises, drifts, floors, strict=True):
        if not _has_ratio(pair):
            judgements.append(_by_range(pair))
            continue
        excused = 1 + pair.cpu_share * (drift - 1) if pair.follows_machine else 1.0
        found = _judgement(cost, both, Allowances(_CLAIM_TAIL / len(pairs), floor, excused), swing)
        judgements.append(_for_a_gain(found, pair) if pair.higher_is_better else found)
    used = {judgement.rule for judgement in judgements}
    return Ruling(judgements, [note for rule, note in _NOTES.items() if rule in used])


def _has_ratio(pair: Pair) -> bool:
    return pair.timed or all(1e-30 <= figure <= 1e30 for figure in pair.old.figures + pair.new.figures)


def _as_cost(pair: Pair) -> Pair:
    """A gain, such as a rate, turned over, so that more is worse in everything that is judged."""
    if not pair.higher_is_better or not _has_ratio(pair):
        return pair
    old, new = (Side(1 / side.value, [1 / f for f in side.figures]) for side in (pair.old, pair.new))
    return replace(pair, old=old, new=new)


def _for_a_gain(found: Judgement, pair: Pair) -> Judgement:
    low, high = found.high and 1 / found.high, found.low and 1 / found.low
    return replace(found, ratio=pair.new.value / pair.old.value, low=low, high=high)


def _noises(pair: Pair) -> Noises | None:
    if _has_ratio(pair) and (old := noise_of(pair.old)) and (new := noise_of(pair.new)):
        return old, new
    return None


def _noise_floors(pairs: Sequence[Pair], noises: Sequence[Noises | None]) -> list[float]:
    """The least variance that each pair is taken to have, going by the pairs of its kind."""
    kinds = [(basis(pair, both), pair.timed) for pair, both in zip(pairs, noises, strict=True)]
    own = [(both[0].variance + both[1].variance) / 2 if both else 0.0 for both in noises]
    variances: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for kind, variance in zip(kinds, own, strict=True):
        variances[kind].append(variance)
    floors = {
        kind: sorted(values)[int(_NOISE_QUANTILE.get(kind[0], 0) * (len(values) - 1))]
        for kind, values in variances.items()
    }
    return [floors[kind] if v > _STEADY**2 else 0.0 for kind, v in zip(kinds, own, strict=True)]


def _judgement(pair: Pair, noises: Noises | None, allowances: Allowances, swing: float) -> Judgement:
    found = estimate(pair, noises, allowances)
    if found.verdict == "slower":
        return found
    if has_slow_tail(pair):
        advice = (
            "The median is no slower, but so many samples are slow that the mean is; "
            "look for a slow path, or record both runs again on a quieter machine."
        )
        return replace(found, advice=advice, suspect=True)
    if found.verdict != "inconclusive":
        return found
    cause = suspicion(pair, allowances.drift, swing)
    if not cause and allowances.least_variance and pair.new.value > pair.old.value * (1 + pair.threshold):
        alone = estimate(pair, noises, replace(allowances, least_variance=0.0))
        if alone.verdict == "slower":
            cause = f"By its own noise it is {pair.worse}, but other rows show a restless machine."
    advice = _advice(pair, noises, allowances, found)
    return replace(found, advice=f"{cause} {advice}" if cause else advice, suspect=bool(cause))


def _advice(pair: Pair, noises: Noises | None, allowances: Allowances, found: Judgement) -> str:
    """Says what would settle an inconclusive row.

    Each remedy that is named has been tried on the rule, with the noise and the ratio as they are.
    """

    def settles(noises: Noises | None, allowances: Allowances) -> bool:
        return estimate(pair, noises, allowances).verdict != "inconclusive"

    if allowances.drift != 1 and settles(noises, replace(allowances, drift=1.0)):
        return "The machine's drift leaves this open; record both runs again, or use `headrace ab`."
    if not noises and not pair.timed:
        return "One value shows no noise; record at least 5 rounds a side."
    if not noises:
        return "One value shows no noise; record at least 5 rounds or repetitions a side."
    old, new = noises
    for count in _LONGER_RECORDINGS:
        is_longer = count > min(old.count, new.count)
        if is_longer and settles((old.with_count(count), new.with_count(count)), allowances):
            noun = "rounds" if found.rule == PROCESSES and not pair.old.summary else "repetitions"
            return f"About {count} {noun} a side should settle this."
    remedy = "Longer recordings are unlikely to settle this; use a quieter machine or `headrace ab`"
    for wider in _WIDER_THRESHOLDS:
        could_fit = wider > pair.threshold and abs(math.log(found.ratio or 1)) <= math.log1p(wider)
        if could_fit and estimate(replace(pair, threshold=wider), noises, allowances).verdict == "same":
            return f"{remedy}, or accept a threshold of {wider:.0%}."
    return f"{remedy}."


def _by_range(pair: Pair) -> Judgement:
    """Judges a pair by whether its two ranges overlap.

    A metric that reaches zero or below, such as a count of errors, has no ratio to hold to a threshold.
    """
    old, new = pair.old.figures, pair.new.figures
    if len({*old, *new}) == 1:
        return Judgement(1.0, None, None, "same", "range")
    worsening = (pair.new.value - pair.old.value) * (-1 if pair.higher_is_better else 1)
    if max(old) < min(new) or max(new) < min(old):
        return Judgement(None, None, None, "slower" if worsening > 0 else "faster", "range")
    advice = "A metric that reaches zero has no ratio; it is settled only when the runs' ranges part."
    suspect = worsening > max(MUCH_SLOWER - 1, pair.threshold) * abs(pair.old.value)
    return Judgement(None, None, None, "inconclusive", "range", advice, suspect)
