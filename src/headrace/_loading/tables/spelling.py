"""The ways in which CSV cells spell booleans, numbers and dates."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading.tables.arrays import to_numpy
from headrace._loading.tables.columns import OBJECT, TEXT

NULLS = ["", "-", "?", "\\N", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None"]
NULLS += ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "NAN", "-nan"]

_NULLS, _NO_TEXT = pa.array(NULLS), pa.scalar(None, pa.string())
_MINUS = "\N{MINUS SIGN}"
_SIGN = f"[-+{_MINUS}]?"
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_DATE, _TIME = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"
_CLOCK = r"( \d\d?:\d\d(:\d\d)?)?"
_VALUE = re.compile(rf"{_SIGN}[.,]?\d[\d.,{_SPACES}]*([eE][-+]?\d+)?|{_DATE}({_TIME}{_ZONE}?)?")


@dataclass(frozen=True, eq=False)
class Spelling:
    pattern: str
    type: pa.DataType
    rewrites: tuple[tuple[str, str, str], ...] = ()
    """Towards what Arrow parses: characters that call for it, a pattern, and its replacement."""
    decimal: str | None = None
    day_first: bool | None = None

    def fits(self, cells: pa.Array) -> NDArray[np.bool_]:
        found = pc.match_substring_regex(cells, f"^({self.pattern})$").fill_null(True)
        return np.asarray(found.to_numpy(zero_copy_only=False))

    def parse(self, cells: pa.Array) -> pa.Array:
        """Of cells that fit."""
        held = bytes(cells.buffers()[2] or b"") if self.rewrites else b""
        for marks, pattern, replacement in self.rewrites:
            if any(mark.encode() in held for mark in marks):
                cells = pc.replace_substring_regex(cells, pattern, replacement)
        return cells.cast(self.type)

    def parsed(self, cells: pa.Array) -> pa.Array | None:
        """None unless all fit."""
        try:
            return self.parse(cells) if self.fits(cells[:8]).all() and self.fits(cells).all() else None
        except pa.ArrowInvalid:
            return None


def _numbers(decimal: str, grouping: str) -> tuple[Spelling, Spelling, Spelling]:
    """Leading zeros and long runs of digits are the marks of a code, which a float would change."""
    grouped = rf"[1-9]\d{{0,2}}([{grouping}{_SPACES}]\d{{3}}){{1,4}}"
    whole = rf"(0|[1-9]\d{{0,14}}|{grouped})"
    fraction = rf"((0|[1-9]\d*|{grouped})[{decimal}]\d*|[{decimal}]\d+)"
    real = rf"{_SIGN}(({whole}|{fraction})([eE][-+]?\d\d?|[eE][-+]\d{{3}})?|(?i:inf|infinity))"
    plain = ((grouping + _SPACES, f"[{grouping}{_SPACES}]", ""), *INTEGER.rewrites, (",", ",", "."))
    negatives = (("(-", r"^\(?(.*)[-)]$", r"-\1"),)
    return (
        Spelling(_SIGN + whole, pa.int64(), plain, decimal),
        Spelling(real, pa.float64(), plain, decimal),
        Spelling(rf"{real}|\({fraction}\)|{fraction}-", pa.float64(), negatives + plain, decimal),
    )


def _dates(pattern: str, order: str, day_first: bool | None) -> tuple[Spelling, Spelling]:
    iso = (("./-", r"^(\d+)\D(\d+)\D(\d+)", order), ("./-", r"\b(\d)\b", r"0\1"))
    return (
        Spelling(pattern, pa.date32(), iso, day_first=day_first),
        Spelling(pattern + _CLOCK, pa.timestamp("us"), iso, day_first=day_first),
    )


INTEGER = Spelling(rf"{_SIGN}(0|[1-9]\d{{0,18}})", pa.int64(), (("+", r"^\+", ""), (_MINUS, _MINUS, "-")))
SPELLINGS = (
    INTEGER,
    *_numbers(".", ","),
    *_numbers(",", "."),
    Spelling("(?i:true|false)", pa.bool_()),
    Spelling(_DATE, pa.date32()),
    *(Spelling(f"{_DATE}({_TIME})?", pa.timestamp(unit)) for unit in ("us", "ns")),
    *(Spelling(_DATE + _TIME + _ZONE, pa.timestamp(unit, "UTC")) for unit in ("us", "ns")),
    *_dates(r"\d{4}/\d\d?/\d\d?", r"\1-\2-\3", None),
    *_dates(r"\d\d?\.\d\d?\.\d{4}", r"\3-\2-\1", None),
    *_dates(r"\d\d?[/-]\d\d?[/-]\d{4}", r"\3-\2-\1", True),
    *_dates(r"\d\d?[/-]\d\d?[/-]\d{4}", r"\3-\1-\2", False),
)
"""The narrowest first."""


@dataclass(frozen=True)
class Habits:
    """What is known of how a file writes numbers and dates, for columns that do not show it themselves."""

    decimal: str | None
    day_first: bool | None = None
    delimiter: str = ","

    def doubts(self, cells: pa.Array) -> bool:
        """Whether any of these numbers has a mark that may be decimal or between thousands."""
        marks = "," if self.delimiter == "," else ".,"
        pattern = rf"^\D?[1-9]\d{{0,2}}[{marks}]\d{{3}}\D?$"
        return self.decimal is None and bool(pc.match_substring_regex(cells, pattern).true_count)

    def remedy(self, cause: str) -> str:
        """What to add to the cause of a bad row, if an option would have its cell read."""
        if self.decimal is None and re.search(r" has '\D?[\d.,]+[.,]\d+\D?', .*(float|int)", cause):
            return ' without decimal="." or decimal=","'
        if self.day_first is None and re.search(r" has '\d\d?[/-]\d\d?[/-]\d{4}.* datetime64", cause):
            return " without day_first=True or day_first=False"
        return ""


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a date, as a column's name seldom does."""
    return bool(_VALUE.fullmatch(cell))


def with_nulls(cells: pa.Array) -> pa.Array:
    missing = pc.is_in(cells, _NULLS)
    return pc.if_else(missing, _NO_TEXT, cells) if missing.true_count else cells


def read_cells(
    cells: pa.Array, dtype: np.dtype[Any], spelling: Spelling | None, habits: Habits
) -> NDArray[Any]:
    """Without a `spelling`, the dtype was asked for, and each cell has to be checked."""
    if dtype == TEXT or (dtype == OBJECT and spelling is None):
        return to_numpy(pc.if_else(pc.equal(cells, ""), _NO_TEXT, cells), TEXT)
    cells = with_nulls(cells)
    if cells.null_count == len(cells):
        return to_numpy(pa.nulls(len(cells)), dtype)
    if spelling is None and dtype.kind in "iuf":
        digits = pc.ascii_is_decimal(cells).fill_null(True).to_numpy(zero_copy_only=False)
        decimal = habits.decimal or "."
        spelling = _numbers(decimal, "," if decimal == "." else ".")[2 if dtype.kind == "f" else 0]
        if not (spelling.fits(cells) | digits).all() or habits.doubts(cells):
            raise ValueError("not a number")
        spelling = None if digits.all() else spelling
    elif spelling is None and dtype.kind == "M":
        orders = None, habits.day_first
        dates = (each for each in SPELLINGS if pa.types.is_temporal(each.type) and each.day_first in orders)
        spelling = next((each for each in dates if each.parsed(cells) is not None), None)
    return to_numpy(spelling.parse(cells) if spelling else cells, dtype)
