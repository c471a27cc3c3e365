"""From a run's rows to advice: the costs past 2× with their remedies, then a layout for each workload.

A workload's layout is chosen first, and all else is worded around that choice, so nothing warns against it.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import headrace as hr
from headrace._suites.storage.account import megabytes
from headrace._suites.storage.boxes import Boxes, aligned_box, shape_text
from headrace._suites.storage.candidates import candidates
from headrace._suites.storage.config import Json
from headrace._suites.storage.layout import ITEM_SIZES
from headrace._suites.storage.room import size_text

_WORTH_SAYING = 2.0
_MORE_AMPLIFIED = 1.2
_MUCH_SMALLER = 0.8
_LAYOUT = ("library", "store_format", "stored_chunks", "shards", "codec")
_TUNING = ("cache_size", "buffer_order", "in_flight")
_OF_THE_BOX = ("box", "strategy", "chunk_shape", "chunk_bytes")


@dataclass(frozen=True)
class _Race:
    rows: list[Json]
    """One workload's ranked rows, from the fastest down."""
    task: str
    """Tells it from the other workloads, such as "random reads of 32x32x32"."""

    @property
    def present(self) -> Json | None:
        """The row that stands for the layout of `--data`."""
        return next((row for row in self.rows if "is_present_layout" in row["metrics"]), None)

    @property
    def chosen(self) -> Json:
        """The row to recommend. A tie is no reason to leave the present layout."""
        present = self.present
        return present if present and present["rank"] == 1 else self.rows[0]

    def note(self, text: str, kind: str, **values: object) -> hr.Note:
        """A paragraph that holds for this workload only."""
        return hr.Note(text, kind=kind, **self.chosen["workload"], **values)


def advice(rows: list[Json]) -> Iterator[str]:
    races = _races(rows)
    for warning in _order_warnings(races):
        yield hr.Note(f"Warning: {warning}", kind="warning")
    for race in races:
        if misaligned := _alignment_warning(race):
            yield race.note(f"Warning: {misaligned}", "warning")
    for race in races:
        knobs = {name: race.chosen["params"][name] for name in (*_LAYOUT, *_TUNING)}
        yield race.note(_recommendation(race), "recommendation", **knobs)
        if len(race.rows) > 1:
            for text in filter(None, [_smaller_layout(race), _further_gain(race)]):
                yield race.note(text, "alternative")
    yield from _general_advice([race.chosen["params"] for race in races if len(race.rows) > 1])


def _races(rows: list[Json]) -> list[_Race]:
    ranked: dict[str, list[Json]] = defaultdict(list)
    for row in rows:
        if row["rank"]:
            ranked[json.dumps(row["workload"])].append(row)
    workloads = [own[0]["workload"] for own in ranked.values()]
    varying = [
        name
        for name in (workloads[0] if workloads else ())
        if name not in _OF_THE_BOX and any(each[name] != workloads[0][name] for each in workloads)
    ]
    races = []
    for own, workload in zip(ranked.values(), workloads, strict=True):
        task = f"{workload['strategy']} {own[0]['measurement']}s of {shape_text(workload['box'])}"
        settings = [f"{name}={_text(workload[name])}" for name in varying if workload[name] is not None]
        races.append(_Race(own, ", ".join([task, *settings])))
    return races


def _gains(row: Json, change: str) -> dict[str, float]:
    """By phase, the speed-ups past 2× that the trial's probe found for this change."""
    found = {phase: row["metrics"].get(f"{phase}_gain_if_{change}", 0) for phase in ("write", "read")}
    return {phase: gain for phase, gain in found.items() if gain > _WORTH_SAYING}


def _costs(gains: dict[str, float]) -> str:
    return " and ".join(f"{gain:,.1f}× in {phase}s" for phase, gain in gains.items())


