"""The storage race: which library and chunk layout read an array fastest. It takes ts_benchmark's flags.

TensorStore uses futures, zarr and zarrs a thread for each operation, and h5py one operation at a time. Unlike
ts_benchmark, the race fills the store first, since unwritten chunks read too fast. It also bounds the
operations in flight, and ignores a spec's `create`, `open` and `delete_existing`.

A spec's folder of other files is refused. An array that the race creates for a spec is kept and marked, and a
later run may replace it unless something else has changed it.
"""

# ruff: noqa: B008 (an axis is declared by a call in the signature)

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import headrace as hr
from headrace._suites.interpreter import lacks, own_python
from headrace._suites.library_axis import library_axis
from headrace._suites.storage import defaults, duration, spec, user_data
from headrace._suites.storage.boxes import Shape, Strategy, rounded_up, shape_text
from headrace._suites.storage.config import Json, StorageConfig, Total
from headrace._suites.storage.form import FORM
from headrace._suites.storage.layout import ITEM_SIZES, Codec, Format, Order, format_lacks
from headrace._suites.storage.libraries import LIBRARIES, not_installed
from headrace._suites.storage.page import PAGE

_TOTAL = "in each repeat: -n is n times the array, and auto is 0.1 s worth."
_ON_DISK = "With the preset, --data, --shape, --box or --library, the default is"


def _optional(help: str, **limits: Any) -> Any:
    """A workload that tables leave out unless it has a value."""
    return hr.workload(None, if_none="", help=help, **limits)


@hr.benchmark(
    page=PAGE, form=FORM, example="--shape 256,256,256 --box 1,0,0 --library all", presets=defaults.PRESETS
)
def storage(
    state: hr.State,
    data: Path | None = _optional("Your Zarr, N5 or HDF5 array. Layouts race on a copy of a part of it."),
    shape: Shape | None = _optional(
        "The array's shape; else 1024,1024,1024,1. With --data, the shape of the copied part.", minimum=1
    ),
    dtype: str | None = _optional("The array's type; else uint8.", choices=ITEM_SIZES),
    box: Shape | None = _optional(
        "What each operation reads or writes. 0 is a whole dimension: 1,0,0 is a plane.", minimum=0
    ),
    strategy: Strategy = hr.workload(
        "random", help="Boxes fall anywhere, or follow a grid in row-major order."
    ),
    store: Literal["memory", "disk"] = hr.workload("memory", help=f"Where the array lies. {_ON_DISK} disk."),
    folder: Path | None = _optional("Where scratch stores go, and so which disk is measured; else TMPDIR."),
    cache: Literal["warm", "cold"] | None = _optional("The page cache before each repeat; else warm."),
    sync: bool | None = _optional("Whether each write waits until it is durable; else true."),
    overwrite: bool | None = _optional("Let writes destroy the values in a spec's existing array."),
    tensorstore_spec: Json | None = _optional("The array, as a TensorStore spec on memory:// or file://."),
    context_spec: Json | None = _optional("TensorStore's context."),
    chunk_shape: Shape | None = _optional(
        "ts_benchmark's name for --box. For the chunks in the store, see --stored-chunks.", minimum=0
    ),
    chunk_bytes: int | None = hr.workload(
        2 << 20,
        minimum=0,
        if_none="",
        help="Without a box's shape, the box is the largest cube of this size.",
    ),
    total_read_bytes: Total = hr.workload(-1, help=f"Bytes read {_TOTAL} {_ON_DISK} auto."),
    total_write_bytes: Total = hr.workload(0, help=f"Bytes written {_TOTAL}"),
    repeat_reads: int = hr.workload(1, minimum=0, help=f"How often the reads are timed. {_ON_DISK} 3."),
    repeat_writes: int = hr.workload(
        0, minimum=0, help="How often the writes are timed, all before the reads."
    ),
    alsologtostderr: bool | None = _optional("Log each repeat as it ends."),
    library: str = library_axis(
        LIBRARIES, defaults.library, help="By default tensorstore, or h5py for HDF5."
    ),
    store_format: Format | None = hr.knob(defaults.store_format, if_none="", help="The format of the store."),
    stored_chunks: Shape = hr.knob(
        defaults.stored_chunks, minimum=0, help="The chunks in the store. With --data or --box, several race."
    ),
    shards: Shape | None = hr.knob(
        None, minimum=0, if_none="", help="The shards of zarr3-sharded; else up to 32 MiB."
    ),
    codec: Codec | None = hr.knob(defaults.codec, if_none="", help="Compression. With --data, several race."),
    cache_size: int | None = hr.knob(
        None,
        minimum=0,
        if_none="",
        help="The size of the library's chunk cache, such as 256MiB; else its own default.",
    ),
    buffer_order: Order = hr.knob("C", help="The order of the arrays that are read and written."),
    in_flight: int | None = hr.knob(
        None,
        minimum=1,
        maximum=1 << 16,
        help="Operations under way at once; else two a core, and at least 8. Also --workers.",
    ),
) -> None:
    """Race libraries and chunk layouts at reading and writing boxes of an array."""
    axes = {name: value for name, value in locals().items() if name != "state"}
    from headrace._suites.storage.trial import race  # Planning does without NumPy.

    race(state, StorageConfig(**axes))


