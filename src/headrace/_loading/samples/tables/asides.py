"""Rows of a CSV file that are well-formed and still not what they seem."""

import re
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.tables.arrays import MISFITS
from headrace._loading.samples.tables.cells import Cells
from headrace._loading.samples.tables.spelling import Reading, is_value, read_cells

UNITS = "it holds units, not values (if it is data, give header= the number of the line with the names)"
TOTALS = "it holds the totals of the rows above"

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_COLUMNS_TO_ADD = 8


def ends_in_totals(
    last_block: Cells, width: int, good_rows: Callable[[], Iterator[tuple[Cells, NDArray[np.intp], int]]]
) -> bool:
    """Whether the last row is called a total, and in some column is the sum of two or more others."""
    last = last_block.strings(len(last_block.rows) - 1, len(last_block.rows))[0][:width]
    if not _TOTAL.fullmatch(next(filter(None, last), "")):
        return False
    places = [place for place, cell in enumerate(last) if is_value(cell)][:_COLUMNS_TO_ADD]
    sums, count = dict.fromkeys(product(places, ".,"), (0.0, 0.0)), 0
    for cells, rows, _ in good_rows():
        count += len(rows)
        for (place, decimal), (total, _) in list(sums.items()) if len(rows) else ():
            try:
                values = read_cells(cells.columns([place], rows), np.dtype(float), Reading(decimal=decimal))
                sums[place, decimal] = total + np.nansum(values), values[-1]
            except MISFITS:
                del sums[place, decimal]
    return count > 2 and any(
        final and np.isclose(total, 2 * final, rtol=1e-4) for total, final in sums.values()
    )


def line_of_joined_rows(cells: Cells, width: int) -> int | None:
    """Where quotes make one row of lines that each have the tabs of a whole one. TSV often quotes nothing."""
    if width < 2 or cells.lines == len(cells.rows) or b'"' not in cells.text:
        return None
    for line, text in zip(cells.rows["line"].tolist(), cells.row_texts(), strict=True):
        tabs = [each.count(b"\t") for each in text.splitlines() if each.strip()]
        if len(tabs) > 1 and set(tabs) == {width - 1} and text.splitlines()[0].count(b'"') % 2:
            return int(line)
    return None
