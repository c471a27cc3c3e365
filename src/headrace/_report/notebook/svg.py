"""Draws the figures of `views/` as SVG, since Plotly's script would add 5 MB to every output.

Places are percentages, so a chart follows the notebook's width while its text keeps its size.
"""

from collections import defaultdict
from collections.abc import Iterator
from html import unescape
from itertools import pairwise
from typing import Any

from headrace._report.notebook.markup import Content, Markup, element
from headrace._report.notebook.scales import Axis
from headrace._report.views.parts import Json

_LETTER_WIDTH = 7
_TITLE_WIDTH = 20
_BOTTOM = 44
_BAR_THICKNESS = 0.3
_INK = "var(--text)"


def plot(figure: Json, title: str) -> Markup:
    layout, traces = figure["layout"], _stacked(figure["data"])
    is_padded = not any(trace["type"] == "heatmap" for trace in traces)
    x, y = (
        Axis(
            layout[f"{name}axis"],
            [value for trace in traces for value in _extent(trace, name)],
            is_upright=name == "y",
            is_padded=is_padded,
        )
        for name in "xy"
    )
    widest = max((len(unescape(text)) for _, text in y.ticks()), default=0)
    left = min(widest, 24) * _LETTER_WIDTH + _TITLE_WIDTH + 8 if widest else 2
    top = layout["margin"]["t"]
    drawing = element(
        "svg",
        _x_axis(x),
        _y_axis(y, left),
        (_shape(shape, x, y) for shape in layout.get("shapes", ()) if shape.get("layer") == "below"),
        (_TRACES[trace["type"]](trace, x, y) for trace in traces),
        (_shape(shape, x, y) for shape in layout.get("shapes", ()) if shape.get("layer") != "below"),
        width="100%",
        height=layout["height"] - top - _BOTTOM,
        role="img",
        aria_label=f"Chart: {title}",
    )
    area = element("div.n-area", drawing, _annotations(layout.get("annotations", []), y))
    return element("div.v-plot", area, style=f"padding:{top}px 12px {_BOTTOM}px {left}px")


def _stacked(traces: list[Json]) -> list[Json]:
    """Gives each bar a `base`, where the bar before it in its row ends, and makes `x` its own end."""
    ends: dict[float, float] = defaultdict(float)
    stacked = []
    for trace in traces:
        if trace["type"] == "bar":
            base = [ends[row] for row in trace["y"]]
            for row, length in zip(trace["y"], trace["x"], strict=True):
                ends[row] += length or 0
            trace = trace | {"base": base, "x": [ends[row] for row in trace["y"]]}
        stacked.append(trace)
    return stacked


def _extent(trace: Json, name: str) -> list[float]:
    """The values that a trace needs room for on one axis."""
    if trace["type"] == "heatmap":
        return [-0.5, len(trace["z"] if name == "y" else trace["z"][0]) - 0.5]
    ends = [end for _, low, high in _intervals(trace, name) for end in (low, high)]
    return [value for value in trace[name] if value is not None] + ends


def _intervals(trace: Json, name: str) -> Iterator[tuple[int, float, float]]:
    whiskers = trace.get(f"error_{name}", {"arrayminus": [], "array": []})
    for place, (below, above) in enumerate(zip(whiskers["arrayminus"], whiskers["array"], strict=True)):
        if (value := trace[name][place]) is not None and (below or above):
            yield place, value - (below or 0), value + (above or 0)


def _line(x1: str, y1: str, x2: str, y2: str, color: str, width: float = 1) -> Markup:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, style=f"stroke:{color};stroke-width:{width}")


def _text(label: str, anchor: str = "middle", **place: object) -> Markup:
    """`label` is as `figures.label` has escaped it for Plotly."""
    return element("text", unescape(label), text_anchor=anchor, dominant_baseline="central", **place)


def _box(
    x: Axis, across: tuple[float, float], down: tuple[float, float], *tip: Content, **rest: object
) -> Markup:
    """A rectangle between two values of `x`, and two shares of the height."""
    (left, right), (top, bottom) = sorted(map(x.share, across)), sorted(down)
    size = {"width": f"{right - left:.2%}", "height": f"{bottom - top:.2%}"}
    return element("rect", tip, x=f"{left:.2%}", y=f"{top:.2%}", **size, **rest)


def _x_axis(x: Axis) -> Iterator[Markup]:
    for value, text in x.ticks():
        if x.settings.get("showgrid", True):
            yield _line(x(value), "0", x(value), "100%", "var(--border)")
        yield _text(text, x=x(value), y="100%", dy=12)
    yield _text(x.settings["title"]["text"], x="50%", y="100%", dy=32)


