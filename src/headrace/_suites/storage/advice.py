"""From a run's rows to what to do about them: the costs past 2× with their remedies, then what to use."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator

from headrace._suites.storage.account import megabytes
from headrace._suites.storage.boxes import Boxes, aligned_box, shape_text
from headrace._suites.storage.candidates import candidates
from headrace._suites.storage.config import Json
from headrace._suites.storage.layout import ITEM_SIZES
from headrace._suites.storage.room import size_text

_WORTH_SAYING = 2.0
_MUCH_SMALLER = 0.8
_LAYOUT = ("library", "store_format", "stored_chunks", "shards", "codec")
_TUNING = ("cache_size", "buffer_order", "in_flight")


def advice(rows: list[Json]) -> Iterator[str]:
    races: dict[str, list[Json]] = defaultdict(list)
    for row in rows:  # From the fastest down.
        if row["rank"]:
            races[json.dumps(row["workload"])].append(row)
    warnings = [text for race in races.values() for text in (*_order(race), *_alignment(race))]
    yield from dict.fromkeys(warnings)
    workloads = [race[0]["workload"] for race in races.values()]
    varying = [
        name
        for name in ("cache", "store", "sync", "shape", "dtype")
        if len({str(w[name]) for w in workloads}) > 1
    ]
    sentences = dict.fromkeys(_recommendation(race, varying) for race in races.values())
    if sentences:
        yield "Recommendation. " + " ".join(sentences)


def _gains(row: Json, change: str) -> dict[str, float]:
    found = {phase: row["metrics"].get(f"{phase}_gain_if_{change}", 0) for phase in ("write", "read")}
    return {phase: gain for phase, gain in found.items() if gain > _WORTH_SAYING}


def _costs(gains: dict[str, float]) -> str:
    return " and ".join(f"{gain:,.1f}× in {phase}s" for phase, gain in gains.items())


def _order(race: list[Json]) -> Iterator[str]:
    row = max(race, key=lambda row: max(_gains(row, "reordered").values(), default=0))
    if gains := _gains(row, "reordered"):
        params = row["params"]
        now, other = ("C", "F") if params["buffer_order"] == "C" else ("F", "C")
        fastest = "first" if other == "F" else "last"
        yield (
            f"Warning: with {params['library']}, {now}-order buffers cost {_costs(gains)}. "
            f"The store keeps its {fastest} axis contiguous, "
            f"so that time goes on transposing. Use {other}-order arrays: --buffer-order {other}."
        )


def _alignment(race: list[Json]) -> Iterator[str]:
    """From a trial's own probe, or else from a case that differs only in its chunks."""

    def others(row: Json) -> list[object]:
        return [
            row["params"][name] for name in (*_LAYOUT, *_TUNING) if name not in ("stored_chunks", "shards")
        ]

    def amplification(row: Json) -> float:
        return float(row["metrics"][f"{row['measurement']}_amplification"])

    for row in sorted(race, key=lambda row: "is_present_layout" not in row["metrics"]):
        params, phase = row["params"], row["measurement"]
        better = next(other for other in race if others(other) == others(row))
        chunks = shape_text(params["stored_chunks"])
        if better["rate"] > _WORTH_SAYING * row["rate"] and amplification(row) > 1.2 * amplification(better):
            gains = {phase: better["rate"] / row["rate"]}
            remedy = "Store it in chunks that suit the box, as recommended below."
        elif gains := _gains(row, "aligned"):
            phase = max(gains, key=gains.__getitem__)
            unit = (phase == "write" and params["shards"]) or params["stored_chunks"]
            box = aligned_box(params["box"], unit, params["shape"])
            remedy = f"Use boxes of whole chunks on the chunk grid, such as {shape_text(box)} in sequence."
            if (suited := _suited(params)) and suited != chunks:
                remedy += f" Or store it in chunks that suit the box, such as {suited}."
        else:
            continue
        yield (
            f"Warning: boxes of {shape_text(params['box'])} are misaligned with chunks of {chunks}, "
            f"so a {phase} touches {row['metrics'][f'{phase}_amplification']:,.1f}× its bytes. "
            f"With {params['library']} that costs {_costs(gains)}. {remedy}"
        )
        return


def _suited(params: Json) -> str | None:
    """The largest candidate that would halve the amplification."""
    boxes = Boxes(tuple(params["shape"]), tuple(params["box"]), params["strategy"])
    limit = boxes.amplification(params["stored_chunks"]) / 2
    shapes = [c for c in candidates(boxes, ITEM_SIZES[params["dtype"]]) if boxes.amplification(c) <= limit]
    return shape_text(shapes[-1]) if shapes else None


def _recommendation(race: list[Json], varying: list[str]) -> str:
    best, params = race[0], race[0]["params"]
    where = "".join(f", {name}={_text(params[name])}" for name in varying)
    task = f"For {params['strategy']} {best['measurement']}s of {shape_text(params['box'])}{where}"
    if len(race) == 1:
        if _gains(best, "reordered") or _gains(best, "aligned"):
            return "Apply the remedies above, and measure again."
        return (
            "Neither buffer order nor alignment was found to cost more than 2×. "
            "To look for a faster layout, race some: --library all, or --data with --box."
        )
    present = next((row for row in race if "is_present_layout" in row["metrics"]), None)
    if present and present["rank"] == 1:
        text = (
            f"{task}, keep your present layout: at {megabytes(present['rate'])} MB/s, none is clearly faster."
        )
        best = present
    else:
        against, name = (present, "your present layout") if present else (race[-1], "the slowest")
        text = (
            f"{task}, use {_described(best, race)}: {megabytes(best['rate'])} MB/s, "
            f"{best['rate'] / against['rate']:,.1f}× as fast as {name}"
        )
        text += f", at {_ratio(_size(best) / _size(present))}× its size" if present else ""
        tied = sum(row["rank"] == 1 for row in race) - 1
        text += f" (tied with {tied} other{'s' * (tied > 1)})." if tied else "."
    if params["data"]:
        smaller = (row for row in race if _size(row) < _MUCH_SMALLER * _size(best))
        if (small := next(smaller, None)) and small is not present:
            text += (
                f" To save space, use {_described(small, race)}: {megabytes(small['rate'])} MB/s, in "
                f"{size_text(_size(small))} instead of {size_text(_size(best))}."
            )
        if params["cache"] == "warm":
            text += " If your array is larger than memory, confirm it with --cache cold."
    return text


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
