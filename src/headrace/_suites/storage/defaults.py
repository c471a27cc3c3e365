"""What is left unsaid. With ts_benchmark's flags the defaults are its own; plain flags get a race on disk."""

import math
from pathlib import Path
from typing import Any

import headrace as hr
from headrace._machine import usable_cores
from headrace._suites.storage import spec, user_data
from headrace._suites.storage.boxes import Boxes, Shape, Strategy, clipped, completed, cube_of, shape_text
from headrace._suites.storage.candidates import candidates
from headrace._suites.storage.config import Json
from headrace._suites.storage.layout import ITEM_SIZES, Codec, Format, default_shards
from headrace._suites.storage.libraries import LIBRARIES

SHAPE, DTYPE = (1024, 1024, 1024, 1), "uint8"
PRESETS = {
    "overview": {
        "shape": (256, 512, 512),
        "box": [(64, 64, 64), (1, 512, 512)],
        "library": list(LIBRARIES),
        "stored_chunks": [(64, 64, 64), (1, 512, 512)],
    }
}

_REPEATS = {"repeat_reads", "repeat_writes"}
_TS_BENCHMARK = _REPEATS | {
    *("tensorstore_spec", "context_spec", "strategy", "chunk_shape", "chunk_bytes"),
    *("total_read_bytes", "total_write_bytes", "alsologtostderr"),
}
_ARRAY = {"data", "shape", "dtype", "store_format", "stored_chunks", "shards", "codec"}
_PLAIN_DEFAULTS = {"store": "disk", "total_read_bytes": "auto", "repeat_reads": 3}
_CHUNK_ELEMENTS = 64**3
_BYTES_IN_FLIGHT = 256 << 20


def for_flags(flags: frozenset[str], preset: str | None) -> hr.Defaults:
    _refuse_together(
        flags, preset, "tensorstore_spec", _ARRAY | {"store", "folder"}, "describes the whole array"
    )
    _refuse_together(flags, preset, "data", {"dtype"}, "brings its own array")
    _refuse_together(flags, None, "box", {"chunk_shape", "chunk_bytes"}, "sets the box of each operation")
    if preset or flags <= {"folder"}:
        if flags & {"chunk_shape", "chunk_bytes"}:
            raise ValueError("the preset has boxes of its own; replace them with --box")
        return hr.Defaults(preset=preset or "overview", rounds=3, axes=_PLAIN_DEFAULTS)
    rounds = 1 if flags & _REPEATS or flags <= _TS_BENCHMARK | {"overwrite"} else None
    if "tensorstore_spec" in flags:
        return hr.Defaults(rounds=rounds)
    if flags & (_ARRAY | {"library", "box"}):
        return hr.Defaults(rounds=rounds, axes=_PLAIN_DEFAULTS)
    store = "disk" if flags & {"folder", "cache", "sync"} else "memory"
    return hr.Defaults(rounds=rounds, axes={"store_format": "n5", "store": store})


