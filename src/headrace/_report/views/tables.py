"""Tables, and the page of them that a query asks for."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from headrace._report.columns import Column
from headrace._report.text import settings_text
from headrace._report.views.parts import Json
from headrace._results.case import Case
from headrace._results.errors import InputError

PAGE_SIZE = 50

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Paging:
    page: int = 1
    filter: str = ""
    size: int = PAGE_SIZE

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Self:
        return cls(whole_number(query, "page"), query.get("filter", ""))

    def cut(self, items: Sequence[_Item], text: Callable[[_Item], str]) -> tuple[Sequence[_Item], Json]:
        """This page of the items whose text has every word of the filter, and where that page lies.

        Past the end it is the last page, since rows can go while a run is watched.
        """
        if words := self.filter.lower().split():
            texts = (text(item).lower() for item in items)
            items = [item for item, own in zip(items, texts, strict=True) if all(w in own for w in words)]
        page = max(1, min(self.page, math.ceil(len(items) / self.size)))
        place = {"page": page, "size": self.size, "total": len(items), "filter": self.filter}
        return items[(page - 1) * self.size : page * self.size], place


def whole_number(query: Mapping[str, str], name: str, most: int = 10**9) -> int:
    """Reads a number from 1 to `most` out of the query; 1 if it is absent."""
    text = query.get(name) or "1"
    if not (text.isascii() and text.isdigit() and len(text) <= 10 and 1 <= int(text) <= most):
        raise InputError(f"{name}={text[:40]}: give a whole number from 1 to {most:,}")
    return int(text)


def case_token(case: Case) -> str:
    """The same for the same case in any run, and safe in a URL."""
    return hashlib.blake2b(case.key.encode(errors="backslashreplace"), digest_size=12).hexdigest()


def case_text(case: Case) -> str:
    """The text in which a table's filter looks for its words."""
    return f"{case.benchmark} {settings_text(case.params)} {case.outcome.status}"


def table(columns: Sequence[Column], rows: Sequence[Json], heading: str = "") -> Json:
    """`rows` hold what each row has besides its cells: a `tone`, and a `case` to follow."""
    with_margins = any(column.margins for column in columns)
    filled = [
        row
        | {"cells": [column.cells[place] for column in columns]}
        | ({"margins": [c.margins[place] if c.margins else "" for c in columns]} if with_margins else {})
        for place, row in enumerate(rows)
    ]
    heads = [{"title": column.title, "unit": column.unit, "left": column.left} for column in columns]
    return {"heading": heading, "columns": heads, "rows": filled}


def table_section(
    name: str, title: str, tables: Sequence[Json], paging: Json | None = None, about: str = ""
) -> Json:
    return {"id": name, "type": "table", "title": title, "about": about, "tables": tables, "paging": paging}
