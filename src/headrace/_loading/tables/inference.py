"""Which spelling each column of a CSV file has: the first that fits all its cells, so that none is lost."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading.tables.columns import EXACT_IN_FLOAT, TEXT, Content, dtype_of
from headrace._loading.tables.spelling import INTEGER, SPELLINGS, Spelling, with_nulls

_EXACT_DIGITS = 15


@dataclass
class Evidence:
    """What the cells of one column have shown so far."""

    spellings: list[Spelling] = field(default_factory=lambda: list(SPELLINGS))
    any_value: bool = False
    nulls: bool = False
    wide: bool = False
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)
    """By a mark that can be read in two ways, the line and text of a cell that has it."""

    def add(self, cells: pa.Array, lines: NDArray[Any]) -> None:
        cells = with_nulls(cells)
        self.nulls |= cells.null_count > 0
        if cells.null_count == len(cells):
            return
        self.any_value = True
        if INTEGER in self.spellings and (values := INTEGER.parsed(cells)) is not None:
            largest = max(map(abs, pc.min_max(values).as_py().values()))
            self.wide |= largest > EXACT_IN_FLOAT
            exact = largest < 10**_EXACT_DIGITS
            self.spellings = [each for each in self.spellings if each is INTEGER or (each.decimal and exact)]
            return
        fitting: list[Spelling] = []
        for each in self.spellings:
            # A spelling of numbers takes all that those before it with the same mark do.
            implied = each.decimal and fitting and fitting[-1].decimal == each.decimal
            if implied or (each is not INTEGER and each.parsed(cells) is not None):
                fitting.append(each)
        self.spellings = fitting
        if len(self.decimals()) > 1 or len({each.day_first for each in fitting} - {None}) > 1:
            for mark in {",", ".", "/", "-"} - self.examples.keys():
                if (row := pc.index(pc.match_substring(cells, mark), True).as_py()) >= 0:
                    self.examples[mark] = int(lines[row]), cells[row].as_py()

    def decimals(self) -> set[str]:
        return {each.decimal for each in self.spellings if each.decimal}

    def settle(
        self, name: str, delimiter: str, decimal: str | None, day_first: bool | None
    ) -> tuple[Spelling | None, Content]:
        """None stands for text. The content's doubt goes after the file's name."""
        left = [
            each
            for each in self.spellings
            if (decimal is None or each.decimal in (None, decimal))
            and (day_first is None or each.day_first in (None, day_first))
        ]
        example, doubt = None, ""
        if len({each.decimal for each in left} - {None}) > 1:
            # Nobody who separates cells by commas groups thousands by bare points.
            example = self.examples.get(",") or (None if delimiter == "," else self.examples.get("."))
            doubt = 'may have a decimal mark or a mark between thousands; pass decimal="." or decimal=","'
        elif len({each.day_first for each in left} - {None}) > 1:
            example = self.examples.get("/") or self.examples.get("-")
            doubt = "may start with the day or with the month; pass day_first=True or day_first=False"
        where = example and f"line {example[0]}: {example[1]!r} in column {name!r} {doubt}"
        dtype = TEXT if not left else dtype_of(left[0].type) if self.any_value else None
        return next(iter(left), None), Content(dtype, self.nulls, self.wide, spelled=True, doubt=where)


def shown_decimal(columns: dict[str, Evidence]) -> str | None:
    """The decimal mark, if the columns that can be read in only one way agree on it."""
    marks = {mark for each in columns.values() if len(each.decimals()) == 1 for mark in each.decimals()}
    return marks.pop() if len(marks) == 1 else None
