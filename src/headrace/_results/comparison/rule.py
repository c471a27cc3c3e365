"""The decision rule for runs that were recorded one after the other.

A claim must clear a bound that allows for the number of rows, for the noise of the other rows, and for the
machine's own drift. That alone would miss a large change on a restless machine, so size has its own rule.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from headrace._results.comparison.evidence import Noise, noise_of, reach
from headrace._results.comparison.pair import Judgement, Pair, Ruling, Side, Verdict

_INTERVAL_TAIL = 0.025
_CLAIM_TAIL = 0.01  # Shared among all the rows.
_LARGE = 1.5
_LARGE_AT_BEST = 2.0
_LEAST_FOR_A_MEAN = 1.1
_LONGER_RECORDINGS = (5, 10, 20, 40)
_WIDER_THRESHOLDS = (0.05, 0.1, 0.2, 0.5)

_PROCESSES, _MEAN, _ONE_VALUE, _BY_SIZE = "processes", "mean and noise", "one value", "large change"
# No row counts as quieter than this quantile of the rows. A slow spell that covers all of one case's trials
# leaves no trace in that case, but it shows in the few that it cuts across.
_NOISE_QUANTILE = {_PROCESSES: 0.9, _MEAN: 0.5}
_NOTES = {
    _BY_SIZE: "A large change that stands clear of the noise is claimed even where its interval includes 1.",
    _MEAN: "A mean and its noise say nothing of how processes differ, so from those no change under "
    f"{_LEAST_FOR_A_MEAN - 1:.0%} is claimed.",
    _ONE_VALUE: f"One value gives no interval, so from that only a change of {_LARGE}× or more is claimed.",
}


@dataclass(frozen=True, slots=True)
class _Doubts:
    """What a claim about one pair must overcome, besides the pair's own noise."""

    tail: float
    least_variance: float
    drift: float


def judge(pairs: Sequence[Pair], drifts: Sequence[float]) -> Ruling:
    """`drifts` has, for each pair, how many times slower the machine itself was in the new run."""
    noises = [_noises(pair) for pair in pairs]
    variances: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for pair, both in zip(pairs, noises, strict=True):
        if both:
            variances[_rule(pair, both), pair.timed].append((both[0].variance + both[1].variance) / 2)
    floors = {
        (rule, timed): sorted(values)[int(_NOISE_QUANTILE[rule] * (len(values) - 1))]
        for (rule, timed), values in variances.items()
    }
    judgements = []
    for pair, both, drift in zip(pairs, noises, drifts, strict=True):
        variance = floors.get((_rule(pair, both), pair.timed), 0.0)
        doubts = _Doubts(_CLAIM_TAIL / len(pairs), variance, _moved_by(drift, pair))
        judgements.append(_judgement(pair, both, doubts) if _has_ratio(pair) else _by_range(pair))
    used = {judgement.rule for judgement in judgements}
    return Ruling(judgements, [note for rule, note in _NOTES.items() if rule in used])


def _moved_by(drift: float, pair: Pair) -> float:
    """The ratio that the machine's drift alone would give."""
    if not pair.follows_machine:
        return 1.0
    return 1 / drift if pair.is_rate else drift


def _has_ratio(pair: Pair) -> bool:
    return pair.timed or all(1e-30 <= figure <= 1e30 for figure in pair.old.figures + pair.new.figures)


def _noises(pair: Pair) -> tuple[Noise, Noise] | None:
    if _has_ratio(pair) and (old := noise_of(pair.old)) and (new := noise_of(pair.new)):
        return old, new
    return None


def _rule(pair: Pair, noises: tuple[Noise, Noise] | None) -> str:
    if not noises:
        return _ONE_VALUE
    return _PROCESSES if len(pair.old.figures) > 1 and len(pair.new.figures) > 1 else _MEAN


