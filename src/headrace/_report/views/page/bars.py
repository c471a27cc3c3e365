"""Bar charts: of every case, or of the fastest at each value of some axes."""

from collections.abc import Iterator, Sequence
from typing import Any

from headrace import page
from headrace._declaration import names_in
from headrace._report.text import value_text
from headrace._report.views import figures
from headrace._report.views.figures import Bar
from headrace._report.views.lines import is_number
from headrace._report.views.page.scene import Scene, caveat_kinds, first_of_each, phrase, spoken
from headrace._report.views.parts import Json
from headrace._report.views.readings import direction
from headrace._results.ranking import Entry, races

_MOST_BARS_AT_HALF_WIDTH = 8


def charts(part: page.Bars, scene: Scene) -> Iterator[Json]:
    by = names_in(part.by)
    if len(scene.ranked) < (1 if by or part.figure else 2):
        return
    title = part.title or _title(part, scene)
    swept = [axis for axis in by if axis in scene.workload]
    entries = _across_workloads(scene, swept, by[0]) if swept else scene.ranked
    if not entries:
        yield figures.needs_sweep(title, spoken(swept[0]))
        return
    if by:
        entries = list(first_of_each(entries, lambda entry: _values(entry, by, scene)).values())
    shown = entries[: figures.MOST_BARS]
    names, shared = _names(shown, by, scene) if by else (list(map(scene.sheet.name, shown)), {})
    bars = [
        Bar(" · ".join([name, *caveat_kinds(entry)]), reading, scene.color(entry))
        for name, entry in zip(names, shown, strict=True)
        if (reading := scene.reading(entry, part.figure))
    ]
    if not bars:
        yield figures.chart(title, lack="This run did not record it.")
        return
    unit = bars[0].reading.unit
    bars = [bar for bar in bars if bar.reading.unit == unit]
    about = [part.about]
    if part.figure is None:
        measurement = shown[0].timings[0].name
        about.append(
            direction(unit)
            if measurement == "time"
            else f"{measurement.capitalize()}: {direction(unit).lower()}"
        )
    if not scene.one_workload:
        bars.sort(key=lambda bar: bar.reading.figure.value, reverse=unit != "s")
        about.append("These are different workloads, so none wins.")
    if shared:
        about.append(f"With {phrase(shared)}.")
    if len(bars) < len(entries):
        which = "fastest" if scene.one_workload and not swept else "first"
        about.append(f"The {which} {len(bars)} of {len(entries):,}.")
    logarithmic = figures.far_apart([bar.reading.figure.value for bar in bars])
    is_wide = part.wide or (not by and len(bars) > _MOST_BARS_AT_HALF_WIDTH)
    figure = figures.bars(bars, logarithmic=logarithmic)
    yield figures.chart(title, " ".join(filter(None, about)), figure, width="whole" if is_wide else "half")


def _values(entry: Entry, axes: list[str], scene: Scene) -> str:
    settings = scene.axes_of(entry.case)
    return repr([settings.get(axis) for axis in axes])


def _title(part: page.Bars, scene: Scene) -> str:
    if part.figure:
        subject = spoken(part.figure).capitalize()
    elif scene.one_workload and not part.by:
        subject = "Ranking"
    else:
        subject = "Time per call" if scene.speed(scene.ranked[0]).unit == "s" else "Throughput"
    return f"{subject} by {', '.join(map(spoken, names_in(part.by)))}" if part.by else subject


def _across_workloads(scene: Scene, swept: list[str], first: str) -> list[Entry]:
    """The ranked entries of the races that differ only in `swept`, or none if there is just one race."""
    blank = dict.fromkeys(swept)
    own = scene.workload | blank
    found = races(case for case in scene.relatives if case.workload | blank == own)
    entries = [entry for race in found for entry in race.ranked] if len(found) > 1 else []
    if first in swept:
        return entries
    return sorted(entries, key=lambda entry: value_text(entry.case.knobs.get(first)))


def _names(entries: Sequence[Entry], by: list[str], scene: Scene) -> tuple[list[str], dict[str, Any]]:
    """Each bar's name, and the knobs that the bars share.

    A name has the values of `by`, and then the swept knobs that differ from bar to bar, since a figure such
    as memory depends on them.
    """
    described = [
        {axis: entry.case.workload[axis] for axis in by if axis in entry.case.workload}
        | scene.setting(entry.case)
        for entry in entries
    ]
    others = [axis for axis in dict.fromkeys(a for axes in described for a in axes) if axis not in by]
    shared = {}
    for axis in others:
        # One that does not have the knob at all says so in its name.
        values = [axes.get(axis, "") for axes in described if axes.get(axis, "") is not None]
        if values and all(value == values[0] for value in values):
            shared[axis] = values[0]
    unsaid = shared.keys() | (set(others) - scene.swept_knobs)
    numeric = {axis for axes in described for axis, value in axes.items() if is_number(value)}

    def stated(axes: dict[str, Any], wanted: list[str]) -> str:
        """Words and shapes speak for themselves, but a number needs its axis."""
        own = {a: axes[a] for a in wanted if a in axes and (a not in unsaid or axes[a] is None)}
        named = {axis: value for axis, value in own.items() if axis in numeric or value is None}
        words = " ".join(value_text(value) for axis, value in own.items() if axis not in named)
        return ", ".join(filter(None, [words, phrase(named)]))

    is_by_contender = any(axis in scene.contender_axes for axis in by)
    names = []
    for entry, axes in zip(entries, described, strict=True):
        pieces = [stated(axes, by), stated(axes, others)]
        if is_by_contender or len(scene.colors) > 1:
            pieces.insert(0 if is_by_contender else 1, scene.contender(entry.case))
        names.append(" · ".join(filter(None, pieces)))
    return names, shared
