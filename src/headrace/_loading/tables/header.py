"""Which row of a CSV file names its columns."""

import re
from collections import Counter
from itertools import pairwise

from headrace._loading.tables.spelling import NULLS, is_value

Rows = list[list[str]]

_REMEDY = "give header= the number of the line with the names, or a list of names if there is none"
# These are values in some files and names in others.
_KINDS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:\d\d.*)?"),
    "boolean": re.compile("true|false", re.IGNORECASE),
}


def find_header(name: str, rows: Rows, lines: list[int]) -> int:
    """The first row that names every column in use. Titles, notes and names of groups leave gaps."""
    used = Counter(column for row in rows for column, cell in enumerate(row) if cell)
    # pandas leaves its index unnamed.
    needed = {column for column, count in used.items() if 2 * count >= len(rows) and column}
    named = [{column for column, cell in enumerate(row) if cell} for row in rows]
    candidates = [at for at, row in enumerate(rows) if row and not _is_comment(rows[at:], len(used))]
    if not candidates:
        raise ValueError(f"{name}: no row names the columns; {_REMEDY}")
    header = next((at for at in candidates if needed <= named[at]), candidates[0])
    above = [at for at in candidates if at < header and len(named[at]) > 1]
    if _is_data(rows[header:]):
        if above and len(rows[above[-1]]) == len(rows[header]) and not _is_data(rows[above[-1] :]):
            return above[-1]
        raise ValueError(f"{name}: line {lines[header]} holds values and not names; {_REMEDY}")

    def either(first: int, second: int) -> ValueError:
        return ValueError(
            f"{name}: line {lines[first]} or line {lines[second]} may name the columns; {_REMEDY}"
        )

    close = above and lines[above[-1]] + 1 == lines[header] and 2 * len(named[above[-1]]) > len(named[header])
    if close and not _heads_values(rows[header:]):
        raise either(above[-1], header)
    # Notes such as `Author,Ann` are as wide as a table of two columns, but a blank line ends them.
    for at in range(header + 1, len(rows) - 2):
        after_gap = lines[at] - lines[at - 1] > lines[at + 1] - lines[at] == 1
        one_line = not any("\n" in cell or "\r" in cell for cell in rows[at - 1])
        if after_gap and one_line and needed <= named[at] and _is_header(rows[at:]):
            raise either(header, at)
    return header


def starts_with_units(rows: Rows) -> bool:
    """Whether the first row has nothing but words, and those only over columns of numbers."""
    if len(rows) < 3 or any(map(is_value, rows[0])) or any(len(a) != len(b) for a, b in pairwise(rows)):
        return False
    columns = list(zip(*rows, strict=True))
    numeric = [any(map(is_value, c)) and all(is_value(v) or v in NULLS for v in c[1:]) for c in columns]
    words = [cell not in NULLS for cell in rows[0]]
    return any(words) and all(number for word, number in zip(words, numeric, strict=True) if word)


def _is_comment(rows: Rows, width: int) -> bool:
    """This and the next three judge the first of the rows."""
    if not rows[0][0].startswith("#"):
        return False
    return sum(map(bool, rows[0])) < width or (rows[0][0].startswith("# ") and _is_header(rows[1:]))


def _is_header(rows: Rows) -> bool:
    return bool(rows) and _heads_values(rows) and not _is_data(rows)


def _heads_values(rows: Rows) -> bool:
    """Whether it has a name over a column of values."""
    columns = (_below(rows, column) for column, cell in enumerate(rows[0]) if cell not in NULLS)
    return any(cells and all(is_value(cell) or _kind(cell) for cell in cells) for cells in columns)


def _is_data(rows: Rows) -> bool:
    """Numbers that count up by one serve as names. So do years and dates, unless most below them are too."""
    row = rows[0]
    for column, cell in enumerate(row):
        below = _below(rows, column) if (kind := _kind(cell)) else []
        if 2 * sum(_kind(each) == kind for each in below) > len(below):
            return True
    values = [cell for cell in row if is_value(cell) and not _kind(cell)]
    counted = values == [str(number) for number in range(len(values))]
    return bool(values) and not (counted and len(values) == sum(map(bool, row)) > 1)


def _kind(cell: str) -> str | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell)), None)


def _below(rows: Rows, column: int) -> list[str]:
    return [row[column] for row in rows[1:] if column < len(row) and row[column] not in NULLS]
