"""`Comparison`: what `compare` and `ab` find."""

import math
from collections import Counter
from dataclasses import dataclass, fields
from statistics import fmean
from typing import Any, get_args

from headrace._display import Displayed
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.pair import Verdict
from headrace._results.trial import Status

FAILURES = ("failed", "timeout", "wrong")
_KINDS = ("added", "removed", "skipped", "failed")


@dataclass(frozen=True, slots=True)
class Row:
    """One measurement or metric of a case that is ok in both runs."""

    benchmark: str
    params: dict[str, Any]
    measurement: str
    old: float
    new: float
    ratio: float | None
    """New over old. None only for a metric that is zero or negative."""
    low: float | None
    high: float | None
    verdict: Verdict
    unit: str
    old_noise: float | None
    """The standard deviation as a fraction of the mean: over processes, or over the samples of just one."""
    new_noise: float | None
    threshold: float
    rule: str
    advice: str | None
    file: str | None
    """The result file's name, where two folders are compared."""
    per: str | None
    """What `old` and `new` are the time of, such as a call or an image. None for a metric."""
    suspect: bool
    """Whether it looks too slow for the gate to pass, although it cannot be called `slower`."""


@dataclass(frozen=True, slots=True)
class Uncompared:
    """A case, or one measurement of it, that gave no row. A status is None in the run that lacks it."""

    benchmark: str
    params: dict[str, Any]
    measurement: str | None
    old_status: Status | None
    new_status: Status | None
    reason: str | None
    file: str | None


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """The result of `compare`. `passed` says whether the gate is open.

    Every case of either run is in `rows`, `added`, `removed`, `skipped` or `failed`.
    """

    rows: list[Row]
    """The rows with a verdict that was asked for. The summary and the gate count the others too."""
    added: list[Uncompared]
    removed: list[Uncompared]
    skipped: list[Uncompared]
    failed: list[Uncompared]
    notes: list[str]
    counts: dict[str, int]
    """How many rows have each verdict."""
    geometric_mean: float | None
    """The geometric mean of the rows' ratios."""
    undecided: list[str]
    """Each reason why the gate cannot tell that nothing got slower, with what would settle it."""
    cautions: list[str]
    """Those of `notes` that cast doubt on every ratio, such as that the runs read different data."""
    _allow_undecided: bool = False

    def __repr__(self) -> str:
        counts = self.counts | {name: len(cases) for name, cases in without_rows(self).items()}
        found = ", ".join(f"{n} {name}" for name, n in counts.items() if n) or "empty"
        doubts = f"; undecided: {' '.join(self.undecided)}" if self.undecided else ""
        return f"<Comparison: {found}{doubts}>"

    @property
    def newly_failing(self) -> list[Uncompared]:
        """Those of `added` and `failed` that fail, time out or are wrong, and did not before."""
        return [case for case in self.added + self.failed if _newly_fails(case)]

    @property
    def regressed(self) -> bool:
        """Whether a row is slower, or a case fails that did not before."""
        return bool(self.counts["slower"] or self.newly_failing)

    @property
    def passed(self) -> bool:
        """The gate: something was compared, nothing regressed, and nothing is left undecided."""
        is_decided = self._allow_undecided or not self.undecided
        return any(self.counts.values()) and not self.regressed and is_decided

    def to_dict(self) -> dict[str, Any]:
        """As `--format json` prints it."""
        summary = self.counts | {
            "geometric_mean": self.geometric_mean,
            "newly_failing": len(self.newly_failing),
            "regressed": self.regressed,
            "passed": self.passed,
        }
        return {
            "rows": _dicts(self.rows),
            **{name: _dicts(cases) for name, cases in without_rows(self).items()},
            "summary": summary,
            "undecided": self.undecided,
            "notes": self.notes,
            "cautions": self.cautions,
        }


def without_rows(comparison: Comparison) -> dict[str, list[Uncompared]]:
    """The four lists of cases that gave no row, by name."""
    return {kind: getattr(comparison, kind) for kind in _KINDS}


def summarise(
    rows: list[Row],
    uncompared: list[Uncompared],
    cautions: list[str],
    notes: list[str],
    undecided: list[str],
    criteria: Criteria,
) -> Comparison:
    """Keeps the rows with the verdicts that `criteria` asks for, and counts them all."""
    shown = criteria.verdicts
    kinds: dict[str, list[Uncompared]] = {kind: [] for kind in _KINDS}
    for case in uncompared:
        kinds[_kind(case)].append(case)
    counts = Counter(row.verdict for row in rows)
    logs = [math.log(row.ratio) for row in rows if row.ratio]
    return Comparison(
        rows=[row for row in rows if not shown or row.verdict in shown],
        **kinds,
        notes=list(dict.fromkeys([*cautions, *notes])),
        cautions=cautions,
        counts={verdict: counts[verdict] for verdict in get_args(Verdict)},
        geometric_mean=math.exp(fmean(logs)) if logs else None,
        undecided=undecided,
        _allow_undecided=criteria.allow_undecided,
    )


def _newly_fails(case: Uncompared) -> bool:
    return case.new_status in FAILURES and case.old_status not in FAILURES


def _kind(case: Uncompared) -> str:
    if case.old_status is None:
        return "added"
    if case.new_status is None:
        return "removed"
    return "failed" if case.old_status in FAILURES or case.new_status in FAILURES else "skipped"


def _dicts(records: list[Row] | list[Uncompared]) -> list[dict[str, Any]]:
    names = [field.name for field in fields(records[0])] if records else []
    return [{name: getattr(record, name) for name in names} for record in records]
