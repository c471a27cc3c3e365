"""Finding each case of one run in the other, so that none goes unaccounted for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from headrace._results.case import Case
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.outliers import without_outliers
from headrace._results.comparison.pair import Pair
from headrace._results.comparison.quantities import cpu_share, quantities
from headrace._results.comparison.result import Uncompared
from headrace._results.run import Run


@dataclass
class Matching:
    """Two runs, lined up."""

    old: Run
    new: Run
    file: str | None = None
    pairs: list[Pair] = field(default_factory=list)
    uncompared: list[Uncompared] = field(default_factory=list)


def match(old: Run, new: Run, criteria: Criteria, file: str | None = None) -> Matching:
    """By benchmark and parameters, in the new run's order. `criteria.metric` must be a name in full."""
    matching = Matching(old, new, file)
    # Another tool's further measurements are views of the same work, and would count each change twice.
    headline_only = bool(old.origin or new.origin)
    for before, after in _counterparts(old, new, criteria):
        if before and after and before.outcome.status == after.outcome.status == "ok":
            _pair_up(before, after, criteria, headline_only, matching)
        elif case := after or before:
            was, now = before and before.outcome, after and after.outcome
            reason = next((o.reason for o in (now, was) if o and o.status != "ok" and o.reason), None)
            statuses = (was.status if was else None, now.status if now else None)
            matching.uncompared.append(Uncompared(case.benchmark, case.params, None, *statuses, reason, file))
    return matching


def _counterparts(old: Run, new: Run, criteria: Criteria) -> Iterator[tuple[Case | None, Case | None]]:
    """Cases that share a name within a run, such as a command timed twice, are matched in order."""
    waiting: dict[str, list[Case]] = defaultdict(list)
    # Its full name already tells a test's cases apart, and its parameters may hold a path or random data.
    by_name = all(run.origin and run.origin.tool == "pytest-benchmark" for run in (old, new))
    for case in filter(criteria.admits, old.cases):
        waiting[case.benchmark if by_name else case.key].append(case)
    for case in filter(criteria.admits, new.cases):
        alike = waiting.get(case.benchmark if by_name else case.key)
        yield alike.pop(0) if alike else None, case
    yield from ((case, None) for alike in waiting.values() for case in alike)


def _pair_up(old: Case, new: Case, criteria: Criteria, headline_only: bool, into: Matching) -> None:
    before = quantities(old, criteria.metric, headline_only=headline_only)
    after = quantities(new, criteria.metric, headline_only=headline_only)
    benchmark, params, threshold = new.benchmark, new.params, criteria.threshold_for(new.benchmark)
    if not before and not after:
        reason = f"neither run has its {criteria.metric or 'time'}"
        into.uncompared.append(Uncompared(benchmark, params, criteria.metric, "ok", "ok", reason, into.file))
    for quantity in after | before:
        name, unit, per = quantity
        was, now = before.get(quantity), after.get(quantity)
        if was and now:
            if was.summary and now.summary:
                was, now = without_outliers(name, (old, was), (new, now))
            share = cpu_share(old, name)
            timed = per is not None
            better = None if timed else criteria.better
            into.pairs.append(
                Pair(benchmark, params, name, unit, timed, was, now, threshold, per, share, better)
            )
            continue
        reason = f"only the {'old' if was else 'new'} run has this" + (f", per {per}" if per else "")
        into.uncompared.append(
            Uncompared(
                benchmark, params, name, "ok" if was else None, "ok" if now else None, reason, into.file
            )
        )
