"""Ranks, ties and speed-ups. They exist only among the cases of one workload."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from headrace._results.case import Case, Timing
from headrace._results.statistics import Estimate
from headrace._results.trial import Metric


@dataclass(frozen=True)
class Entry:
    """A case with its figures and its place."""

    case: Case
    timings: list[Timing]
    rank: int | None = None
    """Shared by cases that are tied. None unless the case is ok and may be ranked."""
    speedup: float | None = None
    """Over the slowest ranked case."""
    is_repeat: bool = False
    """Whether it has no rank because another case ran with the same settings."""

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """Worked out on first use, since a page shows few of a large race's entries."""
        return self.case.metrics()

    @property
    def cost(self) -> Estimate:
        """Seconds per unit of work, for the headline measurement."""
        return self.timings[0].cost


@dataclass(frozen=True)
class Race:
    """The cases of one benchmark and workload: the ranked ones from the fastest down, then the rest."""

    benchmark: str
    workload: dict[str, Any]
    entries: list[Entry]

    @property
    def ranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank]


def races(cases: Iterable[Case]) -> list[Race]:
    return [race_of(group) for group in by_workload(cases)]


def by_workload(cases: Iterable[Case]) -> list[list[Case]]:
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[json.dumps([case.benchmark, case.workload], sort_keys=True)].append(case)
    return list(groups.values())


def race_of(cases: list[Case]) -> Race:
    """Ranks cases that share their benchmark and workload."""
    return Race(cases[0].benchmark, cases[0].workload, _ranked(cases))


def _ranked(cases: list[Case]) -> list[Entry]:
    entries = [Entry(case, case.timings()) for case in cases]
    sound = [e for e in entries if e.timings and e.case.outcome.status == "ok" and not e.case.unranked]
    repeats = _repeats(sound)
    sound = [entry for entry in sound if id(entry) not in repeats]
    units = [entry.timings[0].unit for entry in sound]
    # Images a second cannot be ranked against bytes a second: only the commonest unit races.
    unit = max(dict.fromkeys(units), key=units.count, default=None)
    racing = sorted((e for e in sound if e.timings[0].unit == unit), key=lambda entry: entry.cost.value)
    costs = [entry.cost for entry in racing]
    placed = [
        Entry(entry.case, entry.timings, rank, speedup=costs[-1].value / cost.value)
        for entry, cost, rank in zip(racing, costs, _ranks(costs), strict=True)
    ]
    raced = {id(entry) for entry in racing}
    rest = [replace(e, is_repeat=True) if id(e) in repeats else e for e in entries if id(e) not in raced]
    return placed + sorted(rest, key=lambda entry: not entry.timings)


def _repeats(entries: list[Entry]) -> set[int]:
    """The ids of those that ran as another did. The one that asked for the settings counts, or the first."""
    if not any(entry.case.ran_with for entry in entries):
        return set()
    kept: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: len(entry.case.ran_with)):
        kept.setdefault(json.dumps(entry.case.settings, sort_keys=True), entry)
    return set(map(id, entries)) - set(map(id, kept.values()))


def _ranks(costs: list[Estimate]) -> Iterator[int]:
    """Ranks rising costs: each ties with the leader of the group before it, or leads the next."""
    leader = 0
    for place, cost in enumerate(costs):
        if costs[leader].clearly_below(cost):
            leader = place
        yield leader + 1