def _order_warnings(races: list[_Race]) -> Iterator[str]:
    """One for each library, of its worst case. Where both orders raced, the ranking has settled it."""
    costly: dict[str, list[Json]] = defaultdict(list)
    for race in races:
        if len({row["params"]["buffer_order"] for row in race.rows}) == 1:
            for row in race.rows:
                if _gains(row, "reordered"):
                    costly[row["params"]["library"]].append(row)
    for library, rows in costly.items():
        worst = max(rows, key=lambda row: max(_gains(row, "reordered").values()))
        order = worst["params"]["buffer_order"]
        other, axis = ("F", "first") if order == "C" else ("C", "last")
        remedy = f"Use {other}-order arrays: --buffer-order {other}."
        if any(len(race.rows) > 1 for race in races):
            remedy = "The ranking may change with the order, so race both: --buffer-order C,F."
        costs = _costs(_gains(worst, "reordered"))
        if len(rows) > 1:
            costs = f"up to {costs}"
        yield (
            f"with {library}, {order}-order buffers cost {costs}. The store keeps its {axis} axis "
            f"contiguous, so that time goes on transposing. {remedy}"
        )


def _alignment_warning(race: _Race) -> str | None:
    """About the chunks that the user has: those of a single case, or present ones that lost the race."""
    if len(race.rows) == 1:
        row, gains = race.chosen, _gains(race.chosen, "aligned")
        if not gains:
            return None
        remedy = f"Use {_aligned_boxes(row, gains)}."
        if suited := _suited_chunks(race):
            remedy += f" Or store it in chunks that suit the box, such as {suited}."
    elif race.present and race.present["params"]["stored_chunks"] != race.chosen["params"]["stored_chunks"]:
        row, gains = (
            race.present,
            _gain_from_other_chunks(race.present, race) or _gains(race.present, "aligned"),
        )
        if not gains:
            return None
        remedy = "Store it as recommended below."
    else:
        return None
    phase, params = max(gains, key=gains.__getitem__), row["params"]
    return (
        f"{race.task} are misaligned with chunks of {shape_text(params['stored_chunks'])}, "
        f"so a {phase} touches {row['metrics'][f'{phase}_amplification']:,.1f}× its bytes. "
        f"With {params['library']} that costs {_costs(gains)}. {remedy}"
    )


def _gain_from_other_chunks(row: Json, race: _Race) -> dict[str, float]:
    """As `_gains`, but from the fastest case that differs only in its chunks."""
    names = [name for name in (*_LAYOUT, *_TUNING) if name not in ("stored_chunks", "shards")]
    better = next(other for other in race.rows if all(other["params"][n] == row["params"][n] for n in names))
    phase, gain = row["measurement"], better["rate"] / row["rate"]
    excess = row["metrics"][f"{phase}_amplification"] / better["metrics"][f"{phase}_amplification"]
    return {phase: gain} if gain > _WORTH_SAYING and excess > _MORE_AMPLIFIED else {}


def _aligned_boxes(row: Json, gains: dict[str, float]) -> str:
    params, phase = row["params"], max(gains, key=gains.__getitem__)
    unit = params["shards"] if phase == "write" and params["shards"] else params["stored_chunks"]
    box = aligned_box(params["box"], unit, params["shape"])
    return f"boxes of whole chunks on the chunk grid, such as {shape_text(box)} in sequence"


def _suited_chunks(race: _Race) -> str | None:
    """The largest chunks that would halve the chosen ones' amplification, unless such chunks have raced."""
    params = race.chosen["params"]
    boxes = Boxes(tuple(params["shape"]), tuple(params["box"]), params["strategy"])
    limit = boxes.amplification(params["stored_chunks"]) / 2
    if any(boxes.amplification(row["params"]["stored_chunks"]) <= limit for row in race.rows):
        return None
    shapes = [c for c in candidates(boxes, ITEM_SIZES[params["dtype"]]) if boxes.amplification(c) <= limit]
    return shape_text(shapes[-1]) if shapes else None


