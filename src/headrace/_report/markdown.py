"""Tables in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from headrace._report.columns import Column, figure_columns
from headrace._report.remarks import Remark
from headrace._report.sheets import provenance, sheets
from headrace._report.text import printable, settings_text
from headrace._results.run import Run

# An underscore inside a word, as in batch_size, means nothing to Markdown and is left alone.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def to_markdown(run: Run) -> str:
    """Each of a run's tables under a heading, with its remarks and its verdict."""
    blocks = [escape(provenance(run))]
    for sheet in sheets(run):
        settings = settings_text(sheet.settings, ", ")
        blocks.append("### " + escape(sheet.benchmark + (f": {settings}" if settings else "")))
        if sheet.rows:
            blocks.append("\n".join(table_lines(sheet.labels + figure_columns(sheet.rows, ranges=True))))
        if sheet.phases:
            blocks.append("\n".join(table_lines(sheet.phases)))
        if sheet.breakdown:
            blocks.append("\n".join(table_lines(sheet.breakdown.columns())))
        blocks.append(remark_list(sheet.remarks))
        blocks.append(f"**{escape(sheet.verdict.strip())}**")
        blocks += map(escape, sheet.conclusion)
    return "\n\n".join(filter(None, blocks)) + "\n"


def remark_list(remarks: Iterable[Remark]) -> str:
    """A bullet for each remark. A colon follows a word, but not a footnote's raised number."""
    lines = []
    for remark in remarks:
        tag = f"{remark.tag}:" if remark.tag.isascii() else remark.tag
        lines.append(f"- {tag} {escape(remark.text)}")
    return "\n".join(lines)


def table_lines(columns: list[Column]) -> Iterator[str]:
    """The head, the line that aligns the columns, and the rows."""
    yield _row(escape(f"{c.title} ({c.unit})" if c.unit else c.title) for c in columns)
    yield _row(":--" if column.left else "--:" for column in columns)
    yield from map(_row, zip(*map(_cells, columns), strict=True))


def _cells(column: Column) -> list[str]:
    cells = column.cells
    if column.margins:
        cells = [f"{cell} {margin}" for cell, margin in zip(cells, column.margins, strict=True)]
    # Escaping is slow, and most columns hold no character that needs it.
    plain = all(escape(character) == character for character in set("".join(cells)))
    return [cell.strip() if plain else escape(cell.strip()) for cell in cells]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def escape(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return _SPECIAL.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)
