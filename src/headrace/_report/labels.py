"""What tells the rows of one table apart: their columns of axes, their names and their footnote marks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any

from headrace._report.columns import Column, phase_columns
from headrace._report.text import footnote_marks, settings_text, value_text
from headrace._results.ranking import Entry, Race


def telling_apart(axes: Iterable[str], settings: list[dict[str, Any]]) -> list[str]:
    """The axes, less each that follows from those before it, as a layout may from a library."""
    kept: list[str] = []
    keys: list[tuple[str, ...]] = [()] * len(settings)
    for name in axes:
        finer = [(*key, repr(own.get(name))) for key, own in zip(keys, settings, strict=True)]
        if len(set(finer)) > len(set(keys)):
            kept, keys = [*kept, name], finer
    return kept


class Labels:
    def __init__(
        self, races: list[Race], every: list[dict[str, Any]], if_none: Mapping[str, str], *, by_name: bool
    ) -> None:
        """`every` has the axes of all the table's cases, of which `races` may be a part."""
        self.entries = [entry for race in races for entry in race.entries]
        self.rows = [entry for entry in self.entries if entry.timings]
        self.phased = [entry for entry in self.rows if entry.case.phases()]
        self.marks = footnote_marks(text for entry in self.rows for text in _footnotes(entry))
        self._raced = len(races) == 1 and len(self.entries) > 1
        self._if_none = if_none
        first = self.entries[0].case.params
        names = {} if by_name else dict.fromkeys(name for params in every for name in params)
        self._common = [name for name in first if all(params.get(name) == first[name] for params in every)]
        self._varying = [n for n in names if any(params.get(n) != first.get(n) for params in every)]
        self._naming = telling_apart(self._varying, every)
        # The leading axes whose values are all words, and so need no name beside them.
        self._worded = list(
            takewhile(lambda n: all(_is_word(self._shown(n, p)) for p in every), self._naming)
        )
        self._cases_of = Counter(map(self._first_word, self.entries))

    def settings(self) -> dict[str, Any]:
        """The axes that every row has in common."""
        params = self.entries[0].case.params
        shown = {name: self._shown(name, params) for name in self._common}
        return {name: value for name, value in shown.items() if value != "" or params[name] == ""}

    def name(self, entry: Entry) -> str:
        """`nnpack wt-8x8`, `pillow (workers=2)` or `workers=2`."""
        values = {name: self._shown(name, entry.case.params) for name in self._naming}
        words = " ".join(values.pop(name) for name in self._worded)
        if not words:
            return settings_text(values) or entry.case.benchmark
        rest = settings_text({name: value for name, value in values.items() if value != ""})
        return f"{words} ({rest})" if rest else words

    def names(self, entries: list[Entry]) -> list[str]:
        """Of several. Where all of a library's cases are among them, its first word stands for those."""
        words = list(map(self._first_word, entries))
        whole = {word for word, count in Counter(words).items() if word and count == self._cases_of[word]}
        named = (word if word in whole else self.name(e) for word, e in zip(words, entries, strict=True))
        return list(dict.fromkeys(named))

    def marked(self, entry: Entry) -> str:
        """The marks of its footnotes, to follow its name."""
        marks = "˒".join(self.marks.get(text, "") for text in _footnotes(entry))
        return f" {marks}" if marks and self.name(entry)[-1:].isdigit() else marks

    def columns(self) -> list[Column]:
        columns = []
        if self._raced:
            shared = Counter(entry.rank for entry in self.rows)
            places = [f"{e.rank}{'=' * (shared[e.rank] > 1)}" if e.rank else "–" for e in self.rows]
            columns.append(Column("#", "", places, left=True))
        columns += [self._axis_column(name, self.rows) for name in self._varying]
        if not self._varying:
            columns.append(Column("", "", [entry.case.benchmark for entry in self.rows], left=True))
        # Marks go after a name if there is one: after a number they would read as an exponent.
        named = next((c for c in columns if c.left and c.title != "#"), None)
        flags = [self.marked(e) + " (wrong)" * (e.case.outcome.status == "wrong") for e in self.rows]
        if named:
            named.cells[:] = [cell + flag for cell, flag in zip(named.cells, flags, strict=True)]
        elif any(flags):
            columns.append(Column("", "", [flag.strip() for flag in flags], left=True))
        return columns

    @property
    def has_phase_table(self) -> bool:
        return len(self.phased) > 1 and bool(self._naming)

    def phase_table(self) -> list[Column]:
        if not self.has_phase_table:
            return []
        return [self._axis_column(name, self.phased) for name in self._naming] + phase_columns(self.phased)

    def _axis_column(self, name: str, rows: list[Entry]) -> Column:
        values = [self._shown(name, entry.case.params) for entry in rows]
        numeric = all(type(value) in (int, float) for value in values)
        return Column(name, "", [value_text(value) for value in values], left=not numeric)

    def _first_word(self, entry: Entry) -> str:
        return self._shown(self._worded[0], entry.case.params) if self._worded else ""

    def _shown(self, name: str, params: Mapping[str, Any]) -> Any:
        value = params.get(name)
        return self._if_none.get(name) if value is None else value


def _is_word(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def unranked_remarks(entry: Entry) -> list[str]:
    return [f"not ranked: {reason}" for reason in entry.case.unranked]


def _footnotes(entry: Entry) -> list[str]:
    return [*unranked_remarks(entry), *entry.case.caveats, *entry.case.notes]