def geometry(
    tensorstore_spec: Json | None,
    context_spec: Json | None,
    data: Path | None,
    shape: Shape | None,
    dtype: str | None,
    box: Shape | None,
    chunk_shape: Shape | None,
    chunk_bytes: int | None,
) -> dict[str, Any]:
    """The shape and type of the array that is raced, and the box."""
    theirs = user_data.layout_at(data) if data else None
    known = spec.describe(tensorstore_spec, context_spec).layout if tensorstore_spec is not None else theirs
    whole, dtype = (known.shape, known.dtype) if known else (shape or SHAPE, dtype or DTYPE)
    flag, sides = ("--box", box) if box else ("--chunk_shape", chunk_shape)
    if not sides and not chunk_bytes:
        raise ValueError("--chunk_bytes is 0 and there is no --chunk_shape; one of them must give the box")
    box = completed(flag, sides, whole) if sides else cube_of((chunk_bytes or 0) // ITEM_SIZES[dtype], whole)
    if theirs and shape:
        shape = clipped(completed("--shape", shape, whole), whole)
    shape = (shape or user_data.part_for(theirs, clipped(box, whole))) if theirs else whole
    for limit in (whole, shape):
        if clipped(box, limit) != box:
            raise ValueError(
                f"{flag}: the box of each operation, {shape_text(box)}, is larger than the array, "
                f"{shape_text(limit)}; shrink it, or write 0 for a whole dimension"
            )
    return {"shape": shape, "dtype": dtype, "box": box, "chunk_bytes": None if sides else chunk_bytes}


def library(data: Path | None, store_format: Format | None = None) -> str:
    wanted = store_format or (user_data.layout_at(data).format if data else None)
    return "h5py" if wanted == "hdf5" else "tensorstore"


def store_format(tensorstore_spec: Json | None, data: Path | None, library: str) -> Format | None:
    own, present = LIBRARIES[library].formats, user_data.layout_at(data).format if data else None
    return None if tensorstore_spec is not None else present if present in own else own[0]


def stored_chunks(
    tensorstore_spec: Json | None,
    context_spec: Json | None,
    data: Path | None,
    shape: Shape | None,
    dtype: str | None,
    box: Shape | None,
    chunk_shape: Shape | None,
    chunk_bytes: int | None,
    strategy: Strategy,
) -> list[Shape]:
    """The present chunks; with --data or --box, also those that suit the box."""
    if tensorstore_spec is not None:
        return [spec.describe(tensorstore_spec, context_spec).layout.chunks]
    array = geometry(None, None, data, shape, dtype, box, chunk_shape, chunk_bytes)
    present = user_data.layout_at(data).chunks if data else cube_of(_CHUNK_ELEMENTS, array["shape"])
    suited = candidates(Boxes(array["shape"], array["box"], strategy), ITEM_SIZES[array["dtype"]])
    if data and not user_data.layout_at(data).codec:
        return suited
    return [present, *suited] if data or box else [present]


def codec(tensorstore_spec: Json | None, data: Path | None, stored_chunks: Shape) -> list[Codec | None]:
    """Only real data says anything about codecs. gzip, the slowest, races only as the present layout."""
    if not data:
        return ["raw" if tensorstore_spec is None else None]
    present = user_data.layout_at(data)
    racing: list[Codec | None] = ["raw", "zstd", "blosc"]
    if not present.codec or stored_chunks != present.chunks:
        return racing
    return [present.codec] if math.prod(stored_chunks) == 1 else [present.codec, *racing]


def storage(
    tensorstore_spec: Json | None,
    context_spec: Json | None,
    data: Path | None,
    shape: Shape,
    dtype: str,
    store: str,
    store_format: Format | None,
    stored_chunks: Shape,
    shards: Shape | None,
) -> dict[str, Any]:
    """Where the array lies, and its chunks and shards in full. The user's own are never cut to the array."""
    if tensorstore_spec is not None:
        described = spec.describe(tensorstore_spec, context_spec)
        return {"store": "disk" if described.folder else "memory", "shards": described.layout.shards}
    present = user_data.layout_at(data) if data else None
    chunks = completed("--stored-chunks", stored_chunks, shape)
    if not present or chunks != present.chunks:
        chunks = clipped(chunks, shape)
    if store_format != "zarr3-sharded":
        return {"stored_chunks": chunks, "shards": None}
    if not shards and present and present.chunks == chunks:
        shards = present.shards
    shards = (
        completed("--shards", shards, shape) if shards else default_shards(shape, chunks, ITEM_SIZES[dtype])
    )
    return {"stored_chunks": chunks, "shards": shards}


def conditions(
    tensorstore_spec: Json | None,
    context_spec: Json | None,
    store: str,
    cache: str | None,
    sync: bool | None,
    total_write_bytes: int | str,
    repeat_writes: int,
) -> dict[str, Any]:
    """The page cache and syncing are named wherever they play a part, and nowhere else."""
    if sync is None:
        sync = spec.own_sync(tensorstore_spec, context_spec) is not False
    return {
        "cache": (cache or "warm") if store == "disk" or cache == "cold" else None,
        "sync": sync if store == "disk" and total_write_bytes and repeat_writes else None,
    }


def in_flight(library: str, box: Shape, dtype: str, in_flight: int | None) -> dict[str, int]:
    """Enough to keep every core busy, unless the boxes are huge."""
    fitting = max(1, _BYTES_IN_FLIGHT // (math.prod(box) * ITEM_SIZES[dtype]))
    wanted = in_flight or min(max(8, 2 * usable_cores()), fitting)
    return {"in_flight": wanted if LIBRARIES[library].concurrent else 1}


def _refuse_together(
    flags: frozenset[str], preset: str | None, name: str, others: set[str], why: str
) -> None:
    clashing = sorted(flags & others) + ["preset"] * bool(preset)
    if name in flags and clashing:
        spelt = clashing[0] if clashing[0] in _TS_BENCHMARK else clashing[0].replace("_", "-")
        raise ValueError(f"--{name} {why}, so it does not go with --{spelt}; leave one out")
