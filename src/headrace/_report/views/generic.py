"""Charts for any benchmark or file: ranked bars, and lines against each numeric axis."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from headrace._report.text import settings_text
from headrace._report.views import figures, lines, parts
from headrace._report.views.figures import Bar
from headrace._report.views.lines import Line, Point, is_number
from headrace._report.views.parts import Json
from headrace._report.views.readings import needs_rates, speed
from headrace._report.views.scene import Scene
from headrace._results.case import Case

_DEVICE = "Device"  # nvbench's number for a GPU, which is no quantity.
_MOST_AXES = 4


def sections(scene: Scene) -> Iterator[Json | None]:
    bars, trends = _ranked_bars(scene), _axis_charts(scene)
    yield parts.charts([bars, *trends] if scene.one_workload else [*trends, bars])


def direction(unit: str) -> str:
    return "Lower is better." if unit == "s" else "Higher is better."


def _ranked_bars(scene: Scene) -> Json | None:
    ranked, raced = scene.ranked, scene.one_workload
    if len(ranked) < 2:
        return None
    timings = [entry.timings[0] for entry in ranked]
    as_rate = raced and needs_rates(timings)
    found = [
        Bar(
            scene.sheet.name(entry),
            speed(entry.timings[0], as_rate=as_rate),
            figures.ACCENT if entry.rank == 1 else figures.NEUTRAL,
        )
        for entry in ranked[: figures.MOST_BARS]
    ]
    unit = found[0].reading.unit
    found = [bar for bar in found if bar.reading.unit == unit]
    found.sort(key=lambda bar: bar.reading.figure.value, reverse=unit != "s")
    about = direction(unit) + " These are different workloads, so none wins." * (not raced)
    if len(found) < len(ranked):
        about += f" The {'fastest' if raced else 'first'} {len(found)} of {len(ranked):,}."
    spread = figures.far_apart([bar.reading.figure.value for bar in found])
    title = "Ranking" if raced else "Time per call" if unit == "s" else "Throughput"
    return figures.chart(
        title, about, figures.bars(found, logarithmic=spread), width="whole" if found[8:] else "half"
    )


def _axis_charts(scene: Scene) -> list[Json]:
    if not (ranked := scene.ranked):
        return []
    anchor = ranked[0].case
    cases = [(case, case.params) for case in scene.relatives if case.benchmark == anchor.benchmark]
    own = anchor.params
    varying = [name for name in own if any(params.get(name) != own[name] for _, params in cases)]
    values = {name: {repr(v := params.get(name)): v for _, params in cases} for name in varying}
    numeric = [name for name in varying if sum(map(is_number, values[name].values())) > 1]
    numeric = [name for name in numeric if not (scene.run.origin and name == _DEVICE)]
    # The arms of a star-shaped sweep meet only at its centre, which is the first case.
    star = scene.run.request.one_at_a_time if scene.run.request else []
    centre = {name: params.get(name) for _, params in cases[:1] for name in star if name in own}
    found = []
    for axis in numeric[:_MOST_AXES]:
        others = [name for name in varying if name != axis]
        # Hold as little as leaves few enough lines: other workloads where knobs race, then other numbers.
        held = [name for name in others if name in centre or (scene.one_workload and name in anchor.workload)]
        free = [name for name in others if name not in held]
        if math.prod(len(values[name]) for name in free) > figures.MOST_LINES:
            held += [name for name in free if name in numeric]
        at = {name: centre.get(name, own[name]) for name in held}
        found.append(_axis_chart(axis, _series(cases, axis, others, at), at, axis in anchor.knobs))
    return [chart for chart in found if chart]


def _series(
    cases: Sequence[tuple[Case, dict[str, Any]]], axis: str, others: list[str], held: dict[str, Any]
) -> dict[str, list[Case]]:
    series: dict[str, list[Case]] = defaultdict(list)
    free = [name for name in others if name not in held]
    for case, params in cases:
        if all(params.get(n) == value for n, value in held.items()) and is_number(params.get(axis)):
            values = {name: params.get(name) for name in free}
            words = [value for value in values.values() if isinstance(value, str)]
            series[" ".join(words) if len(words) == len(values) else settings_text(values)].append(case)
    return series


def _axis_chart(axis: str, series: dict[str, list[Case]], held: dict[str, Any], knob: bool) -> Json | None:
    timed, thinned = {}, False
    for name, cases in list(series.items())[: figures.MOST_LINES]:
        sound = sorted((c for c in cases if c.outcome.status == "ok"), key=lambda c: c.params[axis])
        shown = lines.few_enough(sound)
        thinned |= len(shown) < len(sound)
        timed[name] = [(c.params[axis], timings[0]) for c in shown if (timings := c.timings())]
    if not any(len(points) > 1 for points in timed.values()):
        return None
    every = [timing for points in timed.values() for _, timing in points]
    as_rate = knob and needs_rates(every)
    unit = speed(every[0], as_rate=as_rate).unit
    drawn = []
    for place, (name, points) in enumerate(timed.items()):
        own = [Point(x, f"{name} {axis}={x}".strip(), speed(t, as_rate=as_rate)) for x, t in points]
        if own := [point for point in own if point.reading.unit == unit]:
            drawn.append(Line(name, figures.series_color(place), own))
    about = direction(unit) + f" At {settings_text(held, ', ')}." * bool(held)
    about += f" Only the first {len(timed)} lines." * (len(series) > len(timed))
    about += lines.THINNED * thinned
    figure = lines.lines(drawn, lines.numeric_axis(axis, drawn))
    title = f"{'Time' if unit == 's' else 'Throughput'} against {axis}"
    return figures.chart(title, about, figure, legend=lines.legend(drawn))
