"""What the cells of a CSV file show about each column, gathered for all columns at once.

A cell's shape is the cell with its digits made alike. A block has few shapes, so each is matched only once.
"""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading.samples.tables.cells import Cells
from headrace._loading.samples.tables.columns import EXACT_IN_FLOAT
from headrace._loading.samples.tables.spelling import (
    DATES,
    INTEGER,
    NULLS,
    NUMBERS,
    SPELLINGS,
    own_bytes,
    with_nulls,
)

# Each of these bits is set for a column as soon as one of its cells sets it.
MISFIT = {spelling: 1 << bit for bit, spelling in enumerate(SPELLINGS)}
WORDS = sum(MISFIT.values())
NULL, VALUE, LONG, WIDE, NOT_PLAIN, POINT, COMMA, ONLY_POINT, ONLY_COMMA, CODE, NO_LIST = (
    1 << bit for bit in range(len(SPELLINGS), len(SPELLINGS) + 11)
)
"""LONG integers may be too WIDE for a float. The last six are about cells that can be numbers: which marks
they hold, which decimal mark ONLY they fit, and whether they are like `12 345` or an IP address (CODE)."""

_PART = r"(0|[1-9]\d*)"
_LIST = re.compile("|".join(rf"{_PART}([{mark}]{_PART})*" for mark in " ,."))
_CODE = re.compile(r"\d+( \d+)+|\d+(\.\d+){3}")
_PLAIN = re.compile(r"-?[\d.]+([eE][-+]?\d+)?")
_PATTERNS = {spelling: re.compile(spelling.pattern, re.ASCII) for spelling in SPELLINGS}
_ANY = re.compile("|".join(f"({spelling.pattern})" for spelling in SPELLINGS), re.ASCII)
_EXACT_DIGITS = 15
_LONGEST = 2048  # No float needs that many digits.
_FIRST_ROWS = 4  # They show most columns of words, whose other cells need no look.


class Evidence:
    """The bits of the columns at `places`. Those that `must_be_numbers` are watched even after words."""

    def __init__(self, places: list[int], must_be_numbers: list[bool]) -> None:
        self._places, self._must_be_numbers = np.array(places, np.intp), np.array(must_be_numbers, bool)
        self.bits = np.zeros(len(places), np.int64)

    def add(self, cells: Cells, rows: NDArray[np.intp]) -> None:
        for part in (rows[:_FIRST_ROWS], rows[_FIRST_ROWS:]):
            watched = np.flatnonzero((self.bits & WORDS != WORDS) | self._must_be_numbers)
            if len(part) and len(watched):
                shown = bits_of(cells.columns(self._places[watched], part)).reshape(len(watched), -1)
                self.bits[watched] |= np.bitwise_or.reduce(shown, axis=1)
        if len(rows):
            self._check_values(lambda columns: with_nulls(cells.columns(self._places[columns], rows)))

    def _check_values(self, cells_of: Callable[[NDArray[np.intp]], pa.Array]) -> None:
        """A shape does not tell whether a date exists, or how large a long integer is."""
        for column in np.flatnonzero(self.bits & (LONG | MISFIT[INTEGER]) == LONG).tolist():
            try:
                bounds = pc.min_max(INTEGER.parse(cells_of(np.array([column])))).as_py().values()
                self.bits[column] |= WIDE if any(abs(each or 0) > EXACT_IN_FLOAT for each in bounds) else 0
            except pa.ArrowInvalid:
                self.bits[column] |= MISFIT[INTEGER]
        for spelling in DATES:
            columns = np.flatnonzero(self.bits & (VALUE | MISFIT[spelling]) == VALUE)
            if len(columns) and not spelling.parses(cells_of(columns)):
                for alone in columns.reshape(-1, 1):
                    if len(columns) == 1 or not spelling.parses(cells_of(alone)):
                        self.bits[alone] |= MISFIT[spelling]


def bits_of(cells: pa.Array) -> NDArray[np.int64]:
    """What each cell's shape shows."""
    ends, content = own_bytes(cells)
    # A digit after a digit becomes 9, and so does any other but 0: a leading zero marks a code.
    is_digit = content - np.uint8(ord("0")) < 10
    follows_digit = np.zeros(len(content) + 1, bool)
    follows_digit[1:] = is_digit
    follows_digit[ends] = False
    becomes_nine = is_digit & (follows_digit[:-1] | (content != ord("0")))
    shapes = content + becomes_nine * (np.uint8(ord("9")) - content)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(shapes)]
    coded = pa.Array.from_buffers(pa.string(), len(cells), buffers).dictionary_encode()
    known = np.array([_bits(shape[:_LONGEST]) for shape in coded.dictionary.to_pylist()], np.int64)
    return np.asarray(known[coded.indices.to_numpy()])


@lru_cache(4096)
def _bits(shape: str) -> int:
    if shape in NULLS:
        return NULL
    if len(shape) == _LONGEST or not _ANY.fullmatch(shape):
        return VALUE | WORDS
    bits = VALUE | sum(MISFIT[each] for each, pattern in _PATTERNS.items() if not pattern.fullmatch(shape))
    point, comma = (not bits & MISFIT[NUMBERS[mark][-1]] for mark in ".,")
    signs = {LONG: len(shape) > _EXACT_DIGITS, NOT_PLAIN: not _PLAIN.fullmatch(shape)}
    if point or comma:
        signs |= {POINT: "." in shape, COMMA: "," in shape, ONLY_POINT: not comma, ONLY_COMMA: not point}
        signs |= {CODE: bool(_CODE.fullmatch(shape)), NO_LIST: not _LIST.fullmatch(shape)}
    return bits | sum(bit for bit, shown in signs.items() if shown)