storage.defaults(defaults.for_flags)
storage.amend(defaults.geometry)
storage.amend(defaults.storage)
storage.amend(defaults.conditions)
storage.amend(defaults.in_flight)


@storage.validate
def _times_something(
    total_read_bytes: Total, total_write_bytes: Total, repeat_reads: int, repeat_writes: int
) -> None:
    if not total_read_bytes and not total_write_bytes:
        raise ValueError("--total_read_bytes and --total_write_bytes are both 0; set at least one of them")
    if not (total_read_bytes and repeat_reads) and not (total_write_bytes and repeat_writes):
        phase = "write" if total_write_bytes else "read"
        raise ValueError(
            f"nothing would be timed: --total_{phase}_bytes needs --repeat_{phase}s of at least 1"
        )


@storage.validate
def _fully_described(tensorstore_spec: Json | None, store_format: Format | None, codec: Codec | None) -> None:
    if tensorstore_spec is None and not (store_format and codec):
        raise ValueError("--store-format and --codec cannot be none; for no compression, write --codec raw")


@storage.validate
def _has_a_place(store: str, cache: str | None, folder: Path | None, data: Path | None) -> None:
    if store == "memory" and cache == "cold":
        raise ValueError("--cache cold empties the page cache, but the store is in memory; put it on disk")
    if folder and not folder.is_dir():
        raise ValueError(f"--folder {folder}: no such folder")
    if folder and data and folder.resolve().is_relative_to(data.resolve()):
        raise ValueError(f"--folder {folder} lies inside --data, which is never written to; name another")


@storage.validate
def _context_parses(context_spec: Json | None) -> None:
    if context_spec:
        spec.check_context(context_spec)


@storage.applies
def _library_can(
    library: str,
    tensorstore_spec: Json | None,
    store_format: Format | None,
    store: str,
    cache_size: int | None,
) -> bool | str:
    own = LIBRARIES[library]
    if tensorstore_spec is not None and library != "tensorstore":
        return "only tensorstore takes a spec; describe the array with --shape, --dtype and --stored-chunks"
    if store_format and store_format not in own.formats:
        return f"has only --store-format {' or '.join(own.formats)}"
    if store == "memory" and not own.has_memory_store:
        return "has no store in memory"
    return not cache_size or own.has_cache or "has no chunk cache"


@storage.applies
def _format_can(
    store_format: Format | None, dtype: str, stored_chunks: Shape, shards: Shape | None
) -> bool | str:
    if store_format and format_lacks(store_format, dtype):
        return f"{dtype} cannot be raced in {store_format}"
    if store_format and shards and rounded_up(shards, stored_chunks) != shards:
        return f"--shards {shape_text(shards)} is not a whole number of its stored chunks"
    return True


@storage.applies
def _is_their_own(
    data: Path | None,
    store_format: Format | None,
    stored_chunks: Shape,
    shards: Shape | None,
    codec: Codec | None,
) -> bool | str:
    present = user_data.layout_at(data) if data else None
    own = present and (present.format, present.chunks, present.shards, present.codec)
    fits = codec != "as-is" or own == (store_format, stored_chunks, shards, codec)
    return fits or "--codec as-is races only as the present layout of --data"


@storage.requires
def _installed(library: str) -> str | None:
    """The stores are written in this interpreter, even for a library that races in another."""
    return LIBRARIES[library].missing() or lacks(library, LIBRARIES[library].needs)


@storage.applies
def _filter_installed(library: str, codec: Codec | None) -> bool | str:
    return (library == "h5py" and codec in ("zstd", "blosc") and not_installed("hdf5plugin")) or True


@storage.process
def _process(library: str, folder: Path | None, tensorstore_spec: Json | None) -> hr.Process:
    # glibc's thresholds creep up to these as blocks are freed, so speed would depend on the set-up.
    env = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
    # A place that the user names may be on a shared disk, where hosts would slow or overwrite each other.
    may_be_shared = folder is not None or tensorstore_spec is not None
    return hr.Process(env=env, python=own_python(library), one_host=may_be_shared)


storage.estimate(duration.trial_seconds)


@storage.prepare
def _prepare(run: hr.Preparation) -> Iterator[Json]:
    from headrace._suites.storage.preparing import prepare

    yield from prepare(run)


@storage.conclude
def _conclude(rows: list[Json]) -> Iterator[str]:
    from headrace._suites.storage.account import account
    from headrace._suites.storage.advice import advice

    yield from account(rows)
    yield from advice(rows)
