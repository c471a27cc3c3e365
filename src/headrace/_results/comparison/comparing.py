"""From runs to a `Comparison`, by whichever decision rule the caller brings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from headrace._results.comparison import gate, outliers
from headrace._results.comparison.cautions import cautions
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.hardware import differences
from headrace._results.comparison.matching import Matching, match
from headrace._results.comparison.pair import Judgement, Pair, Ruling, Side
from headrace._results.comparison.quantities import resolve_metric
from headrace._results.comparison.result import Comparison, Row, summarise
from headrace._results.comparison.suspicion import doubting_direction
from headrace._results.errors import InputError
from headrace._results.run import Run
from headrace._results.statistics import standard_deviation


def line_up(runs: Mapping[str | None, tuple[Run, Run]], criteria: Criteria) -> list[Matching]:
    """Match each file's old and new run, once the criteria and the hardware have been checked."""
    cases = [case for both in runs.values() for run in both for case in run.cases]
    criteria.check(cases)
    if criteria.metric is not None:
        criteria = replace(criteria, metric=resolve_metric(criteria.metric, cases))
    for file, (old, new) in runs.items():
        if not criteria.ignore_devices and (differing := differences(old, new)):
            raise InputError(
                f"{file_prefix(file)}the runs are from different devices: {'; '.join(differing)}; "
                "pass --ignore-devices to compare them anyway"
            )
    return [match(old, new, criteria, file) for file, (old, new) in runs.items()]


def conclude(
    matchings: Sequence[Matching],
    ruling: Ruling,
    criteria: Criteria,
    gaps: Sequence[str] = (),
    more_cautions: Sequence[str] = (),
) -> Comparison:
    """Builds the comparison from the rule's judgements.

    `ruling` covers the pairs of all the matchings, in order. `gaps` say what evidence the runs lack.
    """
    pairs = [(pair, matching.file) for matching in matchings for pair in matching.pairs]
    rows = [
        _row(pair, doubting_direction(pair, found), file)
        for (pair, file), found in zip(pairs, ruling.judgements, strict=True)
    ]
    warnings = [file_prefix(matching.file) + text for matching in matchings for text in cautions(matching)]
    warnings += more_cautions
    notes = []
    uncompared = [case for matching in matchings for case in matching.uncompared]
    if any(pair.old.spoilt for pair, _ in pairs):
        notes.append(outliers.NOTE)
    undecided = [*gate.suspects(rows), *gaps, *gate.lost(uncompared)]
    return summarise(rows, uncompared, warnings, [*notes, *ruling.notes], undecided, criteria)


def _row(pair: Pair, judgement: Judgement, file: str | None) -> Row:
    return Row(
        benchmark=pair.benchmark,
        params=pair.params,
        measurement=pair.measurement,
        old=pair.old.value,
        new=pair.new.value,
        ratio=judgement.ratio,
        low=judgement.low,
        high=judgement.high,
        verdict=judgement.verdict,
        unit=pair.unit,
        old_noise=_noise(pair.old),
        new_noise=_noise(pair.new),
        threshold=pair.threshold,
        rule=judgement.rule,
        advice=judgement.advice,
        file=file,
        per=pair.per,
        suspect=judgement.suspect,
    )


def _noise(side: Side) -> float | None:
    if len(side.figures) == 1:
        return side.summary.noise if side.summary else None
    if min(side.figures) <= 0:
        return None
    largest, count = max(side.figures), len(side.figures)
    shares = [figure / largest for figure in side.figures]  # A metric may be large enough to overflow a sum.
    return (standard_deviation(shares) or 0.0) * count / math.fsum(shares)


def file_prefix(file: str | None) -> str:
    """The start of a message that concerns one file of a folder."""
    return f"{file}: " if file else ""
