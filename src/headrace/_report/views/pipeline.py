"""The pipeline race: the recommended setting, the ranking, and heat maps of parallelism × buffer size."""

from collections.abc import Iterator, Sequence

from headrace._report.text import value_text
from headrace._report.units import quantity
from headrace._report.views import figures, parts
from headrace._report.views.lines import is_number
from headrace._report.views.parts import Json
from headrace._report.views.ranking import Facts, ranking, speedup
from headrace._report.views.readings import Reading, speed
from headrace._report.views.scene import Scene, setting
from headrace._results.ranking import Entry
from headrace._results.tie_break import cheapest

KNOBS = {"library", "parallelism", "buffer_size"}

_MOST_CARDS = 3
_MOST_WRITTEN_COLUMNS = 10
_CELL_HEIGHT = 44


def sections(scene: Scene) -> Iterator[Json | None]:
    if not (ranked := scene.ranked):
        return
    leaders = [entry for entry in ranked if entry.rank == 1]
    case = cheapest([entry.case for entry in leaders])
    chosen = next(entry for entry in leaders if entry.case is case)
    yield parts.cards("headlines", _cards(chosen, len(leaders), ranked[-1]))
    by_library: dict[str, list[Entry]] = {library: [] for library in scene.colors("library")}
    for entry in scene.entries:
        by_library[setting(entry, "library")].append(entry)
    timed = {library: own for library, own in by_library.items() if any(entry.rank for entry in own)}
    maps = (_heat_map(library, own, ranked, chosen) for library, own in timed.items())
    yield parts.charts(maps, "Parallelism × buffer size")
    top = ranked[:_MOST_CARDS]
    about = f"The top {len(top)} of {len(ranked):,} settings."
    if not any(entry is chosen for entry in top):
        top[-1] = chosen
        about = f"The top {len(top) - 1} of {len(ranked):,} settings, and the recommended one."

    def facts(entry: Entry) -> Facts:
        knobs = [
            ("Parallelism", setting(entry, "parallelism")),
            ("Buffer size", setting(entry, "buffer_size")),
        ]
        memory = entry.metrics.get("peak_memory")
        return knobs + ([("Memory", quantity(memory.value, "B"))] if memory else [])

    yield ranking(
        top,
        lambda entry: setting(entry, "library"),
        facts,
        about=f"{about} The table has them all.",
        badge=lambda entry: "Recommended" if entry is chosen else "",
    )


def _rate(entry: Entry) -> Reading:
    return speed(entry.timings[0], as_rate=True)


def _cards(chosen: Entry, tied: int, slowest: Entry) -> list[Json]:
    rate = _rate(chosen)
    parallelism, buffer = setting(chosen, "parallelism"), setting(chosen, "buffer_size")
    why = f"The cheapest of {tied:,} that are tied for fastest" if tied > 1 else "The fastest"
    gain, _, interval = speedup(chosen, slowest).partition(" ")
    return [
        parts.card(
            "Recommended setting",
            setting(chosen, "library"),
            f"parallelism {parallelism}, buffer {buffer}",
            why,
            tone="best",
        ),
        parts.card("Its throughput", rate.scale(rate.figure.value), rate.scale.unit, rate.interval()),
        parts.card("Speed-up", gain, interval, "Over the slowest setting"),
    ]


def _steps(entries: Sequence[Entry], axis: str) -> list[str]:
    """Numbers in order, and then words such as auto."""
    values = {value_text(value := entry.case.knobs.get(axis)): value for entry in entries}
    return sorted(values, key=lambda text: (0, values[text]) if is_number(values[text]) else (1, 0))


def _heat_map(library: str, entries: list[Entry], ranked: list[Entry], chosen: Entry) -> Json:
    """All of a race's maps share the colour scale of `ranked`."""
    columns, rows = _steps(entries, "buffer_size"), _steps(entries, "parallelism")
    ends = [_rate(ranked[-1]), _rate(ranked[0])]
    scale = figures.common_scale(ends)
    rates: list[list[float | None]] = [[None] * len(columns) for _ in rows]
    texts, hovers = ([[""] * len(columns) for _ in rows] for _ in range(2))
    shapes = []
    for entry in entries:
        parallelism, buffer = setting(entry, "parallelism"), setting(entry, "buffer_size")
        x, y = columns.index(buffer), rows.index(parallelism)
        if entry.rank:
            rate = _rate(entry)
            rates[y][x], texts[y][x] = rate.figure.value / scale.factor, scale(rate.figure.value)
            hovers[y][x] = figures.hover(f"parallelism {parallelism}, buffer {buffer}", rate, scale)
        if entry is chosen:
            box = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
            shapes.append(box | {"type": "rect", "line": {"color": "var(--text)", "width": 2}})
    trace = {
        "type": "heatmap",
        "z": rates,
        "zmin": ends[0].figure.value / scale.factor * 0.9,
        "zmax": ends[1].figure.value / scale.factor,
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
    height = min(len(_steps(ranked, "parallelism")) * _CELL_HEIGHT, 600) + 56
    layout = figures.layout(height, _axis("buffer size", columns), _axis("parallelism", rows), shapes=shapes)
    about = f"In {scale.unit}." + " Outlined: recommended." * bool(shapes)
    return figures.chart(library, about, {"data": [trace], "layout": layout}, width="third")


def _axis(title: str, steps: list[str]) -> Json:
    ticks = {"tickvals": list(range(len(steps))), "ticktext": list(map(figures.label, steps))}
    return figures.axis(title, showgrid=False, zeroline=False, showline=False, ticks="", **ticks)
