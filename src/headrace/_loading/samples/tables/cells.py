"""A stretch of delimited UTF-8, split into rows and cells.

Arrow's parser cannot say on which byte and line a row starts, which shards and errors need, and it keeps
the spaces and drops the stray quotes of text that was typed. So it gets only text known to be regular.
"""

import codecs
import re
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.samples.tables.spelling import NULLS

BLOCK_BYTES = 1 << 20

# Where a row starts, as a byte, a line and a cell. Then its cells, and how many of them there are up to the
# last that is not empty. Both are -1 if it leaves a quote open.
_ROW = np.dtype([(name, np.int32) for name in ("byte", "line", "first", "width", "filled")])


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool = True
    one_column: bool = False
    """Then `""` is a row with an empty cell, and not a blank line."""


class Cells:
    def __init__(self, text: bytes, dialect: Dialect, last: bool = True) -> None:
        content, offsets, rows, used, self.lines, self.regular = _native.split_cells(text, *dialect, last)
        self.text = text[:used]
        self.rows: NDArray[Any] = np.frombuffer(rows, _ROW)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
        self._cells = pa.Array.from_buffers(pa.binary(), len(offsets) // 4 - 1, buffers)

    def strings(self, start: int, stop: int) -> list[list[str]]:
        """The cells of each of those rows."""
        if not (spans := self.rows[["first", "width"]][start:stop].tolist()):
            return []
        base = spans[0][0]
        raw = self._cells[base : spans[-1][0] + max(spans[-1][1], 0)].to_numpy(zero_copy_only=False)
        cells = [cell.decode(errors="replace") for cell in raw]
        return [cells[first - base : first - base + max(width, 0)] for first, width in spans]

    def columns(self, places: NDArray[np.intp] | list[int], rows: NDArray[np.intp]) -> pa.Array:
        """One column after another, from rows that have no fault."""
        return self._cells.take(np.add.outer(places, self.rows["first"][rows]).ravel()).view(pa.string())

    def rows_spelled(self, line: bytes) -> list[int]:
        """The rows that are just this line, perhaps after a byte-order mark."""
        if line not in self.text:
            return []
        whole = re.compile(b"(%b)?%b(?![^\\r\\n])" % (codecs.BOM_UTF8, re.escape(line)))
        return [row for row, byte in enumerate(self.rows["byte"].tolist()) if whole.match(self.text, byte)]

    def row_texts(self) -> Iterator[bytes]:
        starts = self.rows["byte"].tolist()
        return (self.text[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False))

    def faults(self, width: int) -> dict[int, str]:
        """By row. A good one has `width` cells, and perhaps empty ones after them."""
        faults, widths = {}, self.rows["width"]
        for row in np.flatnonzero((widths < width) | (self.rows["filled"] > width)).tolist():
            open_quote = "a quote is opened and not closed (if quotes are just text here, pass quotes=False)"
            wrong_width = f"the header has {width} cells, and this row has {widths[row]}"
            faults[row] = open_quote if widths[row] < 0 else wrong_width
        if not is_utf8(self.text):
            undecodable = (row for row, text in enumerate(self.row_texts()) if not is_utf8(text))
            faults |= dict.fromkeys(undecodable, "it is not UTF-8, as the rest of the file is")
        return faults


def is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def blocks(text: bytes, stream: BinaryIO, dialect: Dialect) -> Iterator[Cells]:
    """The text and then the rest of the stream, in whole rows."""
    text = text or stream.read(BLOCK_BYTES)
    while text:
        more = stream.read(BLOCK_BYTES)
        cells = Cells(text, dialect, last=not more)
        text = text[len(cells.text) :] + more
        if cells.text:
            yield cells


def arrow_columns(
    text: bytes, dialect: Dialect, names: list[str], types: Mapping[str, pa.DataType]
) -> list[pa.Array]:
    """Splits and converts regular rows in one go. Raises ArrowInvalid for anything else."""
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter, quote_char=dialect.quotes and '"', newlines_in_values=True
        ),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=NULLS),
    )
    return list(table.combine_chunks().to_batches()[0].columns) if len(table) else []
