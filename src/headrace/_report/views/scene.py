"""What a benchmark's cards and charts are made from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from headrace._report.sheets import Sheet
from headrace._report.text import value_text
from headrace._report.views.figures import series_color
from headrace._results.case import Case
from headrace._results.ranking import Entry
from headrace._results.run import BenchmarkRecord, Run


@dataclass(frozen=True)
class Scene:
    run: Run
    sheet: Sheet
    relatives: Sequence[Case]
    """The benchmark's cases in every workload."""

    @property
    def record(self) -> BenchmarkRecord:
        return self.run.benchmarks.get(self.sheet.benchmark, BenchmarkRecord())

    @property
    def entries(self) -> list[Entry]:
        """Where they race, the ranked ones come first, from the fastest down."""
        return [entry for race in self.sheet.races for entry in race.entries]

    @property
    def ranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank]

    @property
    def one_workload(self) -> bool:
        return len(self.sheet.races) == 1

    def colors(self, axis: str) -> dict[str, str]:
        """One for each of its values, in the order of the plan, so that none changes as results arrive."""
        values = dict.fromkeys(value_text(case.knobs.get(axis)) for case in self.relatives)
        return {value: series_color(place) for place, value in enumerate(values)}


def setting(entry: Entry, axis: str) -> str:
    return value_text(entry.case.params.get(axis))


def first_of_each(entries: Iterable[Entry], key: Callable[[Entry], str]) -> dict[str, Entry]:
    """Of a race's entries, that is each one's fastest."""
    firsts: dict[str, Entry] = {}
    for entry in entries:
        firsts.setdefault(key(entry), entry)
    return firsts
