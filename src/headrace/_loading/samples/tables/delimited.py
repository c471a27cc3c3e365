"""Reading the rows of a CSV or TSV file, after its survey.

Plain UTF-8 can be entered at any block, so each block is a shard. Any other file is one shard.
"""

import zlib
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from functools import cache, partial

import numpy as np
import pyarrow as pa

from headrace._loading.errors import SampleError
from headrace._loading.samples.tables.columns import TEXT, check_names
from headrace._loading.samples.tables.layout import CsvOptions
from headrace._loading.samples.tables.pieces import Dtypes, Piece, converted_piece
from headrace._loading.samples.tables.rows import split
from headrace._loading.samples.tables.spelling import Spelling, read_cells, typed_cells
from headrace._loading.samples.tables.survey import Block, Survey
from headrace._loading.samples.whole_files import WholeFile

_CELL_BYTES = 8
_COPIES_WHILE_OPEN = 2


class CsvTable:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._in_blocks = survey, survey.text.is_stored
        self.file, self.names, self.contents = survey.file, survey.names, survey.contents
        rows = [block.rows for block in survey.blocks]
        self.sizes = rows if self._in_blocks else [sum(rows)]
        self.checksum = zlib.crc32(repr([block.checksum for block in survey.blocks]).encode())
        decoded = [block.size + block.rows * len(self.names) * _CELL_BYTES for block in survey.blocks]
        self.decoded_bytes = sum(decoded)
        self.open_bytes = max(decoded, default=0) * (1 if self._in_blocks else _COPIES_WHILE_OPEN)

    def part(self, shard: int) -> str | None:
        return f"from line {self._survey.blocks[shard].line}" if self._in_blocks else None

    def read(
        self, shard: int, start: int, stop: int, dtypes: Dtypes, sparing: bool
    ) -> Generator[Piece, None, None]:
        first = 0
        for block, text in self._survey.texts(shard if self._in_blocks else None):
            if block.rows and first + block.rows > start:
                yield self._piece(block, text, max(start - first, 0), min(stop - first, block.rows), dtypes)
            if (first := first + block.rows) >= stop:
                return

    def _piece(self, block: Block, text: bytes, start: int, stop: int, dtypes: Dtypes) -> Piece:
        rows = cache(partial(self._survey.rows, text, block.line))  # A plain block needs them for errors.
        good, faults = (text, {}) if block.plain else (rows().good, rows().faults)
        spellings = {n: None if dtype == TEXT else self._survey.spellings[n] for n, dtype in dtypes.items()}
        causes = {row - start: cause for row, cause in faults.items() if start <= row < stop}
        kept = np.delete(np.arange(stop - start), list(causes))
        first = start - sum(row < start for row in faults)
        columns = {
            name: (
                array.slice(first, len(kept)),
                partial(read_cells, dtype=dtypes[name], spelling=spellings[name]),
            )
            for name, array in zip(dtypes, _columns(self._survey, good, spellings), strict=True)
        }

        def error(row: int, cause: str) -> SampleError:
            return SampleError(self.file.name, f"line {rows().lines[start + row]}", cause)

        return converted_piece(columns, dtypes, kept, causes, error)


def read_csv(
    file: WholeFile,
    report: Callable[[SampleError], None],
    columns: Sequence[str] | None = None,
    texts: Iterable[str] = (),
    options: CsvOptions | None = None,
    may_stay_text: Callable[[str], bool] = lambda _: False,
) -> pa.Table:
    """The whole file, with Arrow's types and nulls. The columns among `texts` stay as they are written.

    So does a column that could be read in two ways, if it `may_stay_text`. Otherwise that is an error.

    `report` hears of bad rows, which are left out, and may raise. A file that cannot be read raises
    DamageError or OSError.
    """
    survey = Survey(file, columns, dict.fromkeys(texts, TEXT), options or CsvOptions())
    names = list(columns or survey.names)
    check_names(file.name, survey.names, names, named=columns is not None)
    spellings = {}
    for name in names:
        content = survey.contents[name]
        if content.doubt and not may_stay_text(name):
            raise ValueError(f"{file.name}: {content.doubt()}")
        spellings[name] = None if content.dtype is None or content.doubt else survey.spellings[name]
    batches = []
    for block, text in survey.texts():
        rows = survey.rows(text, block.line)
        for row, cause in rows.faults.items():
            report(SampleError(file.name, f"line {rows.lines[row]}", cause))
        arrays = map(typed_cells, _columns(survey, rows.good, spellings), spellings.values())
        batches.append(pa.record_batch(list(arrays), list(spellings)))
    if not sum(map(len, batches)):
        raise ValueError(f"there are no rows in {file.name}")
    return pa.Table.from_batches(batches)


def _columns(survey: Survey, good: bytes, spellings: Mapping[str, Spelling | None]) -> list[pa.Array]:
    types = {
        survey.places[name]: each.arrow_type if each else pa.string() for name, each in spellings.items()
    }
    return split(good, survey.layout.dialect, types)