def _y_axis(y: Axis, left: int) -> Iterator[Markup]:
    for value, text in y.ticks() if y.settings.get("visible", True) else ():
        if y.settings.get("showgrid", True):
            yield _line("0", y(value), "100%", y(value), "var(--border)")
        yield _text(text, "end", x=-6, y=y(value))
    if title := y.settings["title"]["text"]:
        yield element("svg", _text(title, transform="rotate(-90)"), x=8 - left, y="50%")


def _shape(shape: Json, x: Axis, y: Axis) -> Markup:
    top, bottom = (1 - shape[k] if shape.get("yref") == "paper" else y.share(shape[k]) for k in ("y0", "y1"))
    color, width = shape["line"].get("color", "none"), shape["line"]["width"]
    if shape["type"] == "line":
        return _line(x(shape["x0"]), f"{top:.2%}", x(shape["x1"]), f"{bottom:.2%}", color, width)
    style = f"fill:{shape.get('fillcolor', 'none')};stroke:{color};stroke-width:{width}"
    return _box(x, (shape["x0"], shape["x1"]), (top, bottom), style=style, opacity=shape.get("opacity"))


def _annotations(annotations: list[Json], y: Axis) -> Iterator[Markup]:
    """Each line of labels, which stands above its row. As HTML, a long name yields to the value beside it."""
    lines: dict[str, list[Markup]] = defaultdict(list)
    for each in annotations:
        top = f"{1 - each['y']:.2%}" if each.get("yref") == "paper" else y(each["y"])
        lines[top].append(element(f"span.n-{each['xanchor']}", unescape(each["text"])))
    return (element("div.n-labels", labels, style=f"top:{top}") for top, labels in lines.items())


def _own(setting: Any, place: int) -> Any:
    """A setting of a trace, which has either one for all its points or a list."""
    return setting[place] if isinstance(setting, list) else setting


def _tip(text: str | None) -> Content:
    return text and element("title", unescape(text.replace("<br>", "\n")))


def _whiskers(trace: Json, x: Axis, y: Axis) -> Iterator[Markup]:
    for name in "xy":
        for place, low, high in _intervals(trace, name):
            style = trace[f"error_{name}"]
            across, down = x(trace["x"][place]), y(trace["y"][place])
            ends = (x(low), down, x(high), down) if name == "x" else (across, y(low), across, y(high))
            yield _line(*ends, style["color"], style["thickness"])


def _bars(trace: Json, x: Axis, y: Axis) -> Iterator[Markup]:
    half = trace.get("width", _BAR_THICKNESS) / 2
    for place, (base, end, row) in enumerate(zip(trace["base"], trace["x"], trace["y"], strict=True)):
        tip, color = _tip(_own(trace.get("hovertext"), place)), _own(trace["marker"]["color"], place)
        yield _box(
            x, (base, end), (y.share(row - half), y.share(row + half)), tip, rx=2, style=f"fill:{color}"
        )
    yield from _whiskers(trace, x, y)


def _points(trace: Json, x: Axis, y: Axis) -> Iterator[Markup]:
    pairs = enumerate(zip(trace["x"], trace["y"], strict=True))
    points = {place: (x(across), y(down)) for place, (across, down) in pairs if None not in (across, down)}
    for start, end in pairwise(points.values()) if "lines" in trace["mode"] else ():
        yield _line(*start, *end, trace["line"]["color"], trace["line"]["width"])
    yield from _whiskers(trace, x, y)
    marker = trace.get("marker", {})
    for place, (across, down) in points.items() if "markers" in trace["mode"] else ():
        yield element(
            "circle",
            _tip(_own(trace.get("hovertext"), place)),
            cx=across,
            cy=down,
            r=_own(marker.get("size", 6), place) / 2,
            opacity=marker.get("opacity"),
            style=f"fill:{_own(marker.get('color', _INK), place)}",
        )


def _heat_map(trace: Json, x: Axis, y: Axis) -> Iterator[Markup]:
    (_, cold), (_, hot) = trace["colorscale"]
    for row, values in enumerate(trace["z"]):
        for column, value in enumerate(values):
            if value is None:
                continue
            heat = min(1, max(0, (value - trace["zmin"]) / (trace["zmax"] - trace["zmin"] or 1)))
            style = f"fill:color-mix(in srgb,{hot} {heat:.0%},{cold});stroke:var(--surface);stroke-width:3"
            tip, down = _tip(trace["hovertext"][row][column]), (y.share(row - 0.5), y.share(row + 0.5))
            yield _box(x, (column - 0.5, column + 0.5), down, tip, style=style)
            if trace["texttemplate"]:
                yield _text(trace["text"][row][column], x=x(column), y=y(row), style=f"fill:{_INK}")


_TRACES = {"bar": _bars, "scatter": _points, "heatmap": _heat_map}
