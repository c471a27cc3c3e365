"""What a page's cards and charts are made from."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from headrace._declaration import names_in
from headrace._note import Note
from headrace._report.sheets import Sheet
from headrace._report.text import value_text
from headrace._report.units import quantity
from headrace._report.views import figures
from headrace._report.views.readings import Reading, named_figure, speed
from headrace._results.case import Case, needs_rates
from headrace._results.ranking import Entry, Race, race_of
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.tie_break import cheapest
from headrace.page import Page, Recommended

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Scene:
    run: Run
    sheet: Sheet
    page: Page
    relatives: Sequence[Case]
    """The benchmark's cases in every workload."""

    @cached_property
    def entries(self) -> list[Entry]:
        """Where they race, the ranked ones come first, from the fastest down."""
        return [entry for race in self.sheet.races for entry in race.entries]

    @cached_property
    def ranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank]

    @cached_property
    def leaders(self) -> list[Entry]:
        return [entry for entry in self.ranked if entry.rank == 1]

    @cached_property
    def recommended(self) -> Entry | None:
        """The cheapest of the leaders, on a page that recommends one."""
        if not (self.ranked and any(isinstance(part, Recommended) for part in self.page.parts)):
            return None
        case = cheapest([entry.case for entry in self.leaders])
        return next(entry for entry in self.leaders if entry.case is case)

    @property
    def best(self) -> Entry | None:
        """The case that the headline cards are about."""
        return self.recommended or next(iter(self.ranked), None)

    @cached_property
    def race_of_contenders(self) -> Race:
        """A race of each contender's fastest case. Of one without figures, a failure comes before a skip."""
        entries = sorted(self.entries, key=lambda e: not e.timings and e.case.outcome.status == "skipped")
        return race_of([entry.case for entry in first_of_each(entries, self.name).values()])

    @property
    def record(self) -> BenchmarkRecord:
        return self.run.benchmarks.get(self.sheet.benchmark, BenchmarkRecord())

    @property
    def workload(self) -> dict[str, Any]:
        return self.sheet.races[0].workload

    @property
    def one_workload(self) -> bool:
        return len(self.sheet.races) == 1

    @cached_property
    def contender_axes(self) -> list[str]:
        return names_in(self.page.contender)

    @cached_property
    def _axes_by_id(self) -> dict[int, dict[str, Any]]:
        return {id(case): case.settings for case in self.relatives}

    def axes_of(self, case: Case) -> dict[str, Any]:
        """`case.settings`, worked out once, since every part of a page goes through all the cases."""
        return self._axes_by_id.get(id(case)) or case.settings

    @cached_property
    def varying(self) -> dict[str, list[Any]]:
        """The axes that have several values among the benchmark's cases, each with those values."""
        every = list(map(self.axes_of, self.relatives))
        found = {}
        for name in self.axes_of(self.ranked[0].case):
            values = [axes.get(name) for axes in every]
            if len(distinct := dict(zip(map(repr, values), values, strict=True))) > 1:
                found[name] = list(distinct.values())
        return found

    @cached_property
    def swept_knobs(self) -> set[str]:
        """The knobs of which some contender ran several values. Any other follows from the contender."""
        firsts: dict[str, dict[str, Any]] = {}
        swept: set[str] = set()
        for entry in self.ranked:
            axes = self.axes_of(entry.case)
            first = firsts.setdefault(self.contender(entry.case), axes)
            swept.update(name for name in self.varying.keys() - swept if first.get(name) != axes.get(name))
        return swept

    @cached_property
    def chartable(self) -> list[Case]:
        """The cases of any workload that may be ranked. Of two that ran alike, the ranked one is first."""
        sound = [case for case in self.relatives if case.outcome.status == "ok" and not case.unranked]
        return sorted(sound, key=lambda case: len(case.ran_with))

    def contender(self, case: Case) -> str:
        """Empty on a page without contenders."""
        for axis in self.contender_axes:
            if (value := case.knobs.get(axis)) is not None:
                return value_text(value)
        return ""

    def name(self, entry: Entry) -> str:
        """Its contender; on a page without any, what tells it from the other cases."""
        return self.contender(entry.case) or self.sheet.name(entry)

    def setting(self, case: Case) -> dict[str, Any]:
        """The knobs that it really ran with, but for its contender. None is one that it does not have."""
        knobs = {name: value for name, value in case.knobs.items() if value is not None} | case.ran_with
        return {name: value for name, value in knobs.items() if name not in self.contender_axes}

    def setting_beside_name(self, entry: Entry) -> dict[str, Any]:
        """Empty where `name` already states the knobs."""
        return self.setting(entry.case) if self.contender(entry.case) else {}

    @cached_property
    def phases(self) -> list[str]:
        """The first few, in the order in which the fastest cases report them."""
        names = (name for entry in self.entries for trial in entry.case.trials[:1] for name in trial.phases)
        return list(dict.fromkeys(names))[: figures.MOST_LINES]

    @cached_property
    def colors(self) -> dict[str, str]:
        """One for each contender, in the order of the plan, so that none changes as results arrive."""
        names = filter(None, dict.fromkeys(map(self.contender, self.relatives)))
        return {name: figures.series_color(place) for place, name in enumerate(names)}

    def color(self, entry: Entry) -> str:
        plain = figures.ACCENT if entry.rank == 1 else figures.NEUTRAL
        return self.colors.get(self.contender(entry.case), plain)

    @cached_property
    def by_rate(self) -> bool:
        """Whether speeds are shown as rates, because a knob changes how much work a call does."""
        return any(needs_rates(entry.timings[0] for entry in race.ranked) for race in self.sheet.races)

    def speed(self, entry: Entry) -> Reading:
        return speed(entry.timings[0], as_rate=self.by_rate)

    def reading(self, entry: Entry, figure: str | None) -> Reading | None:
        return self.speed(entry) if figure is None else named_figure(entry, figure, as_rate=self.by_rate)

    def facts(self, entry: Entry, labels: Mapping[str, str]) -> list[tuple[str, str]]:
        """A card's lines for some figures, which are given with their labels."""
        readings = ((label, self.reading(entry, figure)) for figure, label in labels.items())
        return [(label, quantity(r.figure.value, r.unit) if r else "not measured") for label, r in readings]


def spoken(name: str) -> str:
    """An axis's or a phase's name as words."""
    return name.replace("_", " ")


def phrase(axes: Mapping[str, Any]) -> str:
    """Such as `no workers, batch size 32`."""
    return ", ".join(
        f"no {spoken(name)}" if value is None else f"{spoken(name)} {value_text(value)}"
        for name, value in axes.items()
    )


def caveat_kinds(entry: Entry) -> list[str]:
    """A few words for each caveat that has a kind, such as `different work`."""
    return list(dict.fromkeys(spoken(note.kind) for note in entry.case.caveats if isinstance(note, Note)))


def first_of_each(entries: Iterable[Entry], key: Callable[[Entry], _Key]) -> dict[_Key, Entry]:
    """Of a race's entries, that is each one's fastest."""
    firsts: dict[_Key, Entry] = {}
    for entry in entries:
        firsts.setdefault(key(entry), entry)
    return firsts
