"""Reading the rows of a CSV or TSV file, after its survey.

Plain UTF-8 can be entered at any block, so each block is a shard. Any other file is one shard.
"""

import re
import zlib
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pyarrow as pa

from headrace._loading.errors import SampleError
from headrace._loading.samples.tables.cells import Cells, arrow_columns
from headrace._loading.samples.tables.columns import TEXT, check_names
from headrace._loading.samples.tables.layout import CsvOptions
from headrace._loading.samples.tables.pieces import Dtypes, Piece, converted_piece
from headrace._loading.samples.tables.spelling import read_cells, typed_cells
from headrace._loading.samples.tables.survey import Block, Survey
from headrace._loading.samples.whole_files import WholeFile

_DAY_OR_MONTH = re.compile(r" has '\d\d?[/-]\d\d?[/-]\d{4}.* datetime64")
_CELL_BYTES = 8
_COPIES_WHILE_OPEN = 2


class CsvTable:
    def __init__(self, survey: Survey) -> None:
        self._survey, self.file, self.names, self.contents = (
            survey,
            survey.file,
            survey.names,
            survey.contents,
        )
        rows = [block.rows for block in survey.blocks]
        self.sizes = rows if survey.can_seek else [sum(rows)]
        self.checksum = zlib.crc32(repr([block.checksum for block in survey.blocks]).encode())
        cells = len(self.names) * _CELL_BYTES
        decoded = [block.size + block.rows * cells for block in survey.blocks]
        self.decoded_bytes = sum(decoded)
        self.open_bytes = max(decoded, default=0) * (1 if survey.can_seek else _COPIES_WHILE_OPEN)

    def part(self, shard: int) -> str | None:
        return f"from line {self._survey.blocks[shard].line}" if self._survey.can_seek else None

    def read(
        self, shard: int, start: int, stop: int, dtypes: Dtypes, sparing: bool
    ) -> Generator[Piece, None, None]:
        first = 0
        for block, text in self._survey.texts(shard if self._survey.can_seek else None):
            if block.rows and first + block.rows > start:
                yield self._piece(block, text, max(start - first, 0), min(stop - first, block.rows), dtypes)
            if (first := first + block.rows) >= stop:
                return

    def _piece(self, block: Block, text: bytes, start: int, stop: int, dtypes: Dtypes) -> Piece:
        survey = self._survey
        arrays, faults, lines = _split(
            survey, block, text, list(dtypes), {n for n, d in dtypes.items() if d == TEXT}
        )
        causes = {row - start: cause for row, cause in faults.items() if start <= row < stop}
        rows = np.delete(np.arange(stop - start), list(causes))
        skipped = start - sum(row < start for row in faults)
        columns = {
            name: (
                array.slice(skipped, len(rows)),
                partial(read_cells, dtype=dtype, reading=survey.readings[name]),
            )
            for (name, dtype), array in zip(dtypes.items(), arrays, strict=True)
        }

        def error(row: int, cause: str) -> SampleError:
            if survey.options.day_first is None and _DAY_OR_MONTH.search(cause):
                cause += " without day_first=True or day_first=False"
            return SampleError(self.file.name, f"line {lines()[start + row]}", cause)

        return converted_piece(columns, dtypes, rows, causes, error)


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
    for name in names:
        if (doubt := survey.contents[name].doubt) and not may_stay_text(name):
            raise ValueError(f"{file.name}: {doubt()}")
    as_text = {name for name in names if survey.contents[name].dtype is None or survey.contents[name].doubt}
    batches = []
    for block, text in survey.texts():
        arrays, faults, lines = _split(survey, block, text, names, as_text)
        for row in sorted(faults):
            report(SampleError(file.name, f"line {lines()[row]}", faults[row]))
        spellings = (None if name in as_text else survey.readings[name].spelling for name in names)
        batches.append(pa.record_batch(list(map(typed_cells, arrays, spellings)), names))
    if not sum(map(len, batches)):
        raise ValueError(f"there are no rows in {file.name}")
    return pa.Table.from_batches(batches)


def _split(
    survey: Survey, block: Block, text: bytes, names: list[str], texts: set[str]
) -> tuple[list[pa.Array], dict[int, str], Callable[[], list[int]]]:
    """The columns of the block's good rows, the faults of the others, and a way to get each row's line.

    Arrow converts what it can at once, except for the columns among `texts`.
    """
    cells = cache(partial(Cells, text, survey.layout.dialect))
    lines = cache(lambda: [block.line + line for line in cells().rows["line"].tolist()])
    if block.regular and names:
        types = {name: pa.string() if name in texts else survey.readings[name].arrow_type for name in names}
        with suppress(pa.ArrowInvalid):  # Some rows end in a delimiter.
            arrays = arrow_columns(text, survey.layout.dialect, survey.names, types)
            if arrays and len(arrays[0]) == block.rows:  # Else some are blank.
                return arrays, {}, lines
    faults = survey.faults(cells(), block.line)
    good = np.delete(np.arange(block.rows), list(faults))
    return [cells().columns([survey.places[name]], good) for name in names], faults, lines
