"""The one pass over a CSV file that counts its rows and learns how to read its columns."""

import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace._loading.errors import DamageError
from headrace._loading.runtime.threads import interrupted
from headrace._loading.samples.tables.columns import TEXT, Content, dtype_of
from headrace._loading.samples.tables.inference import Column, Mark, doubtful, shapes_of
from headrace._loading.samples.tables.layout import CsvOptions, find_layout
from headrace._loading.samples.tables.pieces import Dtypes
from headrace._loading.samples.tables.rows import Rows, rows_of, split
from headrace._loading.samples.tables.spelling import NUMBERS, is_value, read_cells
from headrace._loading.samples.tables.text import Text
from headrace._loading.samples.whole_files import WholeFile

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_COLUMNS_TO_ADD = 8
_LONGEST_ROW = 64 << 20


class Block(NamedTuple):
    """The rows that end within one chunk of the file. Saved states count on these bounds."""

    byte: int
    size: int
    line: int
    rows: int
    plain: bool
    """Whether Arrow can have it as it is."""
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
        self.file, self._options, self._stop = file, options, stop
        self.text = Text(file, options.encoding)
        chunks = self.text.chunks()
        head, second = next(chunks, b""), next(chunks, b"")
        self.layout = find_layout(file.name, head, not second, options)
        self.names = self.layout.names
        self.places = {name: at for at, name in enumerate(self.names) if not wanted or name in wanted}
        kinds = {name: chosen[name].kind if name in chosen else "?" for name in self.places}
        columns = self._scan(chain([head, second], chunks), kinds)
        if self._holds_totals(self._last_line):
            self.layout.asides[self._last_line] = "it holds the totals of the rows above"
            columns = self._scan(self.text.chunks(), kinds)
        given = self.layout.dialect.delimiter, options.decimal, options.day_first
        readings = {name: column.reading(*given) for name, column in columns.items()}
        doubts = doubtful({name: mark for name, (_, mark) in readings.items()})
        self.spellings = dict.fromkeys(kinds) | {name: spelling for name, (spelling, _) in readings.items()}
        self.contents = dict.fromkeys(kinds, Content(TEXT, spelled=True))
        for name, (spelling, mark) in readings.items():
            if spelling:
                dtype = dtype_of(spelling.type) if columns[name].shapes else None
                doubt = partial(self._doubt, name, mark) if name in doubts else None
                self.contents[name] = Content(dtype, columns[name].nulls, columns[name].wide, True, doubt)

    def texts(self, only: int | None = None) -> Iterator[tuple[Block, bytes]]:
        """Reads all blocks again, or `only` one of a file whose text `is_stored`."""
        blocks = self.blocks if only is None else [self.blocks[only]]
        chunks, held, byte = self.text.chunks(), b"", 0
        for block in blocks:
            end = block.byte + block.size
            if only is not None:
                held, byte = self.file.read(block.byte, end), block.byte
            while only is None and byte + len(held) < end and (chunk := next(chunks, None)) is not None:
                held += chunk
            text, held, byte = held[block.byte - byte : end - byte], held[end - byte :], end
            if zlib.crc32(text) != block.checksum:
                raise DamageError("the file has changed since the loader was made")
            yield block, text

    def rows(self, text: bytes, line: int, last: bool = True) -> Rows:
        return Rows(text, self.layout.dialect, line, self.layout.asides, last)

    def _strings(self, good: bytes, places: list[int]) -> list[pa.Array]:
        return split(good, self.layout.dialect, dict.fromkeys(places, pa.string()))

    def _scan(self, chunks: Iterator[bytes], kinds: dict[str, str]) -> dict[str, Column]:
        columns = {name: Column(kind) for name, kind in kinds.items() if kind != TEXT.kind}
        # Each look costs something for each column, so the blocks of a wide file are looked at together.
        blocks, together = self._cut(chunks), min(1 + len(columns) // 300, 16)
        while texts := list(islice(blocks, together)):
            if columns and any(texts):
                cells = self._strings(b"".join(texts), [self.places[name] for name in columns])
                for column, array, shapes in zip(columns.values(), cells, shapes_of(cells), strict=True):
                    column.see(array, shapes)
        return columns

    def _cut(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Fills in `blocks`, and gives the good rows of each."""
        self.blocks: list[Block] = []
        byte, line, text, self._last_line = self.layout.byte, self.layout.line, b"", b""
        for chunk, following in pairwise(chain([next(chunks, b"")[byte:]], filter(None, chunks), [b""])):
            if self._stop():
                raise interrupted()
            if len(text := text + chunk) > _LONGEST_ROW:
                raise ValueError(f"{self.file.name}: the row on line {line} is longer than 64 MiB")
            rows = self.rows(text, line, last=not following)
            self._check_quotes(rows)
            if size := len(rows.text):
                plain, checksum = rows.good == rows.text, zlib.crc32(rows.text)
                self.blocks.append(Block(byte, size, line, len(rows.lines), plain, checksum))
            if rows.lines:
                self._last_line = rows.text.splitlines()[rows.lines[-1] - line]
            byte, line, text = byte + size, rows.next_line, text[size:]
            yield rows.good

    def _check_quotes(self, rows: Rows) -> None:
        """TSV often quotes nothing, so a quote must not join lines that each have the tabs of a whole row."""
        if self._options.quotes is None and self.layout.dialect.delimiter == "\t" and len(self.names) > 1:
            for line, row in rows.multiline.items():
                if {each.count(b"\t") for each in row.splitlines() if each.strip()} == {len(self.names) - 1}:
                    raise ValueError(
                        f"{self.file.name}: line {line} opens a quote, so it and the next lines may be one "
                        "row or several; pass quotes=True for one, or quotes=False for several"
                    )

    def _holds_totals(self, last: bytes) -> bool:
        """Whether the line is called a total, and in some column is the sum of two or more others."""
        cells = [cell for row in rows_of(last, self.layout.dialect, 1, True) for cell in row.cells]
        if not _TOTAL.fullmatch(next(filter(None, cells), "")) or sum(b.rows for b in self.blocks) < 3:
            return False
        places = [place for place, cell in enumerate(cells[: len(self.names)]) if is_value(cell)]
        for place, mark in product(places[:_COLUMNS_TO_ADD], ".,"):
            read = partial(read_cells, dtype=np.dtype(float), spelling=NUMBERS[mark][-1])
            with suppress(ValueError, OverflowError):
                parts = (self._strings(self.rows(text, b.line).good, [place])[0] for b, text in self.texts())
                total = read(pa.array([cells[place]]))[0]
                if total and np.isclose(sum(np.nansum(read(part)) for part in parts), 2 * total, rtol=1e-4):
                    return True
        return False

    def _doubt(self, name: str, mark: Mark) -> str:
        """With the first cell that has a mark between digits."""
        for block, text in self.texts():
            rows = self.rows(text, block.line)
            [cells] = self._strings(rows.good, [self.places[name]])
            if (at := pc.index(pc.match_substring_regex(cells, r"\d\D\d"), True).as_py()) >= 0:
                line = np.delete(rows.lines, list(rows.faults))[at]
                return f"line {line}: {cells[at].as_py()!r} in column {name!r} {mark.doubt}"
        return f"column {name!r} {mark.doubt}"
