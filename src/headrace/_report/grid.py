"""Columns set side by side as lines of text."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from headrace._report.columns import Column
from headrace._report.text import printable

GAP = 2


def width_of(columns: Sequence[Column], gap: int = GAP) -> int:
    return sum(cell_len(_lay_out(column)[1][0]) + gap for column in columns) - gap


def draw(columns: Sequence[Column], row_styles: Sequence[str], room: int) -> Iterator[Text]:
    """The head, a rule and the rows. To fit in `room`, gaps shrink to one space, the roomiest first."""
    heads, bodies = zip(*map(_lay_out, columns), strict=True)
    gaps = [0] + [GAP] * (len(columns) - 1)

    def slack(index: int) -> int:
        pairs = zip(bodies[index - 1], bodies[index], strict=True)
        return min(len(a + b) - len(a.rstrip() + b.lstrip()) for a, b in pairs)

    for index in sorted(range(1, len(columns)), key=slack, reverse=True)[: max(0, width_of(columns) - room)]:
        gaps[index] = 1

    def line(cells: Sequence[str]) -> str:
        return "".join(" " * gap + cell for gap, cell in zip(gaps, cells, strict=True))

    height = max(map(len, heads))
    lowered = [[" " * cell_len(b[0])] * (height - len(h)) + h for h, b in zip(heads, bodies, strict=True)]
    for cells in zip(*lowered, strict=True):
        yield Text(line(cells), "dim")
    yield Text("─" * cell_len(line([body[0] for body in bodies])), "dim")
    for style, cells in zip(row_styles, zip(*bodies, strict=True), strict=True):
        yield Text(line(cells), style)


def _lay_out(column: Column) -> tuple[list[str], list[str]]:
    """The lines of a column's head and of its body, all of one width."""
    cells = [printable(cell) for cell in column.cells]
    if column.margins:
        widest = max(map(len, column.margins))
        cells = [f"{cell} {margin:<{widest}}" for cell, margin in zip(cells, column.margins, strict=True)]
    title, unit = printable(column.title), printable(column.unit)
    room = max(1, cell_len(unit), *map(cell_len, cells))
    head = textwrap.wrap(title, room, break_long_words=False, break_on_hyphens=not column.roomy) + [
        unit
    ] * bool(unit)
    width = max([room, *map(cell_len, head)])

    def padded(text: str) -> str:
        padding = " " * (width - cell_len(text))
        return text + padding if column.left else padding + text

    return [padded(line) for line in head], [padded(cell) for cell in cells]
