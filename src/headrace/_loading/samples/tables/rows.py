"""Where the rows of delimited UTF-8 are, and which of them Arrow can be trusted with.

Arrow's parser cannot say on which byte and line a row starts, which shards and errors need. It also lets an
open quote swallow the next rows, drops the quotes of `"Heroes" (live)`, and keeps the spaces around a cell.
So rows are found by a pattern, and the few that are not plain RFC 4180 are rewritten or set aside first.
"""

import codecs
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from headrace._loading.samples.tables.spelling import NULLS

_LONGEST_QUOTE = 16 << 20
_ALL_BYTES = bytes(range(256))


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool
    width: int = 1
    padding: int = 0
    """The empty cells that follow the last column, where rows end in delimiters."""


class Row(NamedTuple):
    line: int
    end: int
    text: bytes
    cells: list[str]
    """Empty if it leaves a quote open."""


class _Patterns(NamedTuple):
    rows: re.Pattern[bytes]
    """Finds a run of `plain` lines, a run of `spaced` ones without quotes, or else one `odd` row."""
    cell: re.Pattern[bytes]
    """Finds a delimiter and the cell after it: quoted, bare, or with a quote left open."""
    spaces: re.Pattern[bytes]
    """Finds the spaces around cells, in lines without quotes."""


@cache
def _patterns(dialect: Dialect, last: bool = True) -> _Patterns:
    mark, quote = re.escape(dialect.delimiter), '"' if dialect.quotes else "(?!)"
    blanks = " \t".replace(dialect.delimiter, "")
    space, other, end = f"[{blanks}]", rf"[^{mark}\r\n]", r"(?:\r\n?|\n|\Z)"
    quoted = rf'{quote}(?:[^"]++|"")*+"(?={space}*+(?:{mark}|{end}))'
    bare = rf'(?:(?!{quote})|"(?:[^"{mark}\r\n]|"")*+"){other}*+'
    cell = rf"{space}*+(?:{quoted}{space}*+|{bare})"
    # A quote that is never closed costs one line. Until the last text, its end may be yet to come.
    unfinished = "(?!)" if last else rf'{space}*+{quote}(?!(?s:.{{{_LONGEST_QUOTE}}}))(?:[^"]++|"")*+\Z'
    odd = rf"(?!\Z)(?:{cell}{mark})*+(?:{cell}|{unfinished}|[^\r\n]*+){end}"

    def run_of(each: str) -> str:
        cells = rf"{each}(?:{mark}{each}){{{dialect.width - 1}}}+{mark * dialect.padding}"
        return rf'(?:(?![{blanks}{mark}"]*+{end}){cells}(?:\r\n?|\n))++'

    plain = run_of(rf'(?:(?!{quote}|{space}){other}*+(?<!{space})|{quote}(?:[^"\r\n]++|"")*+")')
    spaced = run_of(rf'[^"{mark}\r\n]*+')
    return _Patterns(
        re.compile(f"(?P<plain>{plain})|(?P<spaced>{spaced})|(?P<odd>{odd})".encode()),
        re.compile(rf"{mark}{space}*+(?:({quoted}){space}*+|({bare})|(?s:(.+)))".encode()),
        re.compile(rf"{space}(?:(?<!{other}.){space}*+|(?<!{space}.){space}*+(?!{other}))".encode()),
    )


def _find(text: bytes, dialect: Dialect, last: bool) -> Iterator[tuple[str | None, bytes]]:
    """Unless the text is the last of its file, the row that may go on after it is left out."""
    text = text if last else text.removesuffix(b"\r") + b" "
    lines = text[: text.rfind(b"\n") + 1]
    start = len(lines) if _are_bare(lines, dialect) else 0
    if start:
        yield "plain", lines
    for found in _patterns(dialect, last).rows.finditer(text, start):
        if last or found.end() < len(text):
            yield found.lastgroup, found[0]


def _are_bare(lines: bytes, dialect: Dialect) -> bool:
    """Whether each is a whole row without quotes or spaces. This is far quicker to tell than `plain`."""
    mark, end = dialect.delimiter.encode(), b"\r\n" if lines.endswith(b"\r\n") else b"\n"
    if dialect.padding or b'"' in lines or b" " in lines:
        return False
    blank_row = mark * (dialect.width - 1) + end
    marks = lines.translate(None, _ALL_BYTES.translate(None, mark + b"\t\r\n"))
    return marks == blank_row * lines.count(end) and b"\n" + blank_row not in b"\n" + lines


