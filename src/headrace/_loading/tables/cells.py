"""A stretch of delimited UTF-8, split into rows and cells."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace._loading import _native

BLOCK_BYTES = 1 << 20

# Where a row starts, as a byte, a line and a cell. Then its cells, and how many of them there are up to the
# last that is not empty. Both are -1 if it leaves a quote open.
_ROW = np.dtype([(name, np.int32) for name in ("byte", "line", "first", "width", "filled")])


class Cells:
    def __init__(self, text: bytes, delimiter: str, last: bool = True) -> None:
        content, offsets, rows, used, self.lines = _native.split_cells(text, delimiter, last)
        self.text = text[:used]
        self.rows: NDArray[Any] = np.frombuffer(rows, _ROW)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
        self._cells = pa.Array.from_buffers(pa.binary(), len(offsets) // 4 - 1, buffers)

    def row(self, row: int) -> list[str]:
        _, _, first, width, _ = self.rows[row].tolist()
        return [
            cell.decode(errors="replace") for cell in self._cells[first : first + max(width, 0)].to_pylist()
        ]

    def column(self, column: int, rows: NDArray[np.intp]) -> pa.Array:
        """Of rows without a fault."""
        return self._cells.take(self.rows["first"][rows] + column).view(pa.string())

    def rows_spelled(self, line: bytes) -> list[int]:
        """Those that are just this line, perhaps after a byte-order mark."""
        if line not in self.text:
            return []
        whole = re.compile(b"(%b)?%b(?![^\\r\\n])" % (codecs.BOM_UTF8, re.escape(line)))
        return [row for row, byte in enumerate(self.rows["byte"].tolist()) if whole.match(self.text, byte)]

    def faults(self, width: int) -> dict[int, str]:
        """By row. A good one has `width` cells, and perhaps empty ones after them."""
        faults, widths = {}, self.rows["width"]
        for row in np.flatnonzero((widths < width) | (self.rows["filled"] > width)).tolist():
            wrong_width = f"the header has {width} cells, and this row has {widths[row]}"
            faults[row] = "a quote is opened and not closed" if widths[row] < 0 else wrong_width
        if not is_utf8(self.text):
            starts = [*self.rows["byte"].tolist(), len(self.text)]
            for row in range(len(self.rows)):
                if not is_utf8(self.text[starts[row] : starts[row + 1]]):
                    faults[row] = "it is not UTF-8, as the rest of the file is"
        return faults


def is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def blocks(text: bytes, stream: BinaryIO, delimiter: str) -> Iterator[Cells]:
    """The text and then the rest of the stream, in whole rows."""
    text = text or stream.read(BLOCK_BYTES)
    while text:
        more = stream.read(BLOCK_BYTES)
        cells = Cells(text, delimiter, last=not more)
        text = text[len(cells.text) :] + more
        if cells.text:
            yield cells
