"""Heat maps of speed over two knobs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from headrace import page
from headrace._report.text import value_text
from headrace._report.views import figures, lines, parts
from headrace._report.views.lines import is_number
from headrace._report.views.page.scene import Scene, phrase, spoken
from headrace._report.views.parts import Json
from headrace._report.views.readings import speed
from headrace._results.ranking import Entry

_MOST_MAPS = 9
_MOST_STEPS = 24
_MOST_WRITTEN_COLUMNS = 10
_CELL_HEIGHT = 44


def sections(part: page.HeatMaps, scene: Scene) -> Iterator[Json]:
    by_contender: dict[str, list[Entry]] = defaultdict(list, {name: [] for name in scene.colors})
    for entry in scene.entries:
        by_contender[scene.contender(entry.case)].append(entry)
    timed = [(name, own) for name, own in by_contender.items() if any(entry.rank for entry in own)]
    most_rows = len(_steps(scene.ranked, part.rows, scene))
    height = min(most_rows * _CELL_HEIGHT, 600) + 56
    maps = [_heat_map(name, own, height, part, scene) for name, own in timed[:_MOST_MAPS]]
    if section := parts.charts(maps, f"{spoken(part.rows).capitalize()} × {spoken(part.columns)}"):
        about = f"The first {len(maps)} of {len(timed):,}." if len(maps) < len(timed) else ""
        yield section | {"about": about}


def _steps(entries: Sequence[Entry], axis: str, scene: Scene) -> list[str]:
    """The axis's numbers in order, and then its words, such as auto."""
    values = {value_text(value := scene.axes_of(entry.case).get(axis)): value for entry in entries}
    return sorted(values, key=lambda text: (0, values[text]) if is_number(values[text]) else (1, 0))


def _heat_map(name: str, entries: list[Entry], height: int, part: page.HeatMaps, scene: Scene) -> Json:
    every_row, every_column = _steps(entries, part.rows, scene), _steps(entries, part.columns, scene)
    rows, columns = lines.few_enough(every_row, _MOST_STEPS), lines.few_enough(every_column, _MOST_STEPS)
    slowest, fastest = (speed(scene.ranked[end].timings[0], as_rate=True) for end in (-1, 0))
    scale = figures.common_scale([slowest, fastest])
    rates: list[list[float | None]] = [[None] * len(columns) for _ in rows]
    texts = [[""] * len(columns) for _ in rows]
    hovers = [[""] * len(columns) for _ in rows]
    outlines = []
    for entry in entries:
        row, column = (value_text(scene.axes_of(entry.case).get(axis)) for axis in (part.rows, part.columns))
        if not (entry.rank and row in rows and column in columns):
            continue
        x, y = columns.index(column), rows.index(row)
        if rates[y][x] is None:  # Where other knobs vary too, the fastest comes first.
            rate = speed(entry.timings[0], as_rate=True)
            rates[y][x], texts[y][x] = rate.figure.value / scale.factor, scale(rate.figure.value)
            hovers[y][x] = figures.hover(phrase(scene.setting(entry.case)), rate, scale)
        if entry is scene.recommended:
            box = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
            outlines.append(box | {"type": "rect", "line": {"color": "var(--text)", "width": 2}})
    trace = {
        "type": "heatmap",
        "z": rates,
        "zmin": slowest.figure.value / scale.factor * 0.9,
        "zmax": fastest.figure.value / scale.factor,
        "colorscale": [[0, "var(--heat-low)"], [1, "var(--heat-high)"]],
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
        "text": texts,
        "texttemplate": "%{text}" if len(columns) <= _MOST_WRITTEN_COLUMNS else "",
        "textfont": {"color": "var(--text)", "size": 12},
        "hovertext": hovers,
        "hoverinfo": "text",
        "hoverongaps": False,
    }
    layout = figures.layout(height, _axis(part.columns, columns), _axis(part.rows, rows), shapes=outlines)
    about = f"In {scale.unit}."
    if outlines:
        about += " Outlined: recommended."
    if len(rows) < len(every_row) or len(columns) < len(every_column):
        about += " A sample of the settings."
    return figures.chart(name or "Throughput", about, {"data": [trace], "layout": layout}, width="third")


def _axis(name: str, steps: Sequence[str]) -> Json:
    ticks = {"tickvals": list(range(len(steps))), "ticktext": list(map(figures.label, steps))}
    return figures.axis(spoken(name), showgrid=False, zeroline=False, showline=False, ticks="", **ticks)