def _recommendation(race: _Race) -> str:
    chosen, present, start = race.chosen, race.present, f"For {race.task}"
    if len(race.rows) == 1:
        if _gains(chosen, "reordered") or _gains(chosen, "aligned"):
            return f"{start}, apply the remedies above, and measure again."
        return (
            f"{start}, neither buffer order nor alignment was found to cost more than 2×. "
            "To look for a faster layout, race some: --library all, or --data with --box."
        )
    rate = f"{megabytes(chosen['rate'])} MB/s"
    if chosen is present:
        return f"{start}, keep your present layout: at {rate}, none is clearly faster."
    text = f"{start}, use {_described(chosen, race.rows)}: {rate}, "
    if present:
        speedup, size = chosen["rate"] / present["rate"], _ratio(_size(chosen) / _size(present))
        text += f"{speedup:,.1f}× as fast as your present layout, at {size}× its size"
    else:
        text += f"{chosen['rate'] / race.rows[-1]['rate']:,.1f}× as fast as the slowest"
    if tied := sum(row["rank"] == 1 for row in race.rows) - 1:
        text += f" (tied with {tied} {'other' if tied == 1 else 'others'})"
    return f"{text}."


def _smaller_layout(race: _Race) -> str | None:
    """Only the user's own data says anything about sizes."""
    size = _size(race.chosen)
    small = next((row for row in race.rows if _size(row) < _MUCH_SMALLER * size), None)
    if not race.chosen["params"]["data"] or small is None or small is race.present:
        return None
    return (
        f"To save space, use {_described(small, race.rows)}: {megabytes(small['rate'])} MB/s, in "
        f"{size_text(_size(small))} instead of {size_text(size)}."
    )


def _further_gain(race: _Race) -> str | None:
    """What to try next, where even the recommended layout does not fit the box."""
    ideas = []
    if suited := _suited_chunks(race):
        ideas.append(f"Chunks of {suited} did not race, and would touch at most half as many bytes.")
    if gains := _gains(race.chosen, "aligned"):
        ideas.append(f"Using {_aligned_boxes(race.chosen, gains)}, would gain {_costs(gains)}.")
    return " ".join([f"The {race.task} may get faster still.", *ideas]) if ideas else None


def _general_advice(recommended: list[Json]) -> Iterator[str]:
    """What is said once, however many workloads there are."""
    chunks: dict[str, set[str]] = defaultdict(set)
    for params in recommended:
        chunks[repr((params["data"], params["shape"]))].add(shape_text(params["stored_chunks"]))
    if any(len(shapes) > 1 for shapes in chunks.values()):
        yield "These workloads need different chunks, so choose by the one that matters most to you."
    if any(params["data"] and params["cache"] == "warm" for params in recommended):
        yield "If your array is larger than memory, confirm this with --cache cold."


def _described(row: Json, race: list[Json]) -> str:
    """As the flags that measure it again."""
    rivals = [other["params"] for other in race if other["params"]["library"] == row["params"]["library"]]
    names = [*_LAYOUT, *(name for name in _TUNING if any(p[name] != row["params"][name] for p in rivals))]
    given = {name: row["params"][name] for name in names if row["params"][name] is not None}
    if row["params"]["tensorstore_spec"]:
        given = {name: value for name, value in given.items() if name in _TUNING} or {
            "library": "tensorstore"
        }
    return " ".join(f"--{name.replace('_', '-')} {_text(value)}" for name, value in given.items())


def _text(value: object) -> str:
    return shape_text(value) if isinstance(value, list) else str(value)


def _ratio(ratio: float) -> str:
    """With two significant digits at least: oversized chunks can take hundreds of times the room."""
    return f"{ratio:,.{max(2, 1 - math.floor(math.log10(ratio)))}f}"


def _size(row: Json) -> float:
    return float(row["metrics"].get("size_on_disk") or row["metrics"].get("size_in_memory") or 1)
