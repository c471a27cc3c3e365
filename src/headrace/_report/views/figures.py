"""Plotly figures as plain dictionaries. Colours are theme.css's tokens, which the page resolves.

Plotly reads tags in all text, and templates in some, so every name goes through `label`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from headrace._report.units import Scale, scale_for
from headrace._report.views.parts import Json
from headrace._report.views.readings import Reading

ACCENT, NEUTRAL = "var(--series-0)", "var(--neutral)"
MOST_BARS = 20
MOST_LINES = 9

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", "$": "&#36;"})
_LONGEST_LABEL = 72
_ROW_HEIGHT = 42


@dataclass(frozen=True)
class Bar:
    name: str
    reading: Reading
    color: str = ACCENT


def series_color(place: int) -> str:
    return f"var(--series-{place % MOST_LINES})"


def label(text: str) -> str:
    """Text that Plotly shows as it is, shortened at its middle if it is long."""
    if len(text) > _LONGEST_LABEL:  # Names that are alike tend to differ at the end.
        text = f"{text[: _LONGEST_LABEL // 2]}…{text[-_LONGEST_LABEL // 2 :]}"
    return text.translate(_ENTITIES)


def chart(
    title: str,
    about: str = "",
    figure: Json | None = None,
    *,
    legend: Mapping[str, str] | None = None,
    lack: str = "",
    width: Literal["third", "half", "whole"] = "half",
) -> Json:
    """A chart's card. Without a `figure` it shows the text `lack`.

    `legend` maps names to colours. The page draws it, and not Plotly, so that it wraps.
    """
    keys = [{"name": name, "color": color} for name, color in (legend or {}).items()]
    return {"title": title, "about": about, "figure": figure, "legend": keys, "lack": lack, "width": width}


def needs_sweep(title: str, axis: str) -> Json:
    """In place of a chart against an axis that has only one value."""
    return chart(title, lack=f"This needs a run with several values of {axis}.")


def axis(title: str = "", **settings: Any) -> Json:
    return {
        "title": {"text": label(title), "standoff": 8, "font": {"size": 11.5}},
        "gridcolor": "var(--border)",
        "zerolinecolor": "var(--border-strong)",
        "linecolor": "var(--border-strong)",
        "automargin": True,
        "fixedrange": True,
        "exponentformat": "none",
        "separatethousands": True,
    } | settings


def layout(height: int, xaxis: Json, yaxis: Json, **settings: Any) -> Json:
    return {
        "height": height,
        "margin": {"l": 2, "r": 10, "t": 6, "b": 44},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": "var(--muted)", "size": 11.5},
        "hoverlabel": {
            "bgcolor": "var(--surface)",
            "bordercolor": "var(--border-strong)",
            "font": {"color": "var(--text)", "size": 12},
            "align": "left",
        },
        "hovermode": "closest",
        "showlegend": False,
        "dragmode": False,
        "xaxis": xaxis,
        "yaxis": yaxis,
    } | settings


def rows_layout(
    names: Sequence[str], values: Sequence[str], xaxis: Json, *, tracks: bool = False, **settings: Any
) -> Json:
    """A layout with a row for each name, at y = 0, 1, 2…. Names stand above rows, where a phone has room.

    With `tracks` a line runs along each row, to lead the eye from the name to a dot.
    """
    above = {"xref": "paper", "yanchor": "bottom", "yshift": 7, "borderpad": 0, "showarrow": False}
    above |= {"font": {"color": "var(--text)", "size": 12}}
    if tracks:
        xaxis = xaxis | {"showgrid": False, "ticks": "outside", "tickcolor": "var(--border)"}
    else:
        above["bgcolor"] = "var(--surface)"
    annotations = [
        above | {"x": x, "xanchor": side, "y": place, "text": label(text)}
        for texts, x, side in ((names, 0, "left"), (values, 1, "right"))
        for place, text in enumerate(texts)
    ]
    yaxis = axis(visible=tracks, range=[len(names) - 0.65, -0.7], dtick=1, showticklabels=False)
    yaxis |= {"zeroline": False, "showline": False, "automargin": False}
    return layout(_ROW_HEIGHT * len(names) + 52, xaxis, yaxis, annotations=annotations, **settings)


def whiskers(readings: Sequence[Reading], scale: Scale, color: str = "var(--text)") -> Json:
    figures = [reading.figure for reading in readings]
    return {
        "array": [None if f.high is None else (f.high - f.value) / scale.factor for f in figures],
        "arrayminus": [None if f.low is None else (f.value - f.low) / scale.factor for f in figures],
        "visible": any(figure.high is not None for figure in figures),
        "color": color,
        "thickness": 1.2,
        "width": 3,
    }


def hover(name: str, reading: Reading, scale: Scale) -> str:
    lines = (name, f"{scale(reading.figure.value)} {scale.unit}", reading.interval(scale))
    return "<br>".join(map(label, lines))


def common_scale(readings: Sequence[Reading]) -> Scale:
    """The one unit for an axis, which suits its far end."""
    return scale_for([max(reading.figure.value for reading in readings)], readings[0].unit)


def far_apart(values: Sequence[float], factor: float = 200) -> bool:
    """Whether the values span so much that they need a logarithmic axis."""
    return min(values) > 0 and max(values) / min(values) >= factor


def bars(found: Sequence[Bar], *, logarithmic: bool = False) -> Json:
    """A horizontal bar chart. On a logarithmic axis a bar's length means nothing, so that gets dots."""
    readings = [bar.reading for bar in found]
    scale = common_scale(readings)
    trace = {
        "x": [reading.figure.value / scale.factor for reading in readings],
        "y": list(range(len(found))),
        "error_x": whiskers(readings, scale),
        "hovertext": [hover(bar.name, bar.reading, bar.reading.scale) for bar in found],
        "hoverinfo": "text",
    }
    colors = [bar.color for bar in found]
    if logarithmic:
        trace |= {"type": "scatter", "mode": "markers", "marker": {"color": colors, "size": 10}}
        xaxis = axis(f"{scale.unit}, logarithmic", type="log", dtick=1)
    else:
        marker = {"color": colors, "cornerradius": 3}
        trace |= {"type": "bar", "orientation": "h", "width": 0.3, "marker": marker}
        xaxis = axis(scale.unit, rangemode="tozero", zeroline=False)
    values = [" ".join(reading.texts) for reading in readings]
    return {
        "data": [trace],
        "layout": rows_layout([bar.name for bar in found], values, xaxis, tracks=logarithmic),
    }
