"""A comparison in each choice of `--format`."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

from rich.console import Console
from rich.text import Text

from headrace._report.columns import Column
from headrace._report.comparison.remarks import remarks, summary
from headrace._report.comparison.tables import Table, advice_marks, tables
from headrace._report.formats import Format
from headrace._report.grid import draw, width_of
from headrace._report.markdown import escape, remark_list, table_lines
from headrace._report.spreadsheet import csv_text
from headrace._report.terminal import paragraph, print_lines, remark_lines, stdout_console
from headrace._report.text import printable
from headrace._results.comparison.result import Comparison, Row, without_rows

_STYLES = {"slower": "bold red", "faster": "green"}
_CSV_FIELDS = [
    *(field.name for field in fields(Row) if field.name not in ("benchmark", "params", "suspect")),
    *("old_status", "new_status", "reason", "suspect"),
]


def print_comparison(format: Format, comparison: Comparison) -> None:
    _PRINTERS[format](comparison)
    if format == "csv":  # It has no place for them, and they say how far the rows can be trusted.
        for note in comparison.undecided + comparison.notes:
            print(printable(note), file=sys.stderr)


def print_tables(comparison: Comparison, console: Console) -> None:
    marks = advice_marks(comparison.rows)
    lines: list[Text] = []
    for table in tables(comparison.rows, marks):
        if table.heading:
            lines += [*paragraph(Text(printable("  ".join(table.heading)), "bold cyan"), console), Text()]
        styles = ["yellow" if row.suspect else _STYLES.get(row.verdict, "") for row in table.rows]
        for columns in _fitted(table, console.width):
            lines += [*draw(columns, styles, console.width), Text()]
    lines += remark_lines(list(remarks(comparison, marks)), console)
    print_lines([*lines, *paragraph(Text(summary(comparison), "bold"), console)], console)


def to_markdown(comparison: Comparison) -> str:
    """Writes Markdown with the summary first, since a reviewer may read no further."""
    marks = advice_marks(comparison.rows)
    blocks = [f"**{summary(comparison)}**"]
    for table in tables(comparison.rows, marks):
        blocks.append(f"### {escape(' '.join(table.heading))}" if table.heading else "")
        blocks.append("\n".join(table_lines(table.labels + table.figures + table.findings)))
    blocks.append(remark_list(remarks(comparison, marks)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_csv(comparison: Comparison) -> str:
    """A line for each row, then one for each other case, with "added" or the like as its verdict."""
    document = comparison.to_dict()
    records: list[dict[str, Any]] = document["rows"]
    records += [case | {"verdict": kind} for kind in without_rows(comparison) for case in document[kind]]
    axes = list(dict.fromkeys(name for record in records for name in record["params"]))

    def lines() -> Iterator[list[Any]]:
        titles = (f"axis:{name}" if name in ("benchmark", *_CSV_FIELDS) else name for name in axes)
        yield ["benchmark", *titles, *_CSV_FIELDS]
        for record in records:
            yield [record["benchmark"], *map(record["params"].get, axes), *map(record.get, _CSV_FIELDS)]

    return csv_text(lines())


def _fitted(table: Table, room: int) -> list[list[Column]]:
    """One table, or two that each repeat the labels if that is what makes them fit."""
    whole = table.labels + table.figures + table.findings
    halves = [table.labels + table.figures, table.labels + table.findings]
    if width_of(whole, gap=1) <= room or any(width_of(half, gap=1) > room for half in halves):
        return [whole]
    return halves


def to_json(comparison: Comparison) -> str:
    """A line for each row. Full indentation would leave the C encoder, and take several times as long."""

    def block(value: object) -> str:
        if not (isinstance(value, list) and value):
            return json.dumps(value)
        return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"

    parts = (f"  {json.dumps(key)}: {block(value)}" for key, value in comparison.to_dict().items())
    return "{\n" + ",\n".join(parts) + "\n}"


_PRINTERS: dict[Format, Callable[[Comparison], object]] = {
    "table": lambda comparison: print_tables(comparison, stdout_console()),
    "json": lambda comparison: print(to_json(comparison)),
    "markdown": lambda comparison: sys.stdout.write(to_markdown(comparison)),
    "csv": lambda comparison: sys.stdout.write(to_csv(comparison)),
}
