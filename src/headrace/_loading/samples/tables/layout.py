"""Where the table is in a CSV file, and what separates its cells."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from headrace._arguments import whole_number
from headrace._loading.samples.tables.cells import Cells, Dialect
from headrace._loading.samples.tables.header import find_header, starts_with_units
from headrace._loading.samples.tables.spelling import is_value

_DELIMITERS = ";\t,|"  # A single column with bare commas in it is taken for a spreadsheet's, with the first.
_HINT = re.compile(rb'"?sep=([\t -~])"?[\t;,]*(\r\n?|\n)', re.IGNORECASE)
_ROWS_TO_SEE = 100


@dataclass(frozen=True)
class CsvOptions:
    """None stands for what the file shows."""

    delimiter: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    header: int | Sequence[str] | None = None
    quotes: bool | None = None

    def __post_init__(self) -> None:
        mark, header = self.delimiter, self.header
        if mark is not None and not (isinstance(mark, str) and re.fullmatch(r"[\x01-\t -!#-~]", mark)):
            raise ValueError(f"delimiter must be one ASCII character, and no quote or line end, not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        for name, flag in {"day_first": self.day_first, "quotes": self.quotes}.items():
            if flag not in (None, True, False):
                raise TypeError(f"{name} must be True or False, not {flag!r}")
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
    dialect: Dialect
    names: list[str]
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
    dialect = Dialect(delimiter or _delimiter(name, head, whole, line, options), options.quotes is not False)
    cells = Cells(head, dialect, whole)
    if isinstance(options.header, Sequence):
        names = _named(options.header, cells.rows["filled"])
        return Layout(dialect._replace(one_column=len(names) == 1), names, start, line)
    if not len(cells.rows):
        if not whole:
            raise ValueError(f"{name}: no row ends within its first MiB, where the names have to be")
        return Layout(dialect, [], start, line)
    lines, units = _lines(cells, line), None
    if options.header is None:
        rows = cells.strings(0, _ROWS_TO_SEE)
        header = find_header(name, rows, lines)
        units = lines[header + 1] if starts_with_units(rows[header + 1 :]) else None
    elif options.header in lines[:-1]:
        header = lines.index(options.header)
    else:
        raise ValueError(f"{name}: header={options.header}, but no row starts on that line")
    if cells.rows["width"][header] == 1:
        dialect = dialect._replace(one_column=True)
        cells = Cells(head, dialect, whole)
        header, lines = _lines(cells, line).index(lines[header]), _lines(cells, line)
    begin, end = [*cells.rows["byte"][header : header + 2].tolist(), len(cells.text)][:2]
    names = [cell.strip() for cell in cells.strings(header, header + 1)[0]]
    distinct = sum(bool(each) and not is_value(each) for each in names) > 1
    text = head[begin:end].splitlines()[0] if distinct else b""
    if not (names := _named(names, cells.rows["filled"][header + 1 :])):
        raise ValueError(f"{name}: line {lines[header]} names no column; give header= the line that does")
    return Layout(dialect, names, start + end, lines[header + 1], units, text)


def _lines(cells: Cells, first: int) -> list[int]:
    """The line on which each row starts, and then the line after the last."""
    return [*(cells.rows["line"] + first).tolist(), cells.lines + first]


def _named(names: Sequence[str], filled: NDArray[np.int32]) -> list[str]:
    """Unnamed columns at the end count only if they hold something: rows may end in a delimiter."""
    in_use = int(filled[filled <= len(names)].max(initial=0))
    width = max([in_use, *(place + 1 for place, name in enumerate(names) if name)])
    return [name or f"column_{place + 1}" for place, name in enumerate(names[:width])]


def _delimiter(name: str, head: bytes, whole: bool, line: int, options: CsvOptions) -> str:
    """The one that gives most rows the same number of cells, a row of names among them."""
    usual = "\t" if ".tsv" in name.lower() else ","

    def score(mark: str) -> tuple[float, bool, bool]:
        nothing = 0, False, mark == usual
        if mark.encode() not in head:
            return nothing
        cells = Cells(head, Dialect(mark, options.quotes is not False), whole)
        top = (
            int(np.searchsorted(cells.rows["line"], options.header - line))
            if isinstance(options.header, int)
            else 0
        )
        widths = cells.rows["width"][top : top + _ROWS_TO_SEE].tolist()
        width, rows = max(Counter(w for w in widths if w > 1).items(), key=lambda n: n[::-1], default=(1, 0))
        if 2 * rows < len(widths) - 3 or not rows:
            return nothing
        first = widths.index(width)
        [names] = cells.strings(top + first, top + first + 1)
        if isinstance(options.header, Sequence):
            one_column = len(options.header) == 1
        else:
            sparse = 2 * rows <= len(widths) - first
            one_column = 1 in widths[:first] and bool(options.header or sparse or all(map(is_value, names)))
        if one_column:  # With this mark in its cells.
            return -1, False, False
        # Names seldom hold tabs or quotes, and a comma that a space follows is punctuation.
        clean = not any("\t" in cell or '"' in cell for cell in names)
        row = next(islice(cells.row_texts(), top + first, None))
        return rows / len(widths), clean, mark != "," or row.count(b", ") < width - 1

    scores = {mark: score(mark) for mark in _DELIMITERS}
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if scores[best] == scores[second] and scores[best][0] > 0:
        raise ValueError(f"{name}: {best!r} or {second!r} may separate its cells; pass one as delimiter=")
    return best
