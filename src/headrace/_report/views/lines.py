"""Figures of lines with intervals, against a numeric axis or against time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from headrace._report.text import value_text
from headrace._report.views import figures
from headrace._report.views.parts import Json
from headrace._report.views.readings import Reading

_HEIGHT = 300
_MOST_TICKS = 12
_MOST_MARKED = 40
_MOST_POINTS = 100  # Plotly takes seconds to draw thousands.

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Point:
    x: float | str
    name: str
    """What the pointer shows."""
    reading: Reading


@dataclass(frozen=True)
class Line:
    name: str
    color: str
    points: Sequence[Point]


def is_number(value: Any) -> bool:
    """Whether it is a number that a chart's axis can hold."""
    return type(value) in (int, float) and abs(value) < 1e300


def few_enough(points: Sequence[_Item], most: int = _MOST_POINTS) -> Sequence[_Item]:
    """All the points, or evenly spaced ones where they are too many to draw."""
    step = math.ceil(len(points) / most)
    return points[:: step or 1]


def numeric_axis(title: str, found: Sequence[Line]) -> Json:
    """The x axis: logarithmic for values that grow as 1, 2, 4, 8 do, and with a tick at each of a few."""
    values = sorted({float(point.x) for line in found for point in line.points})
    middle = values[len(values) // 2]
    by_factors = len(values) > 2 and values[0] > 0 and middle < (values[0] + values[-1]) * 0.45
    axis = figures.axis(title, type="log" if by_factors else "linear", showgrid=False, zeroline=False)
    if len(values) <= _MOST_TICKS:
        texts = [f"{value:,.0f}" if value.is_integer() else value_text(value) for value in values]
        axis |= {"tickvals": values, "ticktext": texts}
    return axis


def lines(found: Sequence[Line], xaxis: Json) -> Json:
    readings = [point.reading for line in found for point in line.points]
    scale = figures.common_scale(readings)
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [point.x for point in line.points],
            "y": [point.reading.figure.value / scale.factor for point in line.points],
            "error_y": figures.whiskers([point.reading for point in line.points], scale, line.color),
            "line": {"color": line.color, "width": 2},
            "marker": {"color": line.color, "size": 7 if len(line.points) <= _MOST_MARKED else 3},
            "hovertext": [figures.hover(p.name, p.reading, p.reading.scale) for p in line.points],
            "hoverinfo": "text",
            "cliponaxis": False,
        }
        for line in found
    ]
    if figures.far_apart([reading.figure.value for reading in readings]):
        yaxis = figures.axis(f"{scale.unit}, logarithmic", type="log", dtick=1)
    else:
        yaxis = figures.axis(scale.unit, rangemode="tozero")
    return {"data": traces, "layout": figures.layout(_HEIGHT, xaxis, yaxis)}


def legend(found: Sequence[Line]) -> dict[str, str]:
    return {line.name: line.color for line in found if line.name}


def shade_beyond(figure: Json, limit: float, text: str) -> None:
    """Mark the part of a numeric axis that lies past `limit`, if there is one."""
    values = [x for trace in figure["data"] for x in trace["x"]]
    start, end = max(limit, min(values)), max(values)
    if end <= limit:
        return
    logarithmic = figure["layout"]["xaxis"]["type"] == "log"
    band = {"type": "rect", "x0": start, "x1": end, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    figure["layout"]["shapes"] = [
        band | {"fillcolor": "var(--neutral)", "opacity": 0.2, "line": {"width": 0}}
    ]
    place = {"x": math.log10(end) if logarithmic else end, "xanchor": "right", "yref": "paper", "y": 1}
    figure["layout"]["annotations"] = [place | {"yanchor": "bottom", "text": text, "showarrow": False}]
    figure["layout"]["margin"]["t"] = 22
