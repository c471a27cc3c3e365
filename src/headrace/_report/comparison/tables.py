"""What a comparison's tables say, apart from how they are drawn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from headrace._report.columns import Column
from headrace._report.text import footnote_marks, value_text
from headrace._report.units import number, quantity, scale_for
from headrace._results.comparison.pair import Verdict
from headrace._results.comparison.result import Row

_FAR_APART = 100
_LARGEST_RATIO = 10_000


@dataclass(frozen=True)
class Table:
    """Rows from one file that have the same axes."""

    heading: list[str]
    """What every row has in common."""
    rows: list[Row]
    labels: list[Column]
    figures: list[Column]
    findings: list[Column]


def advice_marks(rows: Sequence[Row]) -> dict[str, str]:
    """A footnote's mark for each piece of advice."""
    return footnote_marks(row.advice for row in rows if row.advice)


def tables(rows: Sequence[Row], marks: dict[str, str]) -> Iterator[Table]:
    groups: dict[tuple[str | None, frozenset[str]], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.file, frozenset(row.params)].append(row)
    for group in groups.values():
        yield Table(*_labelled(group), _figures(group), _findings(group, marks))


def verdict_words(rows: Sequence[Row]) -> dict[str, str]:
    """How each verdict reads for these rows. Memory and counts are better or worse, and not faster."""
    words = {verdict: verdict for verdict in get_args(Verdict)}
    if any(not (row.unit == "s" or row.unit.endswith("/s")) for row in rows):
        words |= {"faster": "better", "slower": "worse"}
    return words


def ratio_text(ratio: float) -> str:
    """Writes a ratio with at least two significant digits, and never an exponent."""
    if ratio < 1 / _LARGEST_RATIO:
        return f"<{1 / _LARGEST_RATIO}"
    if ratio > _LARGEST_RATIO:
        return f">{_LARGEST_RATIO:,}"
    if ratio < 0.1:
        return f"{ratio:#.2g}"
    return f"{ratio:.2f}" if ratio < 1 else number(ratio)


def percent(fraction: float) -> str:
    return f"{fraction * 100:,.6g}%"


def _labelled(rows: list[Row]) -> tuple[list[str], list[Row], list[Column]]:
    """Whatever varies gets a column, and the rest goes in the heading unless it was left unset."""
    first = rows[0]
    heading, labels = [first.file] if first.file else [], []
    benchmarks = Column("benchmark", "", [row.benchmark for row in rows], left=True)
    if _varies(benchmarks):
        labels.append(benchmarks)
    else:
        heading.append(first.benchmark)
    for name, value in first.params.items():
        cells = [value_text(row.params[name]) for row in rows]
        if _varies(axis := Column(name, "", cells, left=type(value) not in (int, float))):
            labels.append(axis)
        elif value is not None:
            heading.append(f"{name}={cells[0]}")
    if _varies(measurements := Column("measurement", "", [row.measurement for row in rows], left=True)):
        labels.append(measurements)
    elif first.measurement != "time":
        heading.append(f"({first.measurement})")
    return heading, rows, labels


def _varies(column: Column) -> bool:
    return len(set(column.cells)) > 1


def _figures(rows: list[Row]) -> list[Column]:
    """The columns old, new and difference. Each row has its own unit, since rows may lie far apart."""
    old, new, differences = map(list, zip(*map(_amounts, rows), strict=True))
    pers = {row.per for row in rows}
    per = f"per {rows[0].per}" if len(pers) == 1 and rows[0].per not in (None, "call") else ""
    return [
        Column("old", per, old, margins=_noises([row.old_noise for row in rows])),
        Column("new", per, new, margins=_noises([row.new_noise for row in rows])),
        Column("difference", "", differences),
    ]


def _amounts(row: Row) -> tuple[str, str, str]:
    """Old, new and their difference: in one unit, unless they are far apart."""
    change, scale = row.new - row.old, scale_for((row.old, row.new), row.unit)
    old, new, unit = scale(row.old), scale(row.new), f" {scale.unit}".rstrip()
    if not row.ratio or not 1 / _FAR_APART < row.ratio < _FAR_APART or "e" in old + new:
        sign = "+" if change > 0 else ""
        difference = sign + quantity(change, row.unit)
        return quantity(row.old, row.unit), quantity(row.new, row.unit), difference
    change /= scale.factor
    # No finer than old and new, or than three digits, but a small difference keeps one decimal.
    decimals = max(_decimals(old), _decimals(new), 1)
    if abs(change) >= 1:
        decimals = min(decimals, _decimals(number(abs(change))))
    sign = "+" if round(change, decimals) else ""
    return old + unit, new + unit, f"{change:{sign}z,.{decimals}f}{unit}"


def _decimals(text: str) -> int:
    return len(text.partition(".")[2])


def _noises(noises: list[float | None]) -> list[str] | None:
    cells = ["" if noise is None else _noise_text(noise) for noise in noises]
    return cells if any(cells) else None


def _noise_text(noise: float) -> str:
    return f"±{noise:.1%}" if noise < 0.0995 else f"±{noise:,.0%}"


def _findings(rows: list[Row], marks: dict[str, str]) -> list[Column]:
    columns = [Column("ratio", "", [f"{ratio_text(row.ratio)}×" if row.ratio else "" for row in rows])]
    intervals = [f"{ratio_text(r.low)}–{ratio_text(r.high)}" if r.low and r.high else "" for r in rows]
    if any(intervals):
        columns.append(Column("interval", "", intervals))
    if len({row.threshold for row in rows}) > 1:
        columns.append(Column("threshold", "", [percent(row.threshold) for row in rows]))
    words = verdict_words(rows)
    verdicts = [words[row.verdict] + (marks[row.advice] if row.advice else "") for row in rows]
    return [*columns, Column("verdict", "", verdicts, left=True)]
