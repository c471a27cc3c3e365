"""How each column of a CSV file is read: in the first spelling that fits all its cells, so none is lost.

A column's own cells, the delimiter and the options give it one reading. Where its cells would allow a
second, the other columns decide only whether that one reading is accepted or the file is refused.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace._loading.samples.tables.columns import EXACT_IN_FLOAT
from headrace._loading.samples.tables.spelling import DATES, NULLS, NUMBERS, SPELLINGS, Spelling, with_nulls

_DECIMAL = 'may have a decimal mark or a mark between thousands; pass decimal="." or decimal=","'
_LIST = 'may be a number or a list; pass decimal="," for numbers, or dtypes= with str for this column'
_ORDER = "may start with the day or with the month; pass day_first=True or day_first=False"

_LIKE_A_LIST = re.compile("|".join(rf"(0|[1-9]\d*)([{mark}](0|[1-9]\d*))*" for mark in " ,."))
_LIKE_A_CODE = re.compile(r"\d+( \d+)+|\d+(\.\d+){3}")
_EXACT_DIGITS = 15
_LONGEST = 2048  # No float needs that many digits.


class Mark(NamedTuple):
    """A column's decimal mark, or "" if only an option can settle it. With a doubt, it has two readings."""

    decimal: str
    doubt: str | None = None
    votes: bool = False
    """Whether the column speaks for that mark, by itself or together with the delimiter."""
    needs_proof: bool = False
    """Marks are dropped from numbers only on the vote of a column that has no doubt itself."""


class Column:
    """What a column's cells have shown. A cell's shape has its digits made alike, so a column has few."""

    def __init__(self, kind: str) -> None:
        """`kind` is NumPy's letter for the dtype that the user has chosen, if any."""
        self._kind, self._fitting = kind, list(SPELLINGS)
        self.shapes: set[str] = set()
        self.nulls = self.wide = False

    def see(self, cells: pa.Array, shapes: Iterable[str]) -> None:
        for shape in shapes:
            if not self._fitting and self._kind not in "iufM":
                return
            if shape in NULLS:
                self.nulls = True
            elif shape not in self.shapes:
                fitting = _spellings_of(shape[:_LONGEST])
                self._fitting = [each for each in self._fitting if each in fitting]
                self.shapes.update([shape] if fitting else [])
        # A shape does not tell whether a date exists, or how large a long integer is.
        if self._fitting and self.shapes:
            long = self._fitting[0].type == pa.int64() and max(map(len, self.shapes)) > _EXACT_DIGITS
            if long or self._fitting[0] in DATES:
                cells = with_nulls(cells)
                self._fitting = [each for each in self._fitting if self._parses(cells, each)]

    def _parses(self, cells: pa.Array, spelling: Spelling) -> bool:
        try:
            values = spelling.parse(cells)
        except ValueError:
            return False
        if values.type == pa.int64():
            self.wide |= any(
                abs(bound or 0) > EXACT_IN_FLOAT for bound in pc.min_max(values).as_py().values()
            )
        return True

    def reading(
        self, delimiter: str, decimal: str | None, day_first: bool | None
    ) -> tuple[Spelling | None, Mark]:
        """With a chosen dtype, a column that has words too is read all the same, and they are bad rows."""
        mark = Mark(decimal) if decimal else _decimal_mark(frozenset(self.shapes), delimiter)
        fitting = [each for each in self._fitting if each.decimal in (None, mark.decimal)]
        if not fitting and self._kind in "iuf":
            fitting = [NUMBERS[mark.decimal or "."][-1]]
        if not fitting and self._kind == "M":
            dates = [found for found in map(_spellings_of, self.shapes) if found & set(DATES)]
            fitting = [
                replace(each, checks=True) for each in DATES if dates and all(each in d for d in dates)
            ]
            mark = Mark(".")
        if day_first is not None:
            fitting = [each for each in fitting if each.day_first in (None, day_first)]
        if self.shapes and {True, False} <= {each.day_first for each in fitting}:
            return fitting[0], Mark("", _ORDER)
        return (fitting[0], mark) if fitting else (None, Mark("."))


@lru_cache(4096)
def _spellings_of(shape: str) -> set[Spelling]:
    return {each for each in SPELLINGS if len(shape) < _LONGEST and each.fits(shape)}


@lru_cache(1024)
def _decimal_mark(shapes: frozenset[str], delimiter: str) -> Mark:
    point, comma = ({shape for shape in shapes if NUMBERS[mark][1] in _spellings_of(shape)} for mark in ".,")
    held = {mark for mark in ".," if any(mark in shape for shape in point | comma)}
    like_lists = all(map(_LIKE_A_LIST.fullmatch, point | comma))
    usual = "," if delimiter == ";" else "."  # Spreadsheets put semicolons between decimal commas.
    if point - comma:  # 0.5, and perhaps 0,5 too
        return Mark("", _DECIMAL) if comma - point else Mark(".", votes=True)
    if comma - point and not like_lists:  # 7,05 or -1,5 or 1.234,5
        return Mark(",", votes=True)
    if like_lists and "," not in held and any(map(_LIKE_A_CODE.fullmatch, comma)):  # 12 345, or an IP address
        return Mark(",", _LIST, needs_proof=True)
    if comma - point:  # 3,10
        return Mark(",", _LIST, votes=usual == ",")
    if held:  # 1.250 or 1,250
        return Mark(usual, _DECIMAL, votes=delimiter == "," and held == {"."}, needs_proof=held != {usual})
    return Mark(".")


def doubtful(marks: dict[str, Mark]) -> set[str]:
    """The columns whose reading the others do not confirm."""
    votes = {mark.decimal for mark in marks.values() if mark.votes}
    proven = any(mark.votes and not mark.doubt for mark in marks.values())
    return {
        n for n, m in marks.items() if m.doubt and (votes != {m.decimal} or (m.needs_proof and not proven))
    }


def shapes_of(columns: list[pa.Array]) -> list[Iterable[str]]:
    """Each column's shapes. One call makes them all, since a file may have thousands of columns."""
    cells = pa.concat_arrays(columns)
    _, offsets, content = cells.buffers()
    text = np.frombuffer(content or b"", np.uint8)
    # A digit after a digit becomes 9, and so does any other but 0: a leading zero marks a code.
    is_digit = text - np.uint8(ord("0")) < 10
    follows_digit = np.append(False, is_digit)
    follows_digit[np.frombuffer(offsets, np.int32, len(cells))] = False
    becomes_nine = is_digit & (follows_digit[:-1] | (text != ord("0")))
    shapes = pa.py_buffer(text + becomes_nine * (np.uint8(ord("9")) - text))
    coded = pa.StringArray.from_buffers(len(cells), offsets, shapes).dictionary_encode()
    known, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy().reshape(len(columns), -1)
    return [(known[code] for code in set(column.tolist())) for column in codes]
