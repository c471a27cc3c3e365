"""Where the table is in a CSV file, and what separates its cells."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from headrace._arguments import whole_number
from headrace._loading.samples.tables.header import find_header, starts_with_units
from headrace._loading.samples.tables.rows import Dialect, rows_of
from headrace._loading.samples.tables.spelling import is_value

_DELIMITERS = ";\t,|"  # A single column with bare commas in it is taken for a spreadsheet's, with the first.
_HINT = re.compile(rb'"?sep=([\t -~])"?[\t;,]*(\r\n?|\n)', re.IGNORECASE)
_UNITS = "it holds units, not values (if it is data, give header= the number of the line with the names)"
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


class Layout(NamedTuple):
    dialect: Dialect
    names: list[str]
    byte: int
    """This and `line`, which counts from 1, are where the rows start."""
    line: int
    asides: dict[bytes, str]
    """Rows that are well-formed and still no data, and why."""


def find_layout(name: str, head: bytes, whole: bool, options: CsvOptions) -> Layout:
    """`head` is the start of the file, or the `whole` of it."""
    byte = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    delimiter, line = options.delimiter, 1
    if hint := _HINT.match(head, byte):
        delimiter, byte, line = delimiter or hint[1].decode(), hint.end(), 2
    if isinstance(options.header, int):
        byte += sum(map(len, head[byte:].splitlines(keepends=True)[: max(options.header - line, 0)]))
        line = max(options.header, line)
    dialect = Dialect(delimiter or _delimiter(name, head[byte:], whole, options), options.quotes is not False)
    rows = rows_of(head[byte:], dialect, line, whole)
    top, asides = list(islice(rows, _ROWS_TO_SEE)), {}
    if isinstance(options.header, Sequence):
        names = list(options.header)
    elif whole and not top and not options.header:
        return Layout(dialect, [], len(head), line, {})
    elif not top or options.header not in (None, top[0].line):
        raise ValueError(
            f"{name}: no row of names starts on line {options.header or line} within the first MiB"
        )
    else:
        header, *top = top if options.header else top[find_header(name, top) :]
        names = [cell.strip() for cell in header.cells]
        byte, line = byte + header.end, header.line + len(header.text.splitlines())
        if sum(bool(each) and not is_value(each) for each in names) > 1:  # No row of data is the same.
            asides[header.text.rstrip(b"\r\n")] = "it repeats the header"
        if not options.header and starts_with_units([row.cells for row in top]):
            asides[top[0].text.rstrip(b"\r\n")] = _UNITS
    # Unnamed columns at the end count only if they hold something: rows may end in a delimiter.
    below = (
        [row.cells for row in [*top, *rows] if not any(row.cells[len(names) :])] if "" in names[-1:] else []
    )
    while "" in names[-1:] and not any(any(cells[len(names) - 1 :]) for cells in below):
        names.pop()
    if not names:
        raise ValueError(f"{name}: its header names no column; give header= the line that does")
    padding = min((len(row.cells[len(names) :]) for row in top), default=0)
    names = [each or f"column_{place + 1}" for place, each in enumerate(names)]
    return Layout(dialect._replace(width=len(names), padding=padding), names, byte, line, asides)


def _delimiter(name: str, head: bytes, whole: bool, options: CsvOptions) -> str:
    """The one that gives most rows the same number of cells, a row of names among them."""
    usual = "\t" if ".tsv" in name.lower() else ","

    def score(mark: str) -> tuple[float, bool, bool]:
        rows = rows_of(head, Dialect(mark, options.quotes is not False), 1, whole)
        top = list(islice(rows, _ROWS_TO_SEE)) if mark.encode() in head else []
        widths = [len(row.cells) for row in top]
        width, count = max(Counter(w for w in widths if w > 1).items(), key=lambda n: n[::-1], default=(1, 0))
        if 2 * count < len(widths) - 3 or not count:
            return 0, False, mark == usual
        first = widths.index(width)
        names = top[first].cells
        if isinstance(options.header, Sequence):
            one_column = len(options.header) == 1
        else:
            sparse = 2 * count <= len(widths) - first
            one_column = 1 in widths[:first] and bool(options.header or sparse or all(map(is_value, names)))
        if one_column:  # With this mark in its cells.
            return -1, False, False
        # Names seldom hold tabs or quotes, and a comma that a space follows is punctuation.
        clean = not any("\t" in cell or '"' in cell for cell in names)
        return count / len(widths), clean, mark != "," or top[first].text.count(b", ") < width - 1

    scores = {mark: score(mark) for mark in _DELIMITERS}
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if scores[best] == scores[second] and scores[best][0] > 0:
        raise ValueError(f"{name}: {best!r} or {second!r} may separate its cells; pass one as delimiter=")
    return best
