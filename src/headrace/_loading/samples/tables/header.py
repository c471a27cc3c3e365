"""Which row of a CSV file names its columns."""

import re
from collections import Counter
from itertools import pairwise

from headrace._loading.samples.tables.rows import Row
from headrace._loading.samples.tables.spelling import NULLS, is_value

Rows = list[list[str]]

_REMEDY = "give header= the number of the line with the names, or a list of names if there is none"
# These are values in some files and names in others.
_KINDS = re.compile(
    r"(?P<year>(19|20)\d\d)"
    r"|(?P<date>(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:\d\d.*)?)"
    r"|(?P<boolean>true|false)"
    r"|(?P<file>https?://.+|.+\.(jpe?g|png|webp|tiff?|bmp|gif|mp[34]|avi|wav|flac|npy|txt))",
    re.IGNORECASE,
)


def find_header(name: str, top: list[Row]) -> int:
    """The first row that names every column in use. Titles, notes and names of groups leave gaps."""
    rows, lines = [row.cells for row in top], [row.line for row in top]
    used = Counter(column for row in rows for column, cell in enumerate(row) if cell)
    # pandas leaves its index unnamed.
    needed = {column for column, count in used.items() if 2 * count >= len(rows) and column}
    named = [{column for column, cell in enumerate(row) if cell} for row in rows]
    candidates = [at for at, row in enumerate(rows) if row and not _is_comment(rows[at:], len(used))]
    if not candidates:
        raise ValueError(f"{name}: no row names the columns; {_REMEDY}")
    header = next((at for at in candidates if needed <= named[at]), candidates[0])
    above = [at for at in candidates if at < header and named[at] != {0}]
    if _is_data(rows[header:]):
        if len(above) == 1 and len(rows[above[0]]) == len(rows[header]) and not _is_data(rows[above[0] :]):
            return above[0]
        raise ValueError(f"{name}: line {lines[header]} holds values and not names; {_REMEDY}")

    def either(first: int, second: int) -> ValueError:
        return ValueError(
            f"{name}: line {lines[first]} or line {lines[second]} may name the columns; {_REMEDY}"
        )

    # The row just above may be a header with gaps, unless this one names values that it leaves unnamed.
    before = max((at for at in candidates if at < header), default=None)
    if before is not None and lines[before] + 1 == lines[header]:
        also_named = named[before] if before in above else set()
        if _headed_values(rows[header:]) <= also_named:
            raise either(before, header)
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
    return bool(rows and _headed_values(rows)) and not _is_data(rows)


def _headed_values(rows: Rows) -> set[int]:
    """The columns in which it has a word over nothing but values."""
    below = {column: _below(rows, column) for column, cell in enumerate(rows[0]) if cell not in NULLS}
    return {
        column for column, cells in below.items() if cells and all(is_value(c) or _kind(c) for c in cells)
    }


def _is_data(rows: Rows) -> bool:
    """Numbers that count up by one serve as names. So do years and dates, unless most below them are too."""
    row = rows[0]
    for column, cell in enumerate(row):
        below = _below(rows, column) if (kind := _kind(cell)) else []
        if 2 * sum(_kind(each) == kind for each in below) > len(below):
            return True
    if values := [cell for cell in row if is_value(cell) and not _kind(cell)]:
        counted = values == [str(number) for number in range(len(values))]
        return not (counted and len(values) == sum(map(bool, row)) > 1)
    # Among words alone, a name does not come again in its column, and a category does.
    others = [other for other in rows[1:] if other and [other[0].lstrip("\ufeff"), *other[1:]] != row]
    recurs = any(cell and cell == same for other in others for cell, same in zip(row, other, strict=False))
    return recurs and not _headed_values(rows)


def _kind(cell: str) -> str | None:
    found = _KINDS.fullmatch(cell)
    return found.lastgroup if found else None


def _below(rows: Rows, column: int) -> list[str]:
    return [row[column] for row in rows[1:] if column < len(row) and row[column] not in NULLS]
