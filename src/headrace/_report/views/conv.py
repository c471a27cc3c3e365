"""The convolution race: three algorithms side by side, then every contender's phases as stacked bars."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from headrace._report.units import Scale, number
from headrace._report.views import figures, parts
from headrace._report.views.lines import is_number
from headrace._report.views.parts import TONES, Json
from headrace._report.views.ranking import why_absent
from headrace._report.views.readings import speed
from headrace._report.views.scene import Scene, first_of_each, setting
from headrace._results.ranking import Entry, race_of
from headrace._tiles import objection

KNOBS = {"library", "algorithm"}

_OURS = "headrace"
_ALGORITHMS = {"ft-8x8": "FFT 8×8", "ft-16x16": "FFT 16×16", "wt-8x8": "Winograd 8×8"}
_PHASES = {
    "input_transform": "var(--series-6)",
    "kernel_transform": "var(--series-1)",
    "output_transform": "var(--series-2)",
    "block_multiplication": "var(--series-0)",
}
_REST = "Not split into phases"


def sections(scene: Scene) -> Iterator[Json | None]:
    having = [setting(e, "library") for e in scene.entries if setting(e, "algorithm") in _ALGORITHMS]
    library = having[0] if having and _OURS not in having else _OURS
    own = (entry for entry in scene.entries if setting(entry, "library") == library)
    fastest = first_of_each(own, lambda entry: setting(entry, "algorithm"))
    three = [entry.case for algorithm, entry in fastest.items() if algorithm in _ALGORITHMS]
    ranked = race_of(three).ranked if three else []
    leaders = [setting(entry, "algorithm") for entry in ranked if entry.rank == 1 and ranked[1:]]
    workload = scene.sheet.races[0].workload
    cards = [
        _card(algorithm, fastest.get(algorithm), _objection(library, algorithm, workload), leaders)
        for algorithm in _ALGORITHMS
    ]
    yield parts.cards(
        "algorithms",
        cards,
        "Algorithms",
        f"A call in {library}. Each time is a median, so phases need not add up to the total.",
    )
    yield parts.charts([_stacks(scene)])


def _objection(library: object, algorithm: str, workload: Mapping[str, Any]) -> str | None:
    """The suite leaves out an algorithm that does not apply, and so records no reason."""
    kernel = workload.get("kernel_size")
    if not (isinstance(kernel, list) and kernel and all(map(is_number, kernel))):
        return None
    return objection(str(library), algorithm, kernel, workload.get("stride", 1))


def _title(phase: str) -> str:
    return phase.replace("_", " ").capitalize()


def _card(algorithm: str, entry: Entry | None, unsuited: str | None, leaders: list[str]) -> Json:
    title = _ALGORITHMS[algorithm]
    if not (entry and entry.timings):
        if unsuited:
            return parts.card(title, detail=f"{unsuited}.", badge="does not apply")
        status, reason = why_absent(entry) if entry else ("not raced", "This run did not ask for it.")
        return parts.card(title, detail=reason, badge=status, tone=TONES.get(status, ""))
    reading, phases, outcome = speed(entry.timings[0]), entry.case.phases(), entry.case.outcome
    scale, whole = reading.scale, sum(phases.values()) or 1.0
    shares = [
        {
            "name": _title(phase),
            "value": f"{scale(phases[phase])} {scale.unit}",
            "share": phases[phase] / whole,
            "color": color,
        }
        for phase, color in _PHASES.items()
        if phase in phases
    ]
    facts = []
    if gflops := entry.metrics.get("gflops"):
        facts.append(("Rate", f"{number(gflops.value)} GFLOP/s"))
    if error := entry.metrics.get("error"):
        facts.append(("Relative error", f"{error.value:.1e}"))
    badge, tone = ("Tied" if leaders[1:] else "Fastest", "best") if algorithm in leaders else ("", "")
    if outcome.status != "ok":
        badge, tone = outcome.status, "bad"
    detail = " · ".join(filter(None, [outcome.reason, reading.interval()]))
    return parts.card(
        title,
        scale(reading.figure.value),
        scale.unit,
        detail,
        tone=tone,
        badge=badge,
        parts=shares,
        facts=facts,
    )


def _stacks(scene: Scene) -> Json | None:
    if not (entries := scene.ranked[: figures.MOST_BARS]):
        return None
    names, readings = list(map(_name(scene), entries)), [speed(entry.timings[0]) for entry in entries]
    scale = figures.common_scale(readings)
    splits = list(map(_split, entries))
    colors = {_title(phase): color for phase, color in _PHASES.items()} | {_REST: figures.NEUTRAL}
    legend = {name: color for name, color in colors.items() if any(split.get(name) for split in splits)}
    traces = [
        _segment(name, color, [split.get(name, 0) for split in splits], scale)
        for name, color in legend.items()
    ]
    totals = {
        "type": "scatter",
        "mode": "markers",
        "x": [reading.figure.value / scale.factor for reading in readings],
        "y": list(range(len(entries))),
        "marker": {"opacity": 0},
        "error_x": figures.whiskers(readings, scale),
        "hovertext": [figures.hover(name, r, r.scale) for name, r in zip(names, readings, strict=True)],
        "hoverinfo": "text",
    }
    values = [f"{r.scale(r.figure.value)} {r.scale.unit}" for r in readings]
    xaxis = figures.axis(scale.unit, rangemode="tozero", zeroline=False)
    figure = {"data": [*traces, totals], "layout": figures.rows_layout(names, values, xaxis, barmode="stack")}
    about = "Time of a call, beside the rivals. Lower is better."
    about += f" The fastest {len(entries)} of {len(scene.ranked):,}." * (len(entries) < len(scene.ranked))
    return figures.chart("Where the time goes", about, figure, legend=legend, width="whole")


def _name(scene: Scene) -> Callable[[Entry], str]:
    """Says which leave the kernel transform out of their time, since the bars would not show it."""

    def name(entry: Entry) -> str:
        own = scene.sheet.name(entry) if scene.entries[1:] else setting(entry, "algorithm")
        return own + " (kernel kept)" * (setting(entry, "kernel_transform") == "kept" and "kept" not in own)

    return name


def _split(entry: Entry) -> dict[str, float]:
    """Seconds that add up to the total. Each phase is a median of its own, so their sum can pass it."""
    total = entry.timings[0].seconds.value
    phases = {phase: seconds for phase, seconds in entry.case.phases().items() if phase in _PHASES}
    fit = total / max(total, sum(phases.values()))
    split = {_title(phase): seconds * fit for phase, seconds in phases.items()}
    return split | {_REST: max(0.0, total - sum(split.values()))}


def _segment(name: str, color: str, seconds: list[float], scale: Scale) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "width": 0.3,
        "x": [value / scale.factor for value in seconds],
        "y": list(range(len(seconds))),
        "marker": {"color": color},
        "hovertext": [f"{name}<br>{scale(value)} {scale.unit}" for value in seconds],
        "hoverinfo": "text",
    }
