"""Columns set side by side as lines of text."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.text import Text

from headrace._report.columns import Column
from headrace._report.text import printable

GAP = 2


def width_of(columns: Sequence[Column], gap: int = GAP) -> int:
    """How many cells of a terminal the columns take, side by side."""
    return sum(cell_len(_lay_out(_widest(column))[1][0]) + gap for column in columns) - gap


def draw(columns: Sequence[Column], row_styles: Sequence[str], room: int) -> Iterator[Text]:
    """The head, a rule and the rows. To fit in `room`, gaps shrink to one space, the roomiest first."""
    heads, bodies = zip(*map(_lay_out, columns), strict=True)
    gaps = [0] + [GAP] * (len(columns) - 1)

    def slack(index: int) -> int:
        """The least padding, in any row, between this column and the one before it."""
        pairs = zip(bodies[index - 1], bodies[index], strict=True)
        return min(len(a + b) - len(a.rstrip() + b.lstrip()) for a, b in pairs)

    if (excess := sum(cell_len(body[0]) for body in bodies) + sum(gaps) - room) > 0:
        for index in sorted(range(1, len(columns)), key=slack, reverse=True)[:excess]:
            gaps[index] = 1
    line = "".join(" " * gap + "{}" for gap in gaps).format

    height = max(map(len, heads))
    lowered = []  # Heads end on the same line, so short ones get blank lines above.
    for head, body in zip(heads, bodies, strict=True):
        blank = " " * cell_len(body[0])
        lowered.append([blank] * (height - len(head)) + head)
    for cells in zip(*lowered, strict=True):
        yield Text(line(*cells), "dim")
    yield Text("─" * cell_len(line(*(body[0] for body in bodies))), "dim")
    for style, cells in zip(row_styles, zip(*bodies, strict=True), strict=True):
        yield Text(line(*cells), style)


def _widest(column: Column) -> Column:
    """A column of the same width that is quick to lay out."""
    if not all(cell_len(printable(character)) == 1 for character in set("".join(column.cells))):
        return column
    margins = column.margins and [max(column.margins, key=len)]
    return replace(column, cells=[max(column.cells, key=len)], margins=margins)


def _lay_out(column: Column) -> tuple[list[str], list[str]]:
    """The lines of a column's head and of its body, all of one width."""
    cells = column.cells if "".join(column.cells).isprintable() else list(map(printable, column.cells))
    if column.margins:
        widest = max(map(len, column.margins))
        cells = [f"{cell} {margin.ljust(widest)}" for cell, margin in zip(cells, column.margins, strict=True)]
    title, unit = printable(column.title), printable(column.unit)
    narrow = all(cell_len(character) == 1 for character in set("".join(cells)))  # Then `len` will do.
    room = max(1, cell_len(unit), *map(len if narrow else cell_len, cells))
    head = textwrap.wrap(title, room, break_long_words=False, break_on_hyphens=not column.roomy)
    if unit:
        head.append(unit)
    width = max([room, *map(cell_len, head)])

    def padded(text: str) -> str:
        padding = " " * (width - cell_len(text))
        return text + padding if column.left else padding + text

    justify = str.ljust if column.left else str.rjust
    body = [justify(cell, width) for cell in cells] if narrow else list(map(padded, cells))
    return list(map(padded, head)), body
