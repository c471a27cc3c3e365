"""What tells the rows of one table apart: their columns of axes, their names and their footnote marks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any

from headrace._report.columns import Column, phase_columns
from headrace._report.text import footnote_marks, settings_text, value_text
from headrace._results.case import Case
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


def places(entries: list[Entry]) -> list[str]:
    """Each entry's rank as text: `1`, `2=` for a tie, or a dash for none."""
    sharing = Counter(entry.rank for entry in entries)
    texts = {rank: f"{rank}=" if count > 1 else str(rank) for rank, count in sharing.items() if rank}
    return [texts[entry.rank] if entry.rank else "–" for entry in entries]


class Labels:
    """The names, columns of axes and footnote marks of a table's rows, by the settings that ran."""

    def __init__(
        self, races: list[Race], cases: Iterable[Case], if_none: Mapping[str, str], *, by_name: bool
    ) -> None:
        """`cases` are all the table's, of which `races` may be a part."""
        self._settings = {id(case): case.settings for case in cases}
        every = list(self._settings.values())
        self.entries = [entry for race in races for entry in race.entries]
        self.rows = [entry for entry in self.entries if entry.timings]
        self.phased = [entry for entry in self.rows if any(trial.phases for trial in entry.case.trials)]
        self._footnotes = {id(entry.case): _footnotes(entry) for entry in self.entries}
        self.marks = footnote_marks(text for entry in self.rows for text in self._footnotes[id(entry.case)])
        self._raced = len(races) == 1 and len(self.entries) > 1
        self._if_none = if_none
        first = self.entries[0].case.settings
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
        case = self.entries[0].case
        shown = {name: self._value(name, case) for name in self._common}
        return {name: value for name, value in shown.items() if value != "" or case.settings[name] == ""}

    def name(self, entry: Entry) -> str:
        """Tells the entry from the others: `nnpack wt-8x8`, `pillow (workers=2)` or `workers=2`."""
        values = {name: self._value(name, entry.case) for name in self._naming}
        words = " ".join(values.pop(name) for name in self._worded)
        if not words:
            lacking = [name for name in values if self._lacks(entry.case, name)]
            return settings_text(values | dict.fromkeys(lacking)) or entry.case.benchmark
        rest = settings_text({name: value for name, value in values.items() if value != ""})
        return f"{words} ({rest})" if rest else words

    def names(self, entries: list[Entry]) -> list[str]:
        """Names several entries briefly: a first word, such as a library, stands for all of its cases."""
        words = list(map(self._first_word, entries))
        whole = {word for word, count in Counter(words).items() if word and count == self._cases_of[word]}
        named = (word if word in whole else self.name(e) for word, e in zip(words, entries, strict=True))
        return list(dict.fromkeys(named))

    def marked(self, entry: Entry) -> str:
        """The marks of the entry's footnotes, to follow its name."""
        marks = "˒".join(self.marks.get(text, "") for text in self._footnotes[id(entry.case)])
        return f" {marks}" if marks and self.name(entry)[-1:].isdigit() else marks

    def columns(self) -> list[Column]:
        """The ranks, and a column for each axis that varies."""
        columns = []
        if self._raced:
            columns.append(Column("#", "", places(self.rows), left=True))
        columns += [self._axis_column(name, self.rows) for name in self._varying]
        if not self._varying:
            columns.append(Column("", "", [entry.case.benchmark for entry in self.rows], left=True))
        # Marks go after a name if there is one: after a number they would read as an exponent.
        named = next((c for c in columns if c.left and c.title != "#"), None)
        flags = list(map(self._flags, self.rows))
        if named:
            named.cells[:] = [cell + flag for cell, flag in zip(named.cells, flags, strict=True)]
        elif any(flags):
            columns.append(Column("", "", [flag.strip() for flag in flags], left=True))
        return columns

    @property
    def has_phase_table(self) -> bool:
        return len(self.phased) > 1 and bool(self._naming)

    def phase_table(self) -> list[Column]:
        """The columns of a second table, where several rows have phases."""
        if not self.has_phase_table:
            return []
        return [self._axis_column(name, self.phased) for name in self._naming] + phase_columns(self.phased)

    def _flags(self, entry: Entry) -> str:
        """What follows a row's name in the table."""
        marks = self.marked(entry)
        return f"{marks} (wrong)" if entry.case.outcome.status == "wrong" else marks

    def _axis_column(self, name: str, rows: list[Entry]) -> Column:
        cells, numeric = [], True
        for entry in rows:
            if self._lacks(entry.case, name):
                cells.append("–")
            else:
                value = self._value(name, entry.case)
                cells.append(value_text(value))
                numeric &= type(value) in (int, float)
        return Column(name, "", cells, left=not numeric)

    def _first_word(self, entry: Entry) -> str:
        return self._value(self._worded[0], entry.case) if self._worded else ""

    def _value(self, name: str, case: Case) -> Any:
        """What to show of the value that the case ran with. It is empty for a setting that the case lacks."""
        return "" if self._lacks(case, name) else self._shown(name, self._settings[id(case)])

    def _lacks(self, case: Case, knob: str) -> bool:
        """Whether the case said that it has no such setting."""
        return self._settings[id(case)].get(knob) is None and case.knobs.get(knob) is not None

    def _shown(self, name: str, params: Mapping[str, Any]) -> Any:
        value = params.get(name)
        return self._if_none.get(name) if value is None else value


def _is_word(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def unranked_remarks(entry: Entry) -> list[str]:
    """Why an entry with figures has no rank."""
    remarks = [f"not ranked: {reason}" for reason in entry.case.unranked]
    if entry.is_repeat:
        asked = settings_text({name: entry.case.knobs[name] for name in entry.case.ran_with})
        remarks.append(f"not ranked: asked for {asked}, but ran with the same settings as another row")
    return remarks


def _footnotes(entry: Entry) -> list[str]:
    return [*unranked_remarks(entry), *entry.case.caveats, *entry.case.notes]
