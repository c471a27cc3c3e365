"""The ways in which CSV cells spell booleans, numbers and dates."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading.samples.tables.arrays import to_numpy
from headrace._loading.samples.tables.columns import TEXT

NULLS = ["", "-", "?", "\\N", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None"]
NULLS += ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "NAN", "-nan"]

_NULLS, _NO_TEXT, _EMPTY = pa.array(NULLS), pa.scalar(None, pa.string()), pa.scalar("")
_MINUS = "\N{MINUS SIGN}"
_SIGN = f"[-+{_MINUS}]?"
_SIGNS = (("+", r"^\+", ""), (_MINUS, _MINUS, "-"))
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_EXPONENT, _INFINITY = r"([eE][-+]?\d\d?|[eE][-+]\d{3})?", "(?i:inf|infinity)"
_DATE, _TIME = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"
_CLOCK = r"( \d\d?:\d\d(:\d\d)?)?"
_VALUE = re.compile(rf"{_SIGN}[.,]?\d[\d.,{_SPACES}]*([eE][-+]?\d+)?|{_DATE}({_TIME}{_ZONE}?)?")


@dataclass(frozen=True, eq=False)
class Spelling:
    pattern: str
    type: pa.DataType
    rewrites: tuple[tuple[str, str, str], ...] = ()
    """Towards what Arrow parses: the characters that call for it, a pattern, and its replacement."""
    decimal: str | None = None
    day_first: bool | None = None
    checks: bool = False
    """Whether the column has other cells too, which `parse` has to refuse."""

    @property
    def arrow_type(self) -> pa.DataType:
        """What Arrow's CSV reader is asked for. It converts by itself where it gives the same values."""
        return pa.string() if self.rewrites or self.checks or pa.types.is_boolean(self.type) else self.type

    def fits(self, cell: str) -> bool:
        return bool(re.fullmatch(self.pattern, cell, re.ASCII))

    def parse(self, cells: pa.Array) -> pa.Array:
        """Raises ValueError for a cell that fits the pattern and has no value, such as February 30."""
        if self.checks and pc.match_substring_regex(cells, f"^({self.pattern})$").false_count:
            raise ValueError("it is spelled in another way")
        held = bytes(cells.buffers()[2] or b"") if self.rewrites else b""
        for marks, pattern, replacement in self.rewrites:
            if any(mark.encode() in held for mark in marks):
                cells = pc.replace_substring_regex(cells, pattern, replacement)
        return cells.cast(self.type)


def _numbers(decimal: str, grouping: str) -> tuple[Spelling, Spelling, Spelling]:
    """Leading zeros and long runs of digits are the marks of a code, which a float would change."""
    grouped = rf"[1-9]\d{{0,2}}([{grouping}{_SPACES}]\d{{3}}){{1,4}}"
    whole = rf"(0|[1-9]\d{{0,14}}|{grouped})"
    fraction = rf"((0|[1-9]\d*|{grouped})[{decimal}]\d*|[{decimal}]\d+)"
    real = rf"{_SIGN}({whole}|{fraction}){_EXPONENT}|{_SIGN}{_INFINITY}|\({fraction}\)|{fraction}-"
    negatives = ("(-", r"^\(?(.*)[-)]$", r"-\1")
    rewrites = (negatives, (grouping + _SPACES, f"[{grouping}{_SPACES}]", ""), *_SIGNS, (",", ",", "."))
    return (
        Spelling(_SIGN + whole, pa.int64(), rewrites, decimal),
        Spelling(real, pa.float64(), rewrites, decimal),
        Spelling(rf"{real}|\d+", pa.string(), rewrites, decimal, checks=True),
    )


def _dates(pattern: str, order: str, day_first: bool | None) -> tuple[Spelling, Spelling]:
    iso = (("./-", r"^(\d+)\D(\d+)\D(\d+)", order), ("./-", r"\b(\d)\b", r"0\1"))
    return (
        Spelling(pattern, pa.date32(), iso, day_first=day_first),
        Spelling(pattern + _CLOCK, pa.timestamp("us"), iso, day_first=day_first),
    )


NUMBERS = {".": _numbers(".", ","), ",": _numbers(",", ".")}
"""By their decimal mark: whole ones, real ones, and all that a user's dtype of numbers may take."""
DATES = (
    Spelling(_DATE, pa.date32()),
    *(Spelling(f"{_DATE}({_TIME})?", pa.timestamp(unit)) for unit in ("us", "ns")),
    *(Spelling(_DATE + _TIME + _ZONE, pa.timestamp(unit, "UTC")) for unit in ("us", "ns")),
    *_dates(r"\d{4}/\d\d?/\d\d?", r"\1-\2-\3", None),
    *_dates(r"\d\d?\.\d\d?\.\d{4}", r"\3-\2-\1", None),
    *_dates(r"\d\d?[/-]\d\d?[/-]\d{4}", r"\3-\2-\1", True),
    *_dates(r"\d\d?[/-]\d\d?[/-]\d{4}", r"\3-\1-\2", False),
)
SPELLINGS = (
    Spelling(r"-?(0|[1-9]\d{0,18})", pa.int64()),
    Spelling(rf"{_SIGN}(0|[1-9]\d{{0,18}})", pa.int64(), _SIGNS),
    NUMBERS["."][0],
    Spelling(rf"-?(0|[1-9]\d{{0,14}}|(0|[1-9]\d*)\.\d+){_EXPONENT}", pa.float64(), decimal="."),
    NUMBERS["."][1],
    *NUMBERS[","][:2],
    Spelling("(?i:true|false)", pa.bool_()),
    *DATES,
)
"""The narrowest first."""


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a date, as a column's name seldom does."""
    return bool(_VALUE.fullmatch(cell))


def with_nulls(cells: pa.Array) -> pa.Array:
    missing = pc.is_in(cells, _NULLS)
    return pc.if_else(missing, _NO_TEXT, cells) if missing.true_count else cells


def typed_cells(cells: pa.Array, spelling: Spelling | None) -> pa.Array:
    """Values of the spelling's type, or text in which only an empty cell is null."""
    if spelling is None:
        return pc.if_else(pc.equal(cells, _EMPTY), _NO_TEXT, cells)
    return spelling.parse(with_nulls(cells)) if cells.type == _NO_TEXT.type else cells


def read_cells(cells: pa.Array, dtype: np.dtype[Any], spelling: Spelling | None) -> NDArray[Any]:
    """Raises ValueError if a cell does not fit the dtype."""
    if dtype == TEXT or (dtype.hasobject and not spelling):
        return to_numpy(typed_cells(cells, None), TEXT)
    values = typed_cells(cells, spelling) if spelling else with_nulls(cells)
    return to_numpy(pa.nulls(len(values)) if values.null_count == len(values) else values, dtype)
