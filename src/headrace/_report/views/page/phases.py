"""Where the time goes: cards side by side, and stacked bars."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from headrace import page
from headrace._report.text import value_text
from headrace._report.units import Scale, scale_for
from headrace._report.views import figures, parts
from headrace._report.views.page.ranking import why_absent
from headrace._report.views.page.scene import Scene, caveat_kinds, first_of_each, phrase, spoken
from headrace._report.views.parts import TONES, Json
from headrace._report.views.readings import Reading
from headrace._results.ranking import Entry, race_of

_MOST_ROWS = 8
_MOST_CARDS_IN_A_ROW = 6
_ROUNDING = 1e-6
_REST = "Not split into phases"


def side_by_side(part: page.SideBySide, scene: Scene) -> Iterator[Json]:
    """A row of cards for each setting of the other knobs, so that only like stands beside like."""

    def value_of(entry: Entry) -> str:
        return value_text(scene.axes_of(entry.case).get(part.knob))

    labels = part.values or {value: value for value in sorted(map(value_of, scene.entries))}
    labels = dict(list(labels.items())[:_MOST_CARDS_IN_A_ROW])
    entries = [entry for entry in scene.entries if value_of(entry) in labels]
    contender = ""
    if part.knob not in scene.contender_axes:
        present = [scene.contender(entry.case) for entry in entries]
        contender = (part.contender or "") if part.contender in present or not present else present[0]
        entries = [entry for entry in entries if scene.contender(entry.case) == contender]
    rows: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        others = {name: value for name, value in scene.setting(entry.case).items() if name != part.knob}
        rows[phrase(others)].append(entry)
    # A setting at which nothing ran, or will, gets a row only if there is no other.
    raced = [setting for setting, own in rows.items() if not all(e.case.blocked for e in own)]
    for setting in sorted(raced[:_MOST_ROWS]) or list(rows)[:1] or [""]:
        row = first_of_each(rows.get(setting, ()), value_of)
        ranked = race_of([entry.case for entry in row.values()]).ranked if row else []
        leaders = [value_of(entry) for entry in ranked if entry.rank == 1 and len(ranked) > 1]
        colors = _colors(list(row.values()), scene)
        cards = []
        for value, label in labels.items():
            card = _card(label, row.get(value), colors, part, scene)
            if value in leaders:
                card |= {"badge": "Tied" if len(leaders) > 1 else "Fastest", "tone": "best"}
            cards.append(card)
        about = [", ".join(filter(None, [contender, setting])) + "."] if contender or setting else []
        if colors:
            about.append("Each time is a median, so phases need not add up to the total.")
        if len(raced) > _MOST_ROWS:
            about.append(f"One of the {_MOST_ROWS} fastest of {len(raced):,} settings.")
        if section := parts.cards("side-by-side", cards, part.title, " ".join(about)):
            yield section


def charts(part: page.Phases, scene: Scene) -> Iterator[Json]:
    if not (entries := scene.ranked[: figures.MOST_BARS]):
        return
    names = [_name(entry, part.mark, scene) for entry in entries]
    # Where a knob changes the work of a call, times can be set side by side only for a unit of that work.
    totals = [Reading(e.cost if scene.by_rate else e.timings[0].seconds, "s") for e in entries]
    scale = figures.common_scale(totals)
    colors = _colors(entries, scene)
    splits = [_split(e, total.figure.value, colors) for e, total in zip(entries, totals, strict=True)]
    colors = {_title(phase): color for phase, color in colors.items()} | {_REST: figures.NEUTRAL}
    legend = {name: color for name, color in colors.items() if any(split.get(name) for split in splits)}
    traces = [
        _segment(name, color, [split.get(name, 0) for split in splits], scale)
        for name, color in legend.items()
    ]
    ends = {
        "type": "scatter",
        "mode": "markers",
        "x": [total.figure.value / scale.factor for total in totals],
        "y": list(range(len(entries))),
        "marker": {"opacity": 0},
        "error_x": figures.whiskers(totals, scale),
        "hovertext": [figures.hover(name, t, t.scale) for name, t in zip(names, totals, strict=True)],
        "hoverinfo": "text",
    }
    values = [" ".join(total.texts) for total in totals]
    xaxis = figures.axis(scale.unit, rangemode="tozero", zeroline=False)
    figure = {"data": [*traces, ends], "layout": figures.rows_layout(names, values, xaxis, barmode="stack")}
    about = f"Time per {'unit of work' if scene.by_rate else entries[0].timings[0].per}. Lower is better."
    if len(entries) < len(scene.ranked):
        about += f" The fastest {len(entries)} of {len(scene.ranked):,}."
    yield figures.chart(part.title, about, figure, legend=legend, width="whole")


def _title(phase: str) -> str:
    return spoken(phase).capitalize()


def _colors(entries: Sequence[Entry], scene: Scene) -> dict[str, str]:
    """The phases of `entries`, each with the colour that it has all over the page."""
    own = {phase for entry in entries for phase in entry.case.phases()}
    return {phase: figures.series_color(place) for place, phase in enumerate(scene.phases) if phase in own}


def _card(
    label: str, entry: Entry | None, colors: Mapping[str, str], part: page.SideBySide, scene: Scene
) -> Json:
    if not (entry and entry.timings):
        status, reason = why_absent(entry) if entry else ("not raced", "No case ran with these settings.")
        return parts.card(label, detail=reason, badge=status, tone=TONES.get(status, ""))
    reading, phases, outcome = scene.speed(entry), entry.case.phases(), entry.case.outcome
    scale, whole = scale_for([entry.timings[0].seconds.value], "s"), sum(phases.values()) or 1.0
    shares = [
        {
            "name": _title(phase),
            "value": f"{scale(phases[phase])} {scale.unit}",
            "share": phases[phase] / whole,
            "color": color,
        }
        for phase, color in colors.items()
        if phase in phases
    ]
    detail = " · ".join(filter(None, [outcome.reason, reading.interval(), *caveat_kinds(entry)]))
    card = parts.card(label, *reading.texts, detail, parts=shares, facts=scene.facts(entry, part.figures))
    return card if outcome.status == "ok" else card | {"badge": outcome.status, "tone": "bad"}


def _name(entry: Entry, mark: Mapping[str, str], scene: Scene) -> str:
    name = scene.sheet.name(entry) if len(scene.entries) > 1 else scene.name(entry)
    settings = entry.case.settings
    marked = {knob: value for knob, value in mark.items() if value_text(settings.get(knob)) == value}
    unsaid = {knob: value for knob, value in marked.items() if value not in name}
    return " · ".join(filter(None, [name, phrase(unsaid), *caveat_kinds(entry)]))


def _split(entry: Entry, total: float, drawn: Mapping[str, str]) -> dict[str, float]:
    """Seconds that add up to `total`. Each phase is a median of its own, so their sum can pass the whole."""
    phases = {phase: seconds for phase, seconds in entry.case.phases().items() if phase in drawn}
    fit = total / max(entry.timings[0].seconds.value, sum(phases.values()))
    split = {_title(phase): seconds * fit for phase, seconds in phases.items()}
    rest = total - sum(split.values())
    return split | {_REST: rest if rest > total * _ROUNDING else 0.0}


def _segment(name: str, color: str, seconds: list[float], scale: Scale) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "width": 0.3,
        "x": [value / scale.factor for value in seconds],
        "y": list(range(len(seconds))),
        "marker": {"color": color},
        "hovertext": [f"{figures.label(name)}<br>{scale(value)} {scale.unit}" for value in seconds],
        "hoverinfo": "text",
    }
