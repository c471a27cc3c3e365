"""One series over commits: a point for each, and the steps between them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Literal

from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.pair import COST_UNIT
from headrace._results.history.extract import RunExtract, figure_of
from headrace._results.history.lineage import Lineage
from headrace._results.history.observations import History, Measure, Observation
from headrace._results.history.setups import Setup
from headrace._results.history.steps import Shift, find_shifts, steady_figures
from headrace._results.project import Commit
from headrace._results.statistics import Estimate

Reason = Literal["ab", "no_figure", "no_commit", "modified", "other_branch"]
"""Why a run is not among the points."""

_NEVER_SHOWN = ("ab", "no_figure")
_PROBED_COMMITS = 10
_UNEXPLAINED = 0.25
"""A step is the machine's if the probe leaves less than this share of it."""


@dataclass(frozen=True, slots=True)
class Point:
    """All the runs of one commit with one setup, or in a timeline by date a single run."""

    observations: Sequence[Observation]
    figure: Estimate
    steady: float
    """The figure of its least disturbed trials, in which steps are sought."""

    @property
    def commit(self) -> Commit | None:
        return self.observations[0].commit

    @property
    def commit_id(self) -> str:
        return self.commit.id if self.commit else ""

    @property
    def setup(self) -> Setup:
        return self.observations[0].setup


@dataclass(frozen=True)
class Step:
    point: Point
    """The first at the new level."""
    good: Point
    bad: Point
    """The nearest points that are clearly at the old and at the new level."""
    is_exact: bool
    """Whether those two are known to be parent and child."""
    old: float
    new: float
    ratio: float
    """New over old time, also where the figures are rates. For a metric, of its own values."""
    cost_ratio: float
    """Above 1 for a change for the worse."""
    verdict: str


@dataclass(frozen=True)
class Timeline:
    history: History
    branch: str | None
    points: list[Point]
    """Oldest commit first."""
    by_date: bool
    """True if no run is of a clean commit on the line. The points are then runs, and have no steps."""
    steps: list[Step]
    left_out: dict[Reason, list[RunExtract]]
    machine_steps: int = 0
    """How many changes of level the probe put down to the machine."""

    @property
    def lines(self) -> dict[Setup, list[Point]]:
        lines: dict[Setup, list[Point]] = defaultdict(list)
        for point in self.points:
            lines[point.setup].append(point)
        return lines

    @property
    def importance(self) -> tuple[float, float]:
        """The slowdown that still stands, against the best level before it, and then the largest step."""
        standing: dict[Setup, float] = {}
        for step in self.steps:
            standing[step.point.setup] = max(1.0, standing.get(step.point.setup, 1.0) * step.cost_ratio)
        sizes = [abs(math.log(step.ratio)) for step in self.steps]
        return max(standing.values(), default=1.0), max(sizes, default=0.0)


def timeline_of(history: History, lineage: Lineage, criteria: Criteria) -> Timeline:
    measure = history.measure or Measure("")
    is_gain = (
        criteria.better == "higher" if criteria.better and not measure.per else measure.unit.endswith("/s")
    )
    reasons = [(each, _reason(each, measure, lineage)) for each in history.observations]
    left_out: dict[Reason, list[RunExtract]] = defaultdict(list)
    for each, reason in reasons:
        if reason:
            left_out[reason].append(each.source)
    if all(reason for _, reason in reasons):
        points, _ = _line([[each] for each, reason in reasons if reason not in _NEVER_SHOWN], is_gain)
        unused = {reason: runs for reason, runs in left_out.items() if reason in _NEVER_SHOWN}
        return Timeline(history, None, points, True, [], unused)

    by_setup: dict[Setup, dict[int, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for each, reason in reasons:
        if each.commit and not reason:
            by_setup[each.setup][lineage.places[each.commit.id]].append(each)
    threshold = criteria.threshold_for(history.series.benchmark.name)
    words = _verdicts(measure, criteria)
    points, steps, machine_steps = [], [], 0
    for by_place in by_setup.values():
        line, costs = _line([by_place[place] for place in sorted(by_place)], is_gain)
        points += line
        shifts = find_shifts(costs, threshold)
        edges = [0, *(shift.place for shift in shifts), len(line)]
        for shift, (before, after) in zip(
            shifts, pairwise(line[a:b] for a, b in pairwise(edges)), strict=True
        ):
            if _is_machines(shift, before, after, threshold):
                machine_steps += 1
                continue
            good, bad, cost_ratio = line[shift.last_old], line[shift.first_new], shift.new / shift.old
            old, new = (1 / shift.old, 1 / shift.new) if is_gain else (shift.old, shift.new)
            is_exact = lineage.are_neighbours(good.commit, bad.commit)
            ratio = cost_ratio if measure.per else new / old
            steps.append(
                Step(after[0], good, bad, is_exact, old, new, ratio, cost_ratio, words[cost_ratio > 1])
            )
    points.sort(key=lambda point: lineage.places[point.commit_id])
    steps.sort(key=lambda step: lineage.places[step.point.commit_id])
    return Timeline(history, lineage.branch, points, False, steps, left_out, machine_steps)


def _reason(each: Observation, measure: Measure, lineage: Lineage) -> Reason | None:
    if each.source.run.side:
        return "ab"  # A side may have had an interpreter, a build or a benchmark of its own.
    if each.measure != measure:
        return "no_figure"
    if not (commit := each.commit):
        return "no_commit"
    if commit.dirty:
        return "modified"
    return None if commit.id in lineage.places else "other_branch"


def _line(groups: Sequence[Sequence[Observation]], is_gain: bool) -> tuple[list[Point], list[list[float]]]:
    """A point for each group of runs, and its trials as costs. A figure of 0 or less leaves no costs."""
    trials = [[trial for each in group for trial in each.trials] for group in groups]
    figures = [(len(g) == 1 and g[0].figure) or figure_of(own) for g, own in zip(groups, trials, strict=True)]
    if not groups or min(map(min, trials)) <= 0:
        return [Point(group, figure, figure.value) for group, figure in zip(groups, figures, strict=True)], []
    costs = [[1 / trial for trial in own] for own in trials] if is_gain else trials
    steady = [1 / cost if is_gain else cost for cost in steady_figures(costs)[0]]
    return list(map(Point, groups, figures, steady)), costs


def _verdicts(measure: Measure, criteria: Criteria) -> tuple[str, str]:
    """The words for a fall and for a rise in cost. A plain number may count hits or misses."""
    if measure.per or measure.unit == "s" or measure.unit.endswith("/s"):
        return "faster", "slower"
    return (
        ("better", "worse") if criteria.better or COST_UNIT.fullmatch(measure.unit) else ("lower", "higher")
    )


def _is_machines(shift: Shift, before: Sequence[Point], after: Sequence[Point], threshold: float) -> bool:
    """Whether the trials' fixed probe moved with the figures, which shows a change in the machine."""
    old, new = (
        [each for point in side for each in point.observations]
        for side in (before[-_PROBED_COMMITS:], after[:_PROBED_COMMITS])
    )
    probes = [[each.case.probe for each in side if each.case.probe] for side in (old, new)]
    if not all(probes):
        return False
    drift = median(probes[1]) / median(probes[0])
    explained = math.log1p(median(each.cpu_share for each in old) * (drift - 1))
    size = math.log(shift.new / shift.old)
    rest = abs(size) - explained * math.copysign(1, size)
    return rest < max(math.log1p(threshold), _UNEXPLAINED * abs(size))