def _cells(row: bytes, dialect: Dialect) -> list[bytes]:
    """Its cells as RFC 4180 writes them, or none if it leaves a quote open."""
    cells = []
    for quoted, bare, unclosed in _patterns(dialect).cell.findall(dialect.delimiter.encode() + row):
        if unclosed:
            return []
        cell = bare.rstrip(b" \t")
        cells.append(
            b'"%b"' % cell.replace(b'"', b'""') if dialect.quotes and b'"' in cell else quoted or cell
        )
    return cells


def rows_of(text: bytes, dialect: Dialect, line: int, last: bool) -> Iterator[Row]:
    """One at a time, for a look at the top of a file. Blank rows are passed over."""
    end = 0
    for kind, found in _find(text, dialect, last):
        for row in [found] if kind == "odd" else found.splitlines(keepends=True):
            cells, end = [cell.decode(errors="replace") for cell in _cells(row, dialect)], end + len(row)
            cells = [c[1:-1].replace('""', '"') if dialect.quotes and c[:1] == '"' else c for c in cells]
            if any(cells) or not cells:
                yield Row(line, end, row, cells)
            line += len(row.splitlines())


class Rows:
    """The whole rows of a text that starts on `line`. `asides` gives the causes of some bad ones."""

    def __init__(
        self, text: bytes, dialect: Dialect, line: int, asides: Mapping[bytes, str], last: bool = True
    ) -> None:
        self._dialect, self._asides, self.next_line = dialect, asides, line
        self.lines: list[int] = []
        self.faults: dict[int, str] = {}
        self.multiline: dict[int, bytes] = {}
        """The rows that span lines, by their first."""
        good, used = [], 0
        for kind, found in _find(text, dialect, last):
            used += len(found)
            if kind == "odd":
                good.append(self._rewritten(found))
            elif not is_utf8(found) or any(aside in found for aside in asides):
                good += map(self._rewritten, found.splitlines(keepends=True))
            else:
                first, self.next_line = self.next_line, self.next_line + _count_lines(found)
                self.lines += range(first, self.next_line)
                good.append(found if kind == "plain" else _patterns(dialect).spaces.sub(b"", found))
        self.text = text[:used]
        self.good = b"".join(good)
        """The rows without a fault, ready for Arrow."""

    def _rewritten(self, row: bytes) -> bytes:
        """Notes the row's line, and gives nothing for one that is blank or bad."""
        line, (delimiter, quotes, width, padding) = self.next_line, self._dialect
        cells, body = _cells(row, self._dialect), row.rstrip(b"\r\n")
        self.next_line += len(row.splitlines())
        filled = [place for place, cell in enumerate(cells) if cell and not (quotes and cell == b'""')]
        if cells and not filled and not (width == 1 and quotes and body.startswith(b'"')):
            return b""
        if self.next_line > line + 1:
            self.multiline[line] = row
        self.lines.append(line)
        if not cells:
            fault = "a quote is opened and not closed (if quotes are just text here, pass quotes=False)"
        elif len(cells) < width or max(filled, default=0) >= width:
            fault = f"the header has {width} cells, and this row has {len(cells)}"
        elif not is_utf8(row):
            fault = "it is not UTF-8, as the rest of the file is"
        elif not (fault := self._asides.get(body.removeprefix(codecs.BOM_UTF8), "")):
            return delimiter.encode().join(cells[:width] + [b""] * padding) + row[len(body) :]
        self.faults[len(self.lines) - 1] = fault
        return b""


def _count_lines(ended: bytes) -> int:
    return len(ended.splitlines()) if b"\r" in ended else ended.count(b"\n")


def is_utf8(text: bytes) -> bool:
    return text.isascii() or text.decode(errors="ignore").encode() == text


def split(good: bytes, dialect: Dialect, types: Mapping[int, pa.DataType]) -> list[pa.Array]:
    """The columns at these places, converted to these types."""
    if not good or not types:
        return [pa.array([], kind) for kind in types.values()]
    names = [str(place) for place in range(dialect.width + dialect.padding)]
    wanted, quote = {str(place): kind for place, kind in types.items()}, dialect.quotes and '"'
    table = pyarrow.csv.read_csv(
        pa.BufferReader(b"\n" + good),  # Arrow would drop a byte-order mark that starts the first cell.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(good) + 2),
        pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), null_values=NULLS),
    )
    return list(table.combine_chunks().to_batches()[0].columns)
