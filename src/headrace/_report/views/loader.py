"""The loader race: headline cards, a ranked card for each framework, and five charts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from headrace._report.text import counted, value_text
from headrace._report.units import number, quantity, scale_for, span
from headrace._report.verdict import verdict
from headrace._report.views import figures, lines, parts
from headrace._report.views.figures import Bar
from headrace._report.views.lines import Line, Point, is_number
from headrace._report.views.parts import Json
from headrace._report.views.ranking import Facts, ranking, speedup, why_absent
from headrace._report.views.readings import Reading, cores_used, memory, speed
from headrace._report.views.scene import Scene, first_of_each, setting
from headrace._results.case import Case
from headrace._results.ranking import Entry, race_of

KNOBS = {"library", "workers", "batch_size"}

_OURS, _TUNED_PYTORCH = "headrace", "pytorch"
_BANDWIDTH, _INSTRUCTION_SET, _TRANSFORMS = "local read bandwidth", "Instruction set: ", "SIMD transforms: "
_COLD_BANDWIDTH = "cold read bandwidth"
_DIFFERENT_WORK = "does different work"
_SWEEPS = {"workers": "1,2,4,8,16", "batch_size": "8,16,32,64,128,256"}


def sections(scene: Scene) -> Iterator[Json | None]:
    # Of a framework that has no figures, a failure says more than a skip.
    entries = sorted(scene.entries, key=lambda e: not e.timings and e.case.outcome.status == "skipped")
    fastest = race_of([entry.case for entry in first_of_each(entries, _library).values()])
    ranked, colors = fastest.ranked, _colors(scene)
    if latency := scene.sheet.races[0].workload.get("simulated_latency_ms"):
        waiting = f"The latency is simulated: each opening of a file slept for {value_text(latency)} ms."
        yield parts.banner("simulated", f"{waiting} No network storage was measured.")
    yield parts.cards("headlines", [_peak(ranked), _lead(fastest.entries), _bandwidth(scene), _simd(scene)])
    if ranked:  # Between frameworks. The table's verdict is between settings.
        yield parts.statement("verdict", [verdict(fastest, _library)])
    baseline = next((e for e in ranked if _library(e) == _TUNED_PYTORCH), ranked[-1] if ranked else None)
    about = "Each framework at its fastest setting."
    about += f" Speed-ups are over {_library(baseline)}." if baseline and ranked[1:] else ""
    yield ranking(fastest.entries, _library, lambda e: _facts(e, baseline), about=about, colors=colors)
    if not ranked:
        return

    # Memory above all depends on the setting, so a bar must say where it differs from its neighbours'.
    apart = len(set(map(_setting, ranked))) > 1

    def name(entry: Entry) -> str:
        return _library(entry) + f" · {_setting(entry)}" * apart + " · different work" * _differs(entry)

    def bars(title: str, about: str, read: Callable[[Entry], Reading | None]) -> Json:
        found = [Bar(name(e), reading, colors[_library(e)]) for e in ranked if (reading := read(e))]
        figure = figures.bars(found) if found else None
        about += f" With {_setting(ranked[0])}." * (not apart)
        return figures.chart(title, about, figure, lack="This run did not record it.")

    yield parts.charts(
        [
            bars("Throughput by framework", "After the first epoch. Higher is better.", _rate)
            | {"width": "whole"},
            _sweep(scene, "workers", "batch_size", colors),
            _sweep(scene, "batch_size", "workers", colors),
            bars("Memory", "Peak PSS of all its processes. Lower is better.", memory),
            bars("CPU use", "Cores kept busy while it was timed.", cores_used),
        ]
    )


def _library(entry: Entry) -> str:
    return _contender(entry.case)


def _contender(case: Case) -> str:
    """Each loader of the user's own goes by its function."""
    return value_text(case.knobs.get("mine") or case.knobs.get("library"))


def _colors(scene: Scene) -> dict[str, str]:
    """In the order of the plan, so that none changes as results arrive."""
    names = dict.fromkeys(map(_contender, scene.relatives))
    return {name: figures.series_color(place) for place, name in enumerate(names)}


def _rate(entry: Entry) -> Reading:
    return speed(entry.timings[0], as_rate=True)


def _knob(entry: Entry, axis: str) -> str:
    value = setting(entry, axis)
    return f"batch {value}" if axis == "batch_size" else f"{value} worker{'s' * (value != '1')}"


def _setting(entry: Entry) -> str:
    return f"{_knob(entry, 'workers')}, {_knob(entry, 'batch_size')}"


def _differs(entry: Entry) -> bool:
    return any(caveat.startswith(_DIFFERENT_WORK) for caveat in entry.case.caveats)


def _peak(ranked: list[Entry]) -> Json:
    if not ranked:
        return parts.card("Peak throughput", detail="No result yet.")
    best, rate = ranked[0], _rate(ranked[0])
    detail = f"{_library(best)}, {_setting(best)}, after the first epoch"
    detail += f"; it {_DIFFERENT_WORK}" * _differs(best)
    return parts.card("Peak throughput", rate.scale(rate.figure.value), rate.scale.unit, detail, tone="best")


