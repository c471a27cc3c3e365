"""Rows as CSV."""

import csv
import io
from collections.abc import Iterable
from typing import Any

from headrace._report.text import printable, settings_text, value_text
from headrace._results.run import Run

_FIGURES = [
    *("measurement", "status", "reason", "caveats", "seconds", "per", "low", "high", "rate", "unit"),
    *("trials", "confidence", "rank", "speedup"),
]
_FORMULA_STARTS = ("=", "+", "-", "@")
_AS_THEY_ARE = frozenset([int, float, type(None)])


def to_csv(run: Run) -> str:
    """One row for each case and measurement, with a column for each axis, phase and metric."""
    rows = run.rows()
    axes, phases, metrics = (
        list(dict.fromkeys(name for row in rows for name in row[part]))
        for part in ("params", "phases", "metrics")
    )
    lines: list[list[Any]] = [
        [
            "benchmark",
            *(f"axis:{name}" if name in ("benchmark", *_FIGURES) else name for name in axes),
            *_FIGURES,
            *(f"phase:{name}" for name in phases),
            *(f"metric:{name}" for name in metrics),
        ]
    ]
    for row in rows:
        remarks = [f"not ranked: {reason}" for reason in row["unranked"]]
        if row["ran_with"]:
            remarks.append(f"ran with {settings_text(row['ran_with'])}")
        row["caveats"] = "; ".join([*remarks, *row["caveats"]])
        lines.append(
            [
                row["benchmark"],
                *map(row["params"].get, axes),
                *map(row.get, _FIGURES),
                *map(row["phases"].get, phases),
                *map(row["metrics"].get, metrics),
            ]
        )
    return csv_text(lines)


def csv_text(lines: Iterable[list[Any]]) -> str:
    """Writes lines as CSV in which numbers stay numbers, and no text is taken for a formula."""
    text = io.StringIO()
    rows = ([cell if type(cell) in _AS_THEY_ARE else _as_text(cell) for cell in line] for line in lines)
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _as_text(value: Any) -> str:
    text = printable(value_text(value))
    # A leading apostrophe is how spreadsheets are told that a cell is text and not a formula.
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
