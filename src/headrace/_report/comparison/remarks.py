"""The lines under a comparison's tables: advice, cases that gave no row, notes and the summary."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from headrace._report.comparison.tables import percent, ratio_text, verdict_words
from headrace._report.remarks import Remark
from headrace._report.text import counted, settings_text
from headrace._results.comparison.result import Comparison, Uncompared, without_rows

_MOST_APART = 3


def remarks(comparison: Comparison, marks: dict[str, str]) -> Iterator[Remark]:
    yield from (Remark(mark, advice) for advice, mark in marks.items())
    yield from (Remark("undecided", reason) for reason in comparison.undecided)
    for kind, cases in without_rows(comparison).items():
        lines = _alike_together(cases) if kind == "skipped" else map(_describe, cases)
        yield from (Remark(kind, line) for line in lines)
    yield from (Remark("note", note) for note in comparison.notes)


def summary(comparison: Comparison) -> str:
    total = sum(comparison.counts.values())
    words = verdict_words(comparison.rows)
    sentences = [] if total else ["Nothing was compared"]
    if total:
        thresholds = {row.threshold for row in comparison.rows}
        limit = f" at a threshold of {percent(min(thresholds))}" if len(thresholds) == 1 else ""
        hidden = f" ({total - len(comparison.rows):,} not shown)" if total > len(comparison.rows) else ""
        counts = ", ".join(f"{count:,} {words[verdict]}" for verdict, count in comparison.counts.items())
        sentences.append(f"{counted(total, 'comparison')}{hidden}{limit}: {counts}")
    if comparison.geometric_mean:
        sentences.append(f"Geometric mean of new over old: {ratio_text(comparison.geometric_mean)}×")
    others = [f"{len(cases):,} {kind}" for kind, cases in without_rows(comparison).items() if cases]
    if others:
        sentences.append(f"{'Not compared' if total else 'Cases'}: {', '.join(others)}")
        if failing := len(comparison.newly_failing):
            sentences[-1] += f" ({failing:,} newly failing)"
    if comparison.undecided and not comparison.regressed:
        feared = "a slowdown" if words["slower"] == "slower" else "a change for the worse"
        sentences.append(f"Undecided: {feared} cannot be ruled out")
    return ". ".join(sentences) + "."


def _alike_together(cases: list[Uncompared]) -> Iterator[str]:
    """Describes skipped cases. Many with one cause get one line, with the settings that they share."""
    groups: dict[tuple[str | None, ...], list[Uncompared]] = defaultdict(list)
    for case in cases:
        key = case.file, case.benchmark, case.measurement, case.old_status, case.new_status, case.reason
        groups[key].append(case)
    for group in groups.values():
        if len(group) <= _MOST_APART:
            yield from map(_describe, group)
            continue
        shared = {a: v for a, v in group[0].params.items() if all(c.params.get(a) == v for c in group)}
        yield _describe(replace(group[0], params=shared), len(group))


def _describe(case: Uncompared, count: int = 1) -> str:
    settings = settings_text({axis: value for axis, value in case.params.items() if value is not None})
    name = " ".join(filter(None, [case.benchmark, settings, case.measurement and f"({case.measurement})"]))
    if count > 1:
        name += f", {count:,} cases"
    old, new = case.old_status, case.new_status
    if old and new and old != new:
        state = f"was {old}, now {new}"
    elif "ok" in (old, new):
        state = ""
    elif old == new:
        state = f"{old} in both runs"
    else:
        state = old or new or ""
    return ": ".join(filter(None, [case.file, name, state, case.reason]))
