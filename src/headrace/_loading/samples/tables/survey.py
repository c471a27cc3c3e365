"""The one pass over a CSV file that counts its rows and learns how to read its columns."""

import codecs
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import DamageError
from headrace._loading.runtime.threads import interrupted
from headrace._loading.samples.compression import compression_of
from headrace._loading.samples.tables.asides import TOTALS, UNITS, ends_in_totals, line_of_joined_rows
from headrace._loading.samples.tables.cells import BLOCK_BYTES, Cells, blocks
from headrace._loading.samples.tables.columns import TEXT, Content
from headrace._loading.samples.tables.evidence import Evidence, bits_of
from headrace._loading.samples.tables.inference import Verdict, doubtful, verdict_on
from headrace._loading.samples.tables.layout import CsvOptions, find_layout
from headrace._loading.samples.tables.pieces import Dtypes
from headrace._loading.samples.tables.spelling import Reading
from headrace._loading.samples.tables.text import (
    UTF8,
    WINDOWS,
    check_western,
    encoding_of,
    opened,
    unknown_encoding,
)
from headrace._loading.samples.whole_files import WholeFile


class Block(NamedTuple):
    """About 1 MiB of whole rows."""

    byte: int
    size: int
    line: int
    rows: int
    regular: bool
    """Whether Arrow's parser finds the same cells, and no row is a bad one."""
    checksum: int


