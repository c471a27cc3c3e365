"""The storage race: throughput by library, by layout and by strategy."""

from collections.abc import Iterator, Mapping
from typing import Literal

from headrace._report.text import value_text
from headrace._report.units import scale_for
from headrace._report.views import figures, parts
from headrace._report.views.figures import Bar
from headrace._report.views.parts import Json
from headrace._report.views.readings import speed
from headrace._report.views.scene import Scene, first_of_each, setting
from headrace._results.ranking import Entry, races

KNOBS = {"library", "stored_chunks"}

_LAYOUT = ("store_format", "stored_chunks", "shards", "codec")
_METRICS = {
    "read_amplification": ("Read amplification", "Bytes touched for each byte asked for"),
    "write_amplification": ("Write amplification", "Bytes touched for each byte written"),
    "size_on_disk": ("Size on disk", "Of the fastest layout"),
    "size_in_memory": ("Size in memory", "Of the fastest layout"),
}


def sections(scene: Scene) -> Iterator[Json | None]:
    if not (ranked := scene.ranked):
        return
    colors, phase = scene.colors("library"), ranked[0].timings[0].name.capitalize()
    yield parts.cards("headlines", list(_cards(ranked[0])))
    libraries = first_of_each(ranked, _library)
    layouts = first_of_each(ranked, _layout)
    shown = {f"{name} · {_library(e)}" if len(libraries) > 1 else name: e for name, e in layouts.items()}
    strategies = _strategies(scene)
    lack = "This needs a sweep that the run lacks: `--strategy random,sequential`."
    yield parts.charts(
        [
            _bars(f"{phase} throughput by library", "Each with its fastest layout.", libraries, colors),
            _bars(
                f"{phase} throughput by strategy", "Each library's fastest.", strategies, colors, lack=lack
            ),
            _bars(
                f"{phase} throughput by layout",
                "Each with its fastest library.",
                shown,
                colors,
                width="whole",
            ),
        ]
    )


def _library(entry: Entry) -> str:
    return setting(entry, "library")


def _layout(entry: Entry) -> str:
    knobs = entry.case.knobs
    return " ".join(value_text(knobs[name]) for name in _LAYOUT if knobs.get(name) is not None)


def _cards(best: Entry) -> Iterator[Json]:
    for place, timing in enumerate(best.timings[:2]):
        rate = speed(timing, as_rate=True)
        label = f"Its {timing.name}" if place else f"Fastest {timing.name}"
        detail = rate.interval() if place else f"{_library(best)}, {_layout(best)}"
        figure = rate.scale(rate.figure.value)
        yield parts.card(label, figure, rate.scale.unit, detail, tone="" if place else "best")
    for name, (label, detail) in _METRICS.items():
        if metric := best.metrics.get(name):
            scale = scale_for([metric.value], metric.unit)
            yield parts.card(label, scale(metric.value), scale.unit, detail)


def _strategies(scene: Scene) -> dict[str, Entry]:
    """A strategy is a workload, so these come from the races that differ in nothing else."""
    own = scene.sheet.races[0].workload | {"strategy": None}
    found = races(case for case in scene.relatives if case.workload | {"strategy": None} == own)
    if len(found) < 2:
        return {}
    entries = sorted((entry for race in found for entry in race.ranked), key=_library)
    return first_of_each(entries, lambda entry: f"{_library(entry)} · {setting(entry, 'strategy')}")


def _bars(
    title: str,
    about: str,
    entries: Mapping[str, Entry],
    colors: Mapping[str, str],
    *,
    lack: str = "",
    width: Literal["half", "whole"] = "half",
) -> Json:
    first = list(entries.items())[: figures.MOST_BARS]
    found = [Bar(name, speed(e.timings[0], as_rate=True), colors[_library(e)]) for name, e in first]
    if not found:
        return figures.chart(title, lack=lack)
    about += f" The first {len(found)} of {len(entries):,}." * (len(found) < len(entries))
    return figures.chart(title, about, figures.bars(found), width=width)
