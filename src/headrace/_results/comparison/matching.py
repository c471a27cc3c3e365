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
from headrace._results.series import portable_key


@dataclass
class Matching:
    """Two runs, lined up."""

    old: Run
    new: Run
    file: str | None = None
    pairs: list[Pair] = field(default_factory=list)
    uncompared: list[Uncompared] = field(default_factory=list)


def match(old: Run, new: Run, criteria: Criteria, file: str | None = None) -> Matching:
    """Pairs the cases by benchmark and parameters, in the new run's order.

    `criteria.metric` must be a name in full.
    """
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
    """Cases with equal parameters, and then those whose paths are the same within each run's project."""
    unmatched, new_cases = (list(filter(criteria.admits, run.cases)) for run in (old, new))
    partners: dict[int, Case] = {}  # By the new case's place.
    for key in (_exact_key, _portable_key):
        if not unmatched:
            break
        waiting: dict[str, list[Case]] = defaultdict(list)
        for case in unmatched:
            waiting[key(case, old)].append(case)
        for place, case in enumerate(new_cases):
            if place not in partners and (alike := waiting.get(key(case, new))):
                partners[place] = alike.pop(0)
        unmatched = [case for alike in waiting.values() for case in alike]
    for place, case in enumerate(new_cases):
        yield partners.get(place), case
    for case in unmatched:
        yield case, None


def _exact_key(case: Case, _: Run) -> str:
    return case.key


def _portable_key(case: Case, run: Run) -> str:
    return portable_key(case, run.project, run)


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
        suffix = f", per {per}" if per else ""
        if was:
            lone = Uncompared(
                benchmark, params, name, "ok", None, f"only the old run has this{suffix}", into.file
            )
        else:
            lone = Uncompared(
                benchmark, params, name, None, "ok", f"only the new run has this{suffix}", into.file
            )
        into.uncompared.append(lone)
