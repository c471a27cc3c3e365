"""How each column of a CSV file is read: in the first spelling that fits all its cells, so that none is lost.

A column's own cells, the delimiter and the options give it one reading. Where its cells would allow a
second, the other columns decide only whether that one reading is accepted or the file is refused.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

import pyarrow as pa

from headrace._loading.samples.tables import evidence as shown
from headrace._loading.samples.tables.columns import TEXT, Content, dtype_of
from headrace._loading.samples.tables.spelling import INTEGER, SPELLINGS, Reading

_DECIMAL = 'may have a decimal mark or a mark between thousands; pass decimal="." or decimal=","'
_LIST = 'may be a number or a list; pass decimal="," for numbers, or dtypes= with str for this column'
_ORDER = "may start with the day or with the month; pass day_first=True or day_first=False"


class _Mark(NamedTuple):
    """A column's decimal mark. With a doubt, the column has a second reading."""

    decimal: str
    votes: bool = False
    """Whether the column speaks for that mark, by itself or together with the delimiter."""
    doubt: str | None = None
    example: int = shown.VALUE
    """Cells with one of these bits can be the example that the doubt follows."""
    settled_by: Literal["votes", "proof", "option"] = "votes"
    """A mark is dropped from a number only on the proof of a column that has no doubt itself."""


class Verdict(NamedTuple):
    reading: Reading
    content: Content
    mark: _Mark


def doubtful(verdicts: Mapping[str, Verdict]) -> list[str]:
    """The columns whose reading the others do not confirm."""
    marks = {name: verdict.mark for name, verdict in verdicts.items()}
    votes = {mark.decimal for mark in marks.values() if mark.votes}
    proven = any(mark.votes and not mark.doubt for mark in marks.values())
    enough = {"votes": True, "proof": proven, "option": False}
    return [
        name
        for name, mark in marks.items()
        if mark.doubt and not (votes == {mark.decimal} and enough[mark.settled_by])
    ]


@lru_cache(1024)
def verdict_on(
    bits: int, must_be_numbers: bool, delimiter: str, decimal: str | None, day_first: bool | None
) -> Verdict:
    """From a column's `Evidence`."""
    mark = _Mark(decimal) if decimal else _decimal_mark(bits, delimiter)
    fitting = [
        each
        for each in SPELLINGS
        if not bits & shown.MISFIT[each]
        and each.decimal in (None, mark.decimal)
        and (day_first is None or each.day_first in (None, day_first))
    ]
    spelling = next(iter(fitting), None)
    dtype = TEXT if spelling is None else dtype_of(spelling.type) if bits & shown.VALUE else None
    content = Content(dtype, bool(bits & shown.NULL), bool(bits & shown.WIDE), spelled=True)
    numbers = spelling is INTEGER or (spelling is not None and spelling.decimal is not None)
    plain = numbers and mark.decimal == "." and not bits & shown.NOT_PLAIN
    plain |= spelling is not None and pa.types.is_temporal(spelling.type) and not spelling.rewrites
    reading = Reading(spelling, mark.decimal, day_first, plain)
    if dtype is not None and len({each.day_first for each in fitting} - {None}) > 1:
        return Verdict(reading, content, _Mark(".", doubt=_ORDER, settled_by="option"))
    return Verdict(reading, content, mark if numbers or must_be_numbers else _Mark("."))


def _decimal_mark(bits: int, delimiter: str) -> _Mark:
    # Spreadsheets put semicolons between cells where the decimal mark is a comma.
    usual = "," if delimiter == ";" else "."
    if bits & shown.ONLY_POINT and bits & shown.ONLY_COMMA:
        return _Mark(".", False, _DECIMAL, shown.ONLY_COMMA, "option")
    if bits & shown.ONLY_POINT:
        return _Mark(".", True)
    if bits & shown.ONLY_COMMA and bits & shown.NO_LIST:  # 7,05 or -1,5 or 1.234,5
        return _Mark(",", True)
    if bits & shown.CODE and not bits & (shown.NO_LIST | shown.COMMA):  # 12 345 or 192.168.100.200
        return _Mark(",", False, _LIST, shown.CODE, "proof")
    if bits & shown.ONLY_COMMA:  # 3,10
        return _Mark(",", usual == ",", _LIST, shown.ONLY_COMMA)
    if held := bits & (shown.POINT | shown.COMMA):  # 1.250 or 1,250
        grouped = held != (shown.COMMA if usual == "," else shown.POINT)
        return _Mark(usual, delimiter == "," and not grouped, _DECIMAL, held, "proof" if grouped else "votes")
    return _Mark(".")
