"""A CSV or TSV file. One pass counts its rows and learns its columns' types.

Plain UTF-8 can then be entered at any block, so each block is a shard. Any other file is one shard.
"""

import codecs
import re
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from headrace._loading.errors import DamageError, SampleError
from headrace._loading.sources.compression import compression_of
from headrace._loading.sources.whole_files import WholeFile
from headrace._loading.tables.arrays import MISFITS
from headrace._loading.tables.cells import BLOCK_BYTES, Cells, blocks
from headrace._loading.tables.columns import Content
from headrace._loading.tables.inference import Evidence, shown_decimal
from headrace._loading.tables.layout import CsvOptions, find_layout
from headrace._loading.tables.pieces import Dtypes, Piece, converted_piece
from headrace._loading.tables.spelling import Habits, Spelling, is_value, read_cells
from headrace._loading.tables.text import UTF8, likely_encoding, marked_encoding, opened, unknown_encoding
from headrace._loading.threads import interrupted

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_UNITS = "it holds units, not values (if it is data, give header= the number of the line with the names)"


class _Block(NamedTuple):
    byte: int
    size: int
    line: int
    rows: int


class CsvTable:
    def __init__(
        self,
        file: WholeFile,
        head: bytes,
        wanted: Collection[str] | None,
        options: CsvOptions,
        stop: Callable[[], bool],
    ) -> None:
        self.file, self._wanted, self._options = file, wanted, options
        self._compression = compression_of(head, file.name)
        if self._compression:
            with opened(file, self._compression, UTF8) as stream:
                head = stream.read(len(head))
        known = marked_encoding(head) or (options.encoding and codecs.lookup(options.encoding).name)
        if not known and b"\0" in head[:16]:
            raise unknown_encoding(file.name)
        self._encoding, self._encoding_known = known or UTF8, bool(known)
        self._settle(self._survey(stop))
        self._in_blocks = not self._compression and self._encoding == UTF8
        self.sizes = [block.rows for block in self._blocks]
        self.sizes = self.sizes if self._in_blocks else [sum(self.sizes)]

    def part(self, shard: int) -> str | None:
        return f"from line {self._blocks[shard].line}" if self._in_blocks else None

    def read(self, shard: int, start: int, stop: int, dtypes: Dtypes) -> Generator[Piece, None, None]:
        first = 0
        for block, text in self._texts(shard if self._in_blocks else None):
            if first + block.rows > start:
                cells = Cells(text, self._layout.delimiter)
                if len(cells.rows) != block.rows:
                    raise DamageError("the file has changed since the loader was made")
                yield self._piece(
                    cells, block.line, max(start - first, 0), min(stop - first, block.rows), dtypes
                )
            if (first := first + block.rows) >= stop:
                return

    def _texts(self, only: int | None) -> Iterator[tuple[_Block, bytes]]:
        if only is not None:
            block = self._blocks[only]
            yield block, self.file.read(block.byte, block.byte + block.size)
            return
        with opened(self.file, self._compression, self._encoding) as stream:
            stream.read(self._layout.byte)
            yield from ((block, stream.read(block.size)) for block in self._blocks)

    def _piece(self, cells: Cells, line: int, start: int, stop: int, dtypes: Dtypes) -> Piece:
        causes = {
            row - start: cause for row, cause in self._faults(cells, line).items() if start <= row < stop
        }
        rows = np.delete(np.arange(stop - start), list(causes))
        columns = {
            name: (
                cells.column(self._places[name], rows + start),
                partial(read_cells, dtype=dtype, spelling=self._spellings[name], habits=self._habits),
            )
            for name, dtype in dtypes.items()
        }

        def error(row: int, cause: str) -> SampleError:
            cause += self._habits.remedy(cause)
            return SampleError(self.file.name, f"line {line + cells.rows['line'][start + row]}", cause)

        return converted_piece(columns, dtypes, rows, causes, error)

    def _faults(self, cells: Cells, line: int) -> dict[int, str]:
        faults = cells.faults(len(self.names))
        if header := self._layout.header_text:
            faults |= dict.fromkeys(cells.rows_spelled(header), "it repeats the header")
        for aside, cause in self._asides.items():
            faults |= dict.fromkeys(np.flatnonzero(cells.rows["line"] == aside - line).tolist(), cause)
        return faults

    def _survey(self, stop: Callable[[], bool]) -> dict[str, Evidence]:
        with opened(self.file, self._compression, self._encoding) as stream:
            head = stream.read(BLOCK_BYTES)
            if self._finds_other_encoding(head):
                return self._survey(stop)
            layout = self._layout = find_layout(self.file.name, head, len(head) < BLOCK_BYTES, self._options)
            self._name_columns(Cells(head[layout.byte :], layout.delimiter, len(head) < BLOCK_BYTES))
            self._asides = {layout.units_line: _UNITS} if layout.units_line else {}
            self._blocks: list[_Block] = []
            evidence = {
                name: Evidence() for name in self.names if self._wanted is None or name in self._wanted
            }
            byte, line, waiting = layout.byte, layout.line, None
            for cells in blocks(head[byte:], stream, layout.delimiter):
                if stop():
                    raise interrupted()
                if self._finds_other_encoding(cells.text):
                    return self._survey(stop)
                self._blocks.append(_Block(byte, len(cells.text), line, len(cells.rows)))
                if len(cells.rows):
                    if waiting:
                        self._observe(*waiting, evidence)
                    waiting = cells, line
                byte, line = byte + len(cells.text), line + cells.lines
        if waiting:
            self._set_totals_aside(*waiting)
            self._observe(*waiting, evidence)
        return evidence

    def _finds_other_encoding(self, text: bytes) -> bool:
        if self._encoding_known or text.isascii():
            return False
        if not (
            text := text.rstrip(bytes(range(0x80, 0x100))) if len(text) == BLOCK_BYTES else text
        ).isascii():
            self._encoding, self._encoding_known = likely_encoding(self.file.name, text), True
        return self._encoding != UTF8

    def _name_columns(self, first: Cells) -> None:
        """Unnamed columns at the end count only if they hold something: rows may end in a delimiter."""
        names = self._layout.names
        filled = first.rows["filled"][first.rows["filled"] <= len(names)].max(initial=0)
        width = max([int(filled), *(place + 1 for place, name in enumerate(names) if name)])
        self.names = [name or f"column_{place + 1}" for place, name in enumerate(names[:width])]
        self._places = {name: place for place, name in enumerate(self.names)}

    def _observe(self, cells: Cells, line: int, evidence: dict[str, Evidence]) -> None:
        rows = np.delete(np.arange(len(cells.rows)), list(self._faults(cells, line)))
        lines = cells.rows["line"][rows].astype(np.int64) + line
        for name, each in evidence.items():
            if each.spellings:
                each.add(cells.column(self._places[name], rows), lines)

    def _set_totals_aside(self, cells: Cells, line: int) -> None:
        """A last row that is called a total, and in some column is the sum of the others."""
        last = cells.row(len(cells.rows) - 1)[: len(self.names)]
        if (
            not _TOTAL.fullmatch(next(filter(None, last), ""))
            or sum(block.rows for block in self._blocks) < 3
        ):
            return
        for place in (place for place, cell in enumerate(last) if is_value(cell)):
            for decimal in ".,":
                with suppress(*MISFITS):
                    total = final = 0.0
                    for block, text in self._texts(None):
                        part = Cells(text, self._layout.delimiter)
                        rows = np.delete(np.arange(block.rows), list(self._faults(part, block.line)))
                        values = read_cells(part.column(place, rows), np.dtype(float), None, Habits(decimal))
                        total, final = total + np.nansum(values), values[-1] if len(values) else final
                    if final and np.isclose(total, 2 * final, rtol=1e-4):
                        self._asides[line + int(cells.rows["line"][-1])] = (
                            "it holds the totals of the rows above"
                        )
                        return

    def _settle(self, evidence: dict[str, Evidence]) -> None:
        """Where a column's numbers can be read in two ways, the file's other columns decide."""
        options = self._options
        shown = options.decimal or shown_decimal(evidence)
        self._habits = Habits(shown, options.day_first, self._layout.delimiter)
        self._spellings: dict[str, Spelling | None] = {}
        self.contents: dict[str, Content] = {}
        for name, each in evidence.items():
            decimal = shown if len(each.decimals()) > 1 else options.decimal
            settled = each.settle(name, self._layout.delimiter, decimal, options.day_first)
            self._spellings[name], self.contents[name] = settled
