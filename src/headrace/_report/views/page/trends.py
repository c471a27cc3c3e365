"""Line charts of speed against a numeric axis."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from headrace import page
from headrace._report.text import counted, settings_text, value_text
from headrace._report.views import figures, lines
from headrace._report.views.lines import Line, Point, is_number
from headrace._report.views.page.scene import Scene, phrase, spoken
from headrace._report.views.parts import Json
from headrace._report.views.readings import direction, speed
from headrace._results.case import Case, Timing, needs_rates

_DEVICE = "Device"  # nvbench's number for a GPU, which is no quantity.
_MOST_AXES = 4

_Axes = dict[str, Any]
_Series = dict[float, Case]
"""A line's cases, by their place on the axis."""


def charts(part: page.Lines, scene: Scene) -> Iterator[Json]:
    if not scene.ranked:
        return
    numeric = [name for name, values in scene.varying.items() if sum(map(is_number, values)) > 1]
    if scene.run.origin and _DEVICE in numeric:
        numeric.remove(_DEVICE)
    for axis in [part.axis] if part.axis else numeric[:_MOST_AXES]:
        others = {name: len(values) for name, values in scene.varying.items() if name != axis}
        free = _axes_of_lines(others, numeric, scene)
        held = [name for name in others if name not in free]
        if chart := _chart(axis, *_series(axis, free, held, scene), scene, part.mark_cores):
            yield chart
        elif part.axis:
            title = _title(axis, scene.speed(scene.ranked[0]).unit)
            if axis in numeric and scene.run.trials_left:
                yield figures.chart(title, lack="Waiting for more results.")
            else:
                yield figures.needs_sweep(title, spoken(axis))


def _axes_of_lines(counts: dict[str, int], numeric: list[str], scene: Scene) -> list[str]:
    """Which of the axes that vary, each with its number of values, get a line for each value."""
    if scene.contender_axes:
        return [name for name in counts if name in scene.contender_axes]
    # The arms of a star-shaped sweep meet only at its centre, so the other arms would be single points.
    star = scene.run.request.one_at_a_time if scene.run.request else []
    free = [n for n in counts if n not in star and not (scene.one_workload and n in scene.workload)]
    if math.prod(counts[name] for name in free) > figures.MOST_LINES:
        return [name for name in free if name not in numeric]
    return free


def _series(
    axis: str, free: list[str], held: list[str], scene: Scene
) -> tuple[dict[tuple[str, str], _Series], _Axes]:
    """Each line by its name and a remark for the legend, and the values at which the `held` axes stand.

    They stand where the axis has the most values, in this workload if it has a sweep, and at the fastest case
    if that leaves a choice. A line that has more points at other knobs is drawn there, with the remark.
    """
    slices: dict[str, dict[str, _Series]] = defaultdict(lambda: defaultdict(dict))
    settings: dict[str, _Axes] = {}
    for case in scene.chartable:
        params = scene.axes_of(case)
        if is_number(params.get(axis)):
            setting = {name: params.get(name) for name in held}
            settings[key := repr(setting)] = setting
            name = scene.contender(case) or _line_name({name: params.get(name) for name in free})
            slices[key][name].setdefault(params[axis], case)
    if not slices:
        return {}, {}
    anchor = scene.ranked[0].case
    fastest = repr({name: anchor.settings.get(name) for name in held})

    def same_workload(key: str, other: _Axes) -> bool:
        return all(settings[key][name] == other[name] for name in held if name in anchor.workload)

    def merit(key: str) -> tuple[bool, int, bool]:
        places = len({x for series in slices[key].values() for x in series})
        return places > 1 and same_workload(key, anchor.workload), places, key == fastest

    usual = max(slices, key=merit)
    homes = dict.fromkeys(slices[usual], usual)
    for key in slices:
        for name, series in slices[key].items() if same_workload(key, settings[usual]) else ():
            if name not in homes or len(series) > len(slices[homes[name]][name]):
                homes[name] = key
    found = {}
    for name, key in homes.items():
        apart = {knob: value for knob, value in settings[key].items() if value != settings[usual][knob]}
        found[name, phrase(apart)] = slices[key][name]
    return found, settings[usual]


def _line_name(axes: _Axes) -> str:
    words = [value for value in axes.values() if isinstance(value, str)]
    return " ".join(words) if len(words) == len(axes) else settings_text(axes)


def _chart(
    axis: str, series: dict[tuple[str, str], _Series], held: _Axes, scene: Scene, mark_cores: bool
) -> Json | None:
    timed: dict[tuple[str, str], list[tuple[float, Timing]]] = {}
    by_workload: dict[str, list[Timing]] = defaultdict(list)
    is_thinned = False
    most_lines = figures.MOST_BARS if scene.colors else figures.MOST_LINES
    for key, cases in list(series.items())[:most_lines]:
        places = lines.few_enough(sorted(cases))
        is_thinned |= len(places) < len(cases)
        timed[key] = [(x, timings[0]) for x in places if (timings := cases[x].timings())]
        for x, timing in timed[key]:
            by_workload[repr(cases[x].workload)].append(timing)
    if not any(len(points) > 1 for points in timed.values()):
        return None
    as_rate = any(map(needs_rates, by_workload.values()))
    unit = speed(next(iter(by_workload.values()))[0], as_rate=as_rate).unit
    drawn = []
    for place, ((name, remark), own) in enumerate(timed.items()):
        label = f"{name} ({remark})".strip() if remark else name
        points = [
            Point(x, f"{label} {axis}={value_text(x)}".strip(), reading)
            for x, timing in own
            if (reading := speed(timing, as_rate=as_rate)).unit == unit
        ]
        if points:
            drawn.append(Line(label, scene.colors.get(name, figures.series_color(place)), points))
    about = [direction(unit)]
    if held:
        labelled = {name: scene.record.if_none.get(name) or None for name in held if held[name] is None}
        about.append(f"With {phrase(held | labelled)}.")
    if len(series) > len(timed):
        about.append(f"Only the first {len(timed)} lines.")
    if is_thinned:
        about.append("A sample of the points.")
    figure = lines.lines(drawn, lines.numeric_axis(spoken(axis), drawn))
    if mark_cores and (machine := scene.run.machine):
        lines.shade_beyond(figure, machine.cores, f"more than the {counted(machine.cores, 'core')}")
    return figures.chart(_title(axis, unit), " ".join(about), figure, legend=lines.legend(drawn))


def _title(axis: str, unit: str) -> str:
    return f"{'Time' if unit == 's' else 'Throughput'} against {spoken(axis)}"
