"""The ways in which CSV cells spell booleans, numbers and dates."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading.samples.tables.arrays import to_numpy
from headrace._loading.samples.tables.columns import OBJECT, TEXT

NULLS = ["", "-", "?", "\\N", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None"]
NULLS += ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "NAN", "-nan"]

_NULLS, _NO_TEXT, _EMPTY = pa.array(NULLS), pa.scalar(None, pa.string()), pa.scalar("")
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
        """Parses cells that fit this spelling."""
        held = bytes(own_bytes(cells)[1]) if self.rewrites else b""
        for marks, pattern, replacement in self.rewrites:
            if any(mark.encode() in held for mark in marks):
                cells = pc.replace_substring_regex(cells, pattern, replacement)
        return cells.cast(self.type)

    def parses(self, cells: pa.Array) -> bool:
        """Whether cells that fit also have values, which February 30 does not."""
        try:
            self.parse(cells)
        except pa.ArrowInvalid:
            return False
        return True


@dataclass(frozen=True)
class Reading:
    """How a column is read. Without a spelling it is text, or each cell is checked against a given dtype."""

    spelling: Spelling | None = None
    decimal: str = "."
    day_first: bool | None = None
    plain: bool = False
    """Whether Arrow's CSV reader gives the same values."""

    @property
    def arrow_type(self) -> pa.DataType:
        """What that reader is asked for."""
        return self.spelling.type if self.spelling and self.plain else pa.string()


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
NUMBERS = {".": _numbers(".", ","), ",": _numbers(",", ".")}
"""By their decimal mark: whole ones, real ones, and those with an accountant's negatives."""
DATES = (
    Spelling(_DATE, pa.date32()),
    *(Spelling(f"{_DATE}({_TIME})?", pa.timestamp(unit)) for unit in ("us", "ns")),
    *(Spelling(_DATE + _TIME + _ZONE, pa.timestamp(unit, "UTC")) for unit in ("us", "ns")),
    *_dates(r"\d{4}/\d\d?/\d\d?", r"\1-\2-\3", None),
    *_dates(r"\d\d?\.\d\d?\.\d{4}", r"\3-\2-\1", None),
    *_dates(r"\d\d?[/-]\d\d?[/-]\d{4}", r"\3-\2-\1", True),
    *_dates(r"\d\d?[/-]\d\d?[/-]\d{4}", r"\3-\1-\2", False),
)
SPELLINGS = (INTEGER, *NUMBERS["."], *NUMBERS[","], Spelling("(?i:true|false)", pa.bool_()), *DATES)
"""The narrowest first."""


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a date, as a column's name seldom does."""
    return bool(_VALUE.fullmatch(cell))


def own_bytes(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each string starts and the last ends, and their bytes. A slice's buffers hold others' too."""
    _, offsets, content = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return ends - ends[0], np.frombuffer(content or b"", np.uint8)[ends[0] : ends[-1]]


def with_nulls(cells: pa.Array) -> pa.Array:
    missing = pc.is_in(cells, _NULLS)
    return pc.if_else(missing, _NO_TEXT, cells) if missing.true_count else cells


def typed_cells(cells: pa.Array, spelling: Spelling | None) -> pa.Array:
    """Values of the spelling's type, or text in which only an empty cell is null."""
    if spelling is None:
        return pc.if_else(pc.equal(cells, _EMPTY), _NO_TEXT, cells)
    return cells if cells.type == spelling.type else spelling.parse(with_nulls(cells))


def read_cells(cells: pa.Array, dtype: np.dtype[Any], reading: Reading) -> NDArray[Any]:
    """Converts a column's cells, unless Arrow has. Raises ValueError if one does not fit the dtype."""
    spelling = reading.spelling
    if dtype == TEXT or (dtype == OBJECT and spelling is None):
        return to_numpy(typed_cells(cells, None), TEXT)
    cells = typed_cells(cells, spelling) if spelling else with_nulls(cells)
    if cells.null_count == len(cells):
        return to_numpy(pa.nulls(len(cells)), dtype)
    if spelling:
        return to_numpy(cells, dtype)
    if dtype.kind in "iuf":
        digits = pc.ascii_is_decimal(cells).fill_null(True).to_numpy(zero_copy_only=False)
        spelling = NUMBERS[reading.decimal][-1 if dtype.kind == "f" else 0]
        if not (spelling.fits(cells) | digits).all():
            raise ValueError("not a number")
        spelling = None if digits.all() else spelling
    elif dtype.kind == "M":
        dates = (each for each in DATES if each.day_first in (None, reading.day_first))
        spelling = next((each for each in dates if each.fits(cells).all() and each.parses(cells)), None)
    return to_numpy(spelling.parse(cells) if spelling else cells, dtype)