def _lead(entries: list[Entry]) -> Json:
    label, named = "Speed-up over tuned PyTorch", {_library(entry): entry for entry in entries}
    if not (rival := named.get(_TUNED_PYTORCH)):
        return parts.card(label, detail="pytorch is not in this run.")
    if not rival.rank:
        return parts.card(label, detail=f"pytorch: {why_absent(rival)[1]}")
    others = [entry for entry in entries if entry.rank and entry is not rival]
    if not (subject := next((e for e in others if _library(e) == _OURS), others[0] if others else None)):
        return parts.card(label, detail="No other framework has a result.")
    ratio = rival.cost.over(subject.cost)
    detail = f"{_library(subject)} over pytorch" + f"; it {_DIFFERENT_WORK}" * _differs(subject)
    return parts.card(label, f"{number(ratio.value)}×", span(ratio), detail)


def _bandwidth(scene: Scene) -> Json:
    """A run over several data sets has one for each, and its name says which."""
    label, workload = "Local I/O bandwidth", scene.sheet.races[0].workload
    is_cold = workload.get("cache") == "cold"
    start = _COLD_BANDWIDTH if is_cold else _BANDWIDTH
    found = {name: metric for name, metric in scene.record.metrics.items() if name.startswith(start)}
    if not found:
        return parts.card(label, detail="This run did not record it.")
    samples, data = workload.get("samples"), workload.get("data")
    generated = " ".join(filter(None, ["synthetic", workload.get("synthetic"), "data"]))
    source = str(data).rstrip("/").rpartition("/")[2] if data else generated
    count = f" {samples:,} " if is_number(samples) else ""
    name = max(found, key=lambda name: (count in name) + (source in name))
    scale = scale_for([found[name].value], found[name].unit)
    detail = ("Read cold" if is_cold else "Read") + name.removeprefix(start)
    if workload.get("simulated_latency_ms"):
        detail += ", without the simulated latency"
    return parts.card(label, scale(found[name].value), scale.unit, detail)


def _simd(scene: Scene) -> Json:
    isa, transforms = (
        next((note.removeprefix(start) for note in scene.record.notes if note.startswith(start)), "")
        for start in (_INSTRUCTION_SET, _TRANSFORMS)
    )
    if not isa:
        return parts.card("SIMD transforms", detail="This run did not record them.")
    if transforms in ("", "none"):
        return parts.card("SIMD transforms", "0", f"on {isa}")
    return parts.card("SIMD transforms", str(transforms.count(",") + 1), f"on {isa.upper()}", transforms)


def _facts(entry: Entry, baseline: Entry | None) -> Facts:
    error = entry.metrics.get("pixel_error")
    facts = [("Speed-up", speedup(entry, baseline))] if baseline and entry.rank else []
    facts.append(("Pixel error", quantity(error.value, error.unit) if error else "not measured"))
    return [*facts, ("Setting", _setting(entry))]


def _sweep(scene: Scene, axis: str, other: str, colors: Mapping[str, str]) -> Json:
    """With `other` held where `axis` has the most values: in a star-shaped sweep, at its centre."""
    title = f"Throughput against {axis.replace('_', ' ')}"
    slices: dict[str, list[Entry]] = defaultdict(list)
    for entry in scene.ranked:
        if is_number(entry.case.knobs.get(axis)):
            slices[_knob(entry, other)].append(entry)

    def values(held: str, library: str | None = None) -> int:
        return len({e.case.knobs[axis] for e in slices[held] if library in (None, _library(e))})

    usual = max(slices, key=values, default=None)
    if usual is None or values(usual) < 2:
        if len({setting(entry, axis) for entry in scene.entries}) > 1 and scene.run.trials_left:
            return figures.chart(title, lack="Waiting for more results.")
        flag = f"`--{axis.replace('_', '-')} {_SWEEPS[axis]}`"
        return figures.chart(title, lack=f"This needs a sweep that the run lacks, such as {flag}.")
    found, thinned = [], False
    for library, color in colors.items():
        # One without workers ran only with the fewest, which need not be where the others are held.
        held = max(slices, key=lambda held: (values(held, library), held == usual))
        own = sorted((e for e in slices[held] if _library(e) == library), key=lambda e: e.case.knobs[axis])
        shown = lines.few_enough(own)
        thinned |= len(shown) < len(own)
        if points := [Point(e.case.knobs[axis], f"{library}, {_knob(e, axis)}", _rate(e)) for e in shown]:
            found.append(Line(library if held == usual else f"{library} ({held})", color, points))
    figure = lines.lines(found, lines.numeric_axis(axis.replace("_", " "), found))
    about = f"With {usual}." + lines.THINNED * thinned
    machine = scene.run.machine
    if axis == "workers" and machine and any(e.case.knobs[axis] > machine.cores for e in slices[usual]):
        lines.shade_beyond(figure, machine.cores, f"more workers than the {counted(machine.cores, 'core')}")
    return figures.chart(title, about, figure, legend=lines.legend(found))