def _judgement(pair: Pair, noises: tuple[Noise, Noise] | None, doubts: _Doubts) -> Judgement:
    ratio, verdict = pair.new.value / pair.old.value, _verdict(pair, noises, doubts)
    spread = math.exp(reach(*noises, _INTERVAL_TAIL)) if noises else None
    advice = _advice(pair, noises, doubts) if verdict == "inconclusive" else None
    low, high = spread and ratio / spread, spread and ratio * spread
    by_size = verdict in ("slower", "faster") and low and high and low <= 1 <= high
    return Judgement(ratio, low, high, verdict, _BY_SIZE if by_size else _rule(pair, noises), advice)


def _verdict(pair: Pair, noises: tuple[Noise, Noise] | None, doubts: _Doubts) -> Verdict:
    rose = pair.new.value > pair.old.value
    lower, higher = (pair.old, pair.new) if rose else (pair.new, pair.old)
    change, limit = higher.value / lower.value, 1 + pair.threshold
    if change <= limit:
        within = noises and change * math.exp(reach(*noises, _INTERVAL_TAIL)) <= limit
        return "same" if within else "inconclusive"
    # Drift may explain a change, but is too roughly known to make one out of nothing.
    unexplained = change / max(1.0, doubts.drift if rose else 1 / doubts.drift)
    claim: Verdict = "slower" if rose else "faster"
    if unexplained > limit:
        rule = _rule(pair, noises)
        if unexplained >= _LARGE and _stands_clear(lower, higher, rule):
            return claim
        if noises and (rule == _PROCESSES or change >= _LEAST_FOR_A_MEAN):
            chance = reach(*noises, doubts.tail, doubts.least_variance)
            if math.log(unexplained) > chance:
                return claim
    return "inconclusive"


def _stands_clear(lower: Side, higher: Side, rule: str) -> bool:
    """For a large change. Interference only ever adds time, so it disturbs the best process least."""
    if rule == _PROCESSES:
        return min(higher.figures) >= _LARGE_AT_BEST * min(lower.figures)
    return higher.value - _scatter(higher) > lower.value + _scatter(lower)


def _scatter(side: Side) -> float:
    if side.summary:
        return side.summary.stddev or 0.0
    return (max(side.figures) - min(side.figures)) / 2


def _advice(pair: Pair, noises: tuple[Noise, Noise] | None, doubts: _Doubts) -> str:
    """Each remedy that is named has been tried on the rule, with the noise and the ratio as they are."""
    if doubts.drift != 1 and _verdict(pair, noises, replace(doubts, drift=1.0)) != "inconclusive":
        return "The machine's drift could explain this; record both runs again, or use `headrace ab`."
    if not noises and not pair.timed:
        return "One value shows no noise; record at least 5 rounds a side, or compare another tool's times."
    if not noises:
        return "One value shows no noise; record at least 5 rounds or repetitions a side."
    old, new = noises
    for count in _LONGER_RECORDINGS:
        if count <= old.count and count <= new.count:
            continue
        if _verdict(pair, (old.with_count(count), new.with_count(count)), doubts) != "inconclusive":
            noun = "rounds" if _rule(pair, noises) == _PROCESSES and not pair.old.summary else "repetitions"
            return f"About {count} {noun} a side should settle this."
    farthest = abs(math.log(pair.new.value / pair.old.value)) + reach(old, new, _INTERVAL_TAIL)
    wider = next((t for t in _WIDER_THRESHOLDS if farthest <= math.log1p(t)), None)
    remedy = "Longer recordings are unlikely to settle this; use a quieter machine or `headrace ab`"
    return remedy + (f", or accept --threshold {wider:.0%}." if wider else ".")


def _by_range(pair: Pair) -> Judgement:
    """A metric that reaches zero or below, such as a count of errors, has no ratio to hold to a threshold."""
    old, new = pair.old.figures, pair.new.figures
    if len({*old, *new}) == 1:
        return Judgement(1.0, None, None, "same", "range")
    if max(old) < min(new) or max(new) < min(old):
        return Judgement(None, None, None, "slower" if max(old) < min(new) else "faster", "range")
    advice = "A metric that reaches zero has no ratio; it is settled only when the runs' ranges part."
    return Judgement(None, None, None, "inconclusive", "range", advice)