class Survey:
    def __init__(
        self,
        file: WholeFile,
        wanted: Collection[str] | None,
        chosen: Dtypes,
        options: CsvOptions,
        stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self.file, self.options = file, options
        start = file.read(0, 16)
        if start.startswith((b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
            raise ValueError(f"{file.name} is a workbook or an archive; save or unpack it as CSV or Parquet")
        self._compression = compression_of(start, file.name)
        self._encoding, self._encoding_known = UTF8, False
        if not self._read(wanted, chosen, stop):
            self._read(wanted, chosen, stop)
        self.can_seek = not self._compression and self._encoding == UTF8

    def texts(self, only: int | None = None) -> Iterator[tuple[Block, bytes]]:
        """Reads all blocks again, or `only` one of a file that `can_seek`."""
        if only is not None:
            block = self.blocks[only]
            yield _unchanged(block, self.file.read(block.byte, block.byte + block.size))
            return
        with opened(self.file, self._compression, self._encoding) as stream:
            stream.read(self.layout.byte)
            yield from (_unchanged(block, stream.read(block.size)) for block in self.blocks)

    def faults(self, cells: Cells, line: int) -> dict[int, str]:
        """Why rows are bad, by their place in the block that starts on that line."""
        faults = cells.faults(len(self.names))
        if header := self.layout.header_text:
            faults |= dict.fromkeys(cells.rows_spelled(header), "it repeats the header")
        for aside, cause in self._asides.items():
            faults |= dict.fromkeys(np.flatnonzero(cells.rows["line"] == aside - line).tolist(), cause)
        return faults

    def _good_rows(self) -> Iterator[tuple[Cells, NDArray[np.intp], int]]:
        """Reads the file again: each block, its rows that have no fault, and its first line."""
        for block, text in self.texts():
            cells = Cells(text, self.layout.dialect)
            yield (
                cells,
                np.delete(np.arange(len(cells.rows)), list(self.faults(cells, block.line))),
                block.line,
            )

    def _read(self, wanted: Collection[str] | None, chosen: Dtypes, stop: Callable[[], bool]) -> bool:
        """False if the file has turned out not to be UTF-8, and has to be read again."""
        with opened(self.file, self._compression, self._encoding) as stream:
            head = stream.read(BLOCK_BYTES)
            whole = len(head) < BLOCK_BYTES
            if self._finds_other_encoding(head if whole else head[: max(map(head.rfind, b"\r\n")) + 1]):
                return False
            if b"\0" in head[:16]:
                raise unknown_encoding(self.file.name)
            layout = self.layout = find_layout(self.file.name, head, whole, self.options)
            self.names, self.places = layout.names, {name: at for at, name in enumerate(layout.names)}
            self._asides = {layout.units_line: UNITS} if layout.units_line else {}
            self.blocks: list[Block] = []
            kinds = {
                n: chosen[n].kind if n in chosen else "?" for n in self.names if not wanted or n in wanted
            }
            watched = {name: kind in "iuf" for name, kind in kinds.items() if kind != TEXT.kind}
            evidence = Evidence([self.places[name] for name in watched], list(watched.values()))
            byte, line, waiting = layout.byte, layout.line, None
            for cells in blocks(head[byte:], stream, layout.dialect):
                if stop():
                    raise interrupted()
                if self._finds_other_encoding(cells.text):
                    return False
                block = Block(byte, len(cells.text), line, len(cells.rows), False, zlib.crc32(cells.text))
                self.blocks.append(block)
                if block.rows:
                    if waiting:
                        self._observe(*waiting, evidence)
                    waiting = cells, len(self.blocks) - 1
                byte, line = byte + len(cells.text), line + cells.lines
        if waiting:
            if ends_in_totals(waiting[0], len(self.names), self._good_rows):
                self._asides[self.blocks[waiting[1]].line + int(waiting[0].rows["line"][-1])] = TOTALS
            self._observe(*waiting, evidence)
        self.readings = dict.fromkeys(kinds, Reading())
        self.contents = dict.fromkeys(kinds, Content(TEXT, spelled=True))
        self._settle(watched, evidence)
        return True

    def _finds_other_encoding(self, lines: bytes) -> bool:
        """ASCII is the same in all encodings that are found, so the first line that is not decides."""
        named = self.options.encoding
        if self._encoding == WINDOWS and not named:
            check_western(self.file.name, lines)
        if self._encoding_known or (lines.isascii() and not named):
            return False
        first = next((line for line in lines.splitlines() if not line.isascii()), b"")
        self._encoding, self._encoding_known = encoding_of(self.file.name, first, named), True
        return self._encoding != UTF8

    def _observe(self, cells: Cells, number: int, evidence: Evidence) -> None:
        block, dialect = self.blocks[number], self.layout.dialect
        may_quote_nothing = self.options.quotes is None and dialect.delimiter == "\t"
        if may_quote_nothing and (joined := line_of_joined_rows(cells, len(self.names))) is not None:
            raise ValueError(
                f"{self.file.name}: line {block.line + joined} opens a quote, so it and the next lines may "
                "be one row or several; pass quotes=True for one, or quotes=False for several"
            )
        faults = self.faults(cells, block.line)
        regular = cells.regular and not faults and not cells.text.startswith(codecs.BOM_UTF8)
        self.blocks[number] = block._replace(regular=regular)
        evidence.add(cells, np.delete(np.arange(block.rows), list(faults)))

    def _settle(self, watched: dict[str, bool], evidence: Evidence) -> None:
        given = self.layout.dialect.delimiter, self.options.decimal, self.options.day_first
        pairs = zip(watched.items(), evidence.bits.tolist(), strict=True)
        verdicts = {name: verdict_on(bits, numbers, *given) for (name, numbers), bits in pairs}
        for name, verdict in verdicts.items():
            self.readings[name], self.contents[name] = verdict.reading, verdict.content
        for name in doubtful(verdicts):
            self.contents[name] = replace(
                self.contents[name], doubt=partial(self._doubt, name, verdicts[name])
            )

    def _doubt(self, name: str, verdict: Verdict) -> str:
        for cells, rows, line in self._good_rows():
            column = cells.columns([self.places[name]], rows)
            if len(found := np.flatnonzero(bits_of(column) & verdict.mark.example)):
                line += cells.rows["line"][rows[found[0]]]
                return f"line {line}: {column[found[0]].as_py()!r} in column {name!r} {verdict.mark.doubt}"
        return f"column {name!r} {verdict.mark.doubt}"


def _unchanged(block: Block, text: bytes) -> tuple[Block, bytes]:
    if zlib.crc32(text) != block.checksum:
        raise DamageError("the file has changed since the loader was made")
    return block, text
