"""What `headrace bisect` prints: sentences, or JSON."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from headrace._harness.bisection.bisecting import Bisection
from headrace._harness.bisection.ends import Followed, Slowdown
from headrace._harness.bisection.evidence import Step
from headrace._harness.bisection.search import Finding
from headrace._report.comparison.tables import ratio_text
from headrace._report.text import counted, printable, settings_text
from headrace._report.units import quantity
from headrace._results.comparison.result import Comparison

_MOST_LISTED = 40
_WHY_SEVERAL = {
    "skipped": "commits that had to be skipped hide it. It is among these",
    "spread": "the slowdown is spread over several. Most of it is among these",
    "noise": "none was confirmed; a larger --max-pairs or a quieter machine may do it. It is among these",
}


def as_text(result: Bisection) -> str:
    return "\n".join(map(printable, _lines(result)))


def as_json(result: Bisection) -> str:
    finding, slowdown = result.finding, result.slowdown
    culprit = result.candidates[0] if finding and finding.outcome == "found" else None
    document: dict[str, Any] = {
        "commit": culprit and culprit.id,
        "subject": culprit and culprit.subject,
        "author": culprit and culprit.author,
        "outcome": finding.outcome if finding else _without_slowdown(result.ends),
        **_figures(finding.step if finding and culprit else None, slowdown.followed if slowdown else None),
        "parent": finding.before if finding and culprit else None,
        "merge": finding and finding.merge,
        "candidates": list(map(asdict, result.candidates)),
        "skipped": [{"id": commit, "reason": reason} for commit, reason in result.skipped.items()],
        "good": result.good,
        "bad": result.bad,
        "case": slowdown and _case(slowdown),
        "pairs": result.pairs,
        "notes": _notes(result),
    }
    return json.dumps(document, indent=2)


def following(ends: Comparison, slowdown: Slowdown) -> str:
    """Says which case the search follows."""
    row, rows = slowdown.followed.row, sum(ends.counts.values())
    name = " ".join(filter(None, (row.benchmark, settings_text(row.params), f"({row.measurement})")))
    values = f"{quantity(row.old.value, row.unit)} to {quantity(row.new.value, row.unit)}"
    choice = f" It is the clearest of {rows} rows, and the only one followed." if rows > 1 else ""
    size = _size(slowdown.whole, slowdown.followed)
    return f"From good to bad, {name} is {row.worse}, {values}: {size}.{choice}"


def _lines(result: Bisection) -> Iterator[str]:
    finding, slowdown = result.finding, result.slowdown
    if not finding or not slowdown:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in result.ends.counts.items() if count)
        verb = "is not" if _without_slowdown(result.ends) == "not slower" else "could not be shown to be"
        yield f"No commit to find: {result.bad[:7]} {verb} slower than {result.good[:7]} ({counts})."
    else:
        yield from _finding(result, finding, slowdown.followed)
        yield ""
        yield following(result.ends, slowdown)
    for commit, reason in result.skipped.items():
        yield f"Skipped {commit[:7]}: {reason}"
    yield from _notes(result)


def _finding(result: Bisection, finding: Finding, followed: Followed) -> Iterator[str]:
    if finding.outcome == "found":
        [culprit] = result.candidates
        yield f"{culprit.id} made it {followed.row.worse}."
        yield f"  Subject: {culprit.subject}"
        yield f"  Author:  {culprit.author}"
    else:
        yield f"No single commit: {_WHY_SEVERAL[finding.outcome]} {len(result.candidates):,}:"
        for commit in result.candidates[:_MOST_LISTED]:
            yield f"  {commit.id[:12]}  {commit.subject} ({commit.author})"
        if more := len(result.candidates[_MOST_LISTED:]):
            yield f"  and {more:,} more, which --format json lists"
    if finding.step and finding.before and finding.after:
        size = _size(finding.step, followed)
        if finding.outcome == "found":
            yield f"  Against its parent {finding.before[:7]}: {size}"
        else:
            yield f"From {finding.before[:7]} to {finding.after[:7]}: {size}."
    if finding.merge:
        yield f"  Merged by {finding.merge[:7]}"


def _without_slowdown(ends: Comparison) -> str:
    return "inconclusive" if ends.counts["inconclusive"] else "not slower"


def _notes(result: Bisection) -> list[str]:
    notes = [*result.notes, *result.ends.cautions]
    if not result.slowdown:
        notes += [row.advice for row in result.ends.rows if row.advice]
    if failed := result.ends.failed:
        notes.append(f"{counted(len(failed), 'case')} failed at an end, such as {failed[0].benchmark}.")
    return list(dict.fromkeys(notes))


def _case(slowdown: Slowdown) -> dict[str, Any]:
    row = slowdown.followed.row
    names = {"benchmark": row.benchmark, "params": row.params, "measurement": row.measurement}
    values = {"unit": row.unit, "old": row.old.value, "new": row.new.value}
    return names | values | _figures(slowdown.whole, slowdown.followed)


def _figures(step: Step | None, followed: Followed | None) -> dict[str, float | None]:
    """The later commit's figure over the earlier's, and its interval."""
    if not step or not followed or not followed.has_ratio:
        return dict.fromkeys(("ratio", "low", "high"))
    low, ratio, high = (math.exp(min(change, 700)) for change in _signed(step, followed))
    return {"ratio": ratio, "low": low, "high": high}


def _signed(step: Step, followed: Followed) -> list[float]:
    """The low end, the middle and the high end of the change in the figure itself."""
    sign = -1 if followed.row.higher_is_better else 1
    return sorted(sign * change for change in (step.low, step.size, step.high))


def _size(step: Step, followed: Followed) -> str:
    pairs = counted(len(step.changes), "pair")
    if not followed.has_ratio:
        low, middle, high = (quantity(change, followed.row.unit) for change in _signed(step, followed))
        return f"a change of {middle} ({low} to {high}, {pairs})"
    ratio, low, high = (ratio_text(figure or 0) for figure in _figures(step, followed).values())
    return f"{ratio}× ({low}–{high}, {pairs})"
