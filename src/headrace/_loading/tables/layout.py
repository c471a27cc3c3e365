"""Where the table is in a CSV file, and what separates its cells."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from headrace._arguments import whole_number
from headrace._loading.tables.cells import Cells
from headrace._loading.tables.header import find_header, starts_with_units
from headrace._loading.tables.spelling import is_value

_DELIMITERS = "\t;,|"  # On a tie the earlier wins, since cells hold commas more often than tabs.
_HINT = re.compile(rb'"?sep=([\t -~])"?[\t;,]*(\r\n?|\n)', re.IGNORECASE)
_ROWS_TO_SEE = 100


@dataclass(frozen=True)
class CsvOptions:
    """None stands for what the file shows."""

    delimiter: str | None
    decimal: str | None
    day_first: bool | None
    encoding: str | None
    header: int | Sequence[str] | None

    def __post_init__(self) -> None:
        mark, header = self.delimiter, self.header
        if mark is not None and not (isinstance(mark, str) and re.fullmatch(r"[\x01-\t -!#-~]", mark)):
            raise ValueError(f"delimiter must be one ASCII character, and no quote or line end, not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        if self.day_first not in (None, True, False):
            raise TypeError(f"day_first must be True or False, not {self.day_first!r}")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"encoding must be one that Python knows, not {self.encoding!r}") from None
        if isinstance(header, list | tuple):
            if not header or not all(isinstance(name, str) for name in header):
                raise TypeError(f"header must be a line's number or a list of names, not {header!r}")
        elif header is not None:
            whole_number("header", header, 1)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    """One for each cell of a row. A column that the header leaves unnamed has an empty one."""
    byte: int
    """This and `line`, which counts from 1, are where the rows start."""
    line: int
    units_line: int | None = None
    header_text: bytes = b""
    """The line with the names, if no row of data could be the same."""


def find_layout(name: str, head: bytes, whole: bool, options: CsvOptions) -> Layout:
    """`head` is the start of the file, or the `whole` of it."""
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    delimiter, line = options.delimiter, 1
    if hint := _HINT.match(head, start):
        delimiter, start, line = delimiter or hint[1].decode(), hint.end(), 2
    head = head[start:]
    delimiter = delimiter or _delimiter(head, "\t" if ".tsv" in name.lower() else ",")
    cells = Cells(head, delimiter, whole)
    if isinstance(options.header, Sequence):
        return Layout(delimiter, list(options.header), start, line)
    lines = [*(cells.rows["line"] + line).tolist(), cells.lines + line]
    if not len(cells.rows):
        return Layout(delimiter, [], start, line)
    units = None
    if options.header is None:
        rows = [cells.row(row) for row in range(min(len(cells.rows), _ROWS_TO_SEE))]
        header = find_header(name, rows, lines)
        units = lines[header + 1] if starts_with_units(rows[header + 1 :]) else None
    elif options.header in lines[:-1]:
        header = lines.index(options.header)
    else:
        raise ValueError(f"{name}: header={options.header}, but no row starts on that line")
    begin, byte = [*cells.rows["byte"].tolist(), len(cells.text)][header : header + 2]
    names = [cell.strip() for cell in cells.row(header)]
    distinct = sum(bool(each) and not is_value(each) for each in names) > 1
    text = head[begin:byte].splitlines()[0] if distinct else b""
    return Layout(delimiter, names, start + byte, lines[header + 1], units, text)


def _delimiter(head: bytes, usual: str) -> str:
    """The one that gives most rows the same number of cells, a row of names among them."""

    def score(delimiter: str) -> tuple[float, int, int]:
        cells = Cells(head[: 1 << 18], delimiter)
        widths = cells.rows["width"][:_ROWS_TO_SEE].tolist()
        width, rows = max(Counter(w for w in widths if w > 1).items(), key=lambda n: n[::-1], default=(1, 0))
        if 2 * rows < len(widths) - 3 or not rows:
            return 0, 0, delimiter == usual
        first = widths.index(width)
        names = cells.row(first)
        if first and 1 in widths[:first] and (all(map(is_value, names)) or 2 * rows <= len(widths) - first):
            return -1, 0, 0  # One column, with this mark in its cells.
        foreign = sum(mark in cell for cell in names for mark in '\t;"')
        return rows / len(widths), -foreign, width

    return max(_DELIMITERS, key=score)
