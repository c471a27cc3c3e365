"""Series over commits: the chart of one, and the view of all those of a file."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from headrace._report.history import tables
from headrace._report.text import counted
from headrace._report.units import Scale, number
from headrace._report.views import figures, lines, parts
from headrace._report.views.lines import Line
from headrace._report.views.parts import Json
from headrace._report.views.readings import Reading
from headrace._report.views.tables import Paging, table, table_section
from headrace._results.history.timeline import Point, Step, Timeline

_MOST_CHARTS = 4
_MOST_POINTS = 1000  # Plotly takes seconds to draw more.
_MOST_WHISKERS = 100
_MOST_LABELS = 6
_TICKS = 4
_TONES = dict.fromkeys(tables.WORSE, "bad") | dict.fromkeys(tables.BETTER, "good")


def timelines_view(
    timelines: Sequence[Timeline], query: Mapping[str, str], link: Callable[[Timeline], str], start: str = ""
) -> Json:
    """`query` may choose a `source` other than `start`, a `page` and a `filter`. `link` names a row."""
    sources = tables.by_source([timeline for timeline in timelines if timeline.points])
    if not sources:
        return parts.view("timelines", "No figures yet", [], facts="Run a benchmark at several commits.")
    source = next(name for name in (query.get("source"), start, *sources) if name and name in sources)
    own = sources[source]
    shown, place = Paging.of(query).cut(own, tables.case_text)
    rows = list(tables.rows_of(shown))
    # The steps stand beside the names, where a phone shows them without scrolling.
    name, *rest = tables.columns(rows)
    marks = [{"tone": _tone(row.step), "case": link(row.timeline) if row.points else None} for row in rows]
    stepped = [timeline for timeline in shown if timeline.steps][:_MOST_CHARTS]
    sections = [
        parts.charts(
            chart_over_commits(each, tables.case_text(each), whole=len(stepped) == 1) for each in stepped
        ),
        table_section("table", "Series", [table([name, *rest[3:], *rest[:3]], marks)] if rows else [], place),
        parts.notes(list(tables.remarks(own))),
    ]
    choice = parts.choice("source", "File", source, {name: name for name in sources})
    return parts.view(
        "timelines",
        source,
        sections,
        facts=tables.summary(own),
        choices=[choice] if len(sources) > 1 else [],
        query={name: query[name] for name in ("source", "page", "filter") if name in query},
    )


def step_cards(timeline: Timeline) -> Json | None:
    """The newest first."""
    setups = list(timeline.lines)
    cards = []
    for step in reversed(timeline.steps):
        levels = " → ".join(tables.figure_text(timeline, level) for level in (step.old, step.new))
        label = f"{'At' if step.is_exact else 'Within'} {tables.place_text(step)}"
        detail = ", ".join(filter(None, [levels, step.point.setup.label(setups)]))
        cards.append(
            parts.card(label, f"{number(step.ratio)}×", f"({step.verdict})", detail, tone=_tone(step))
        )
    return parts.cards("steps", cards, "Steps")


def chart_over_commits(timeline: Timeline, title: str, *, whole: bool = True) -> Json:
    """A dot for each commit, a line for each level, and each step's size above its place."""
    unit = timeline.history.measure.unit if timeline.history.measure else ""
    ids = list(dict.fromkeys(point.commit_id for point in timeline.points))
    places = {id: place for place, id in enumerate(ids[-_MOST_POINTS:])}
    setups = timeline.lines
    found = []
    for n, (setup, points) in enumerate(setups.items()):
        own = [
            lines.Point(places[point.commit_id], point.commit_id[:7], Reading(point.figure, unit))
            for point in points
            if point.commit_id in places
        ]
        found += [Line(setup.label(list(setups)), figures.series_color(n), own)] if own else []
    ticks = lines.few_enough(list(places), _TICKS)
    xaxis = figures.axis(
        "commit", type="linear", showgrid=False, zeroline=False, ticks="outside", tickangle=0
    )
    xaxis |= {"tickvals": [places[id] for id in ticks], "ticktext": [figures.label(id[:7]) for id in ticks]}
    figure = lines.lines(found, xaxis)
    for trace in figure["data"]:
        trace |= {"mode": "markers", "marker": trace["marker"] | {"size": 6 if len(places) <= 100 else 3}}
        trace["error_y"] |= {"color": figures.NEUTRAL, "width": 0, "visible": len(places) <= _MOST_WHISKERS}

    scale = figures.common_scale([point.reading for line in found for point in line.points])
    steps = [step for step in timeline.steps if step.point.commit_id in places]
    shapes = [_mark(step, places) for step in steps]
    for setup, points in setups.items():
        shapes += _levels([step for step in steps if step.point.setup == setup], points, places, scale)
    largest = sorted(steps, key=lambda step: -abs(math.log(step.ratio)))[:_MOST_LABELS]
    labels = [_label(step, n, places) for n, step in enumerate(step for step in steps if step in largest)]
    figure["layout"] |= {"shapes": shapes, "annotations": labels}
    figure["layout"]["margin"]["t"] = 6 + 16 * min(len(labels), 2)

    about = f"The median at each of {counted(len(places), 'commit')}."
    if len(places) < len(ids):
        about += f" The {len(ids) - len(places):,} before them are not drawn."
    about += " Lines show the level of the undisturbed trials." if steps else " No step was found."
    return figures.chart(title, about, figure, legend=lines.legend(found), width="whole" if whole else "half")


def _tone(step: Step | None) -> str:
    return _TONES.get(step.verdict, "") if step else ""


def _color(step: Step) -> str:
    return f"var(--{_tone(step) or 'text'})"


def _mark(step: Step, places: Mapping[str, int]) -> Json:
    x = places[step.point.commit_id] - 0.5
    line = {"color": _color(step), "width": 1.5, "dash": "dot"}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


def _label(step: Step, order: int, places: Mapping[str, int]) -> Json:
    """Labels alternate between two rows, so that those of close steps do not overlap."""
    return {
        "x": places[step.point.commit_id] - 0.5,
        "yref": "paper",
        "y": 1,
        "yanchor": "bottom",
        "yshift": 16 * (order % 2),
        "text": f"<b>{number(step.ratio)}×</b>",
        "showarrow": False,
        "font": {"color": _color(step), "size": 12},
    }


def _levels(
    steps: Sequence[Step], points: Sequence[Point], places: Mapping[str, int], scale: Scale
) -> list[Json]:
    if not steps:
        return []
    first, last = (places.get(point.commit_id, 0) for point in (points[0], points[-1]))
    edges = [first, *(places[step.point.commit_id] - 0.5 for step in steps), last]
    heights = [level / scale.factor for level in (steps[0].old, *(step.new for step in steps))]
    style = {"type": "line", "layer": "below", "line": {"color": "var(--muted)", "width": 1.5}}
    return [
        style | {"x0": a, "x1": b, "y0": y, "y1": y}
        for (a, b), y in zip(pairwise(edges), heights, strict=True)
    ]
