"""What a reader must know about a run before trusting its figures."""

import math
from collections.abc import Iterator
from pathlib import Path

from headrace._suites import files
from headrace._suites.storage.boxes import shape_text
from headrace._suites.storage.config import StorageConfig
from headrace._suites.storage.layout import Layout

_MOSTLY = 0.9


def before(config: StorageConfig, kind: str, folder: str | None, is_empty: bool) -> Iterator[str]:
    for phase, total in (("write", config.total_write_bytes), ("read", config.total_read_bytes)):
        repeats = config.repeat_writes if phase == "write" else config.repeat_reads
        if total and not repeats and (phase == "write" or total not in (-1, "auto")):
            yield f"Warning: no {phase}s are timed: --total_{phase}_bytes needs --repeat_{phase}s above 0."
    if config.repeat_writes and not config.total_write_bytes:
        yield "Warning: no writes are timed: --repeat_writes needs a --total_write_bytes."
    if config.chunk_shape:
        yield "--chunk_shape is the box of each operation. The store's own chunks are stored_chunks."
    if kind == "theirs" and not is_empty:
        opened = (
            "overwritten in the boxes that were written" if "write" in config.phases else "opened read-only"
        )
        yield f"The existing array in {folder} was {opened}."
    elif "read" in config.phases and not config.data:
        yield "The empty store was filled with seeded data before the timing: unwritten chunks read too fast."
    if not config.data and config.codec not in ("raw", None):
        yield "Seeded data compresses a little. To judge codecs, give your own array with --data."
    if kind == "ours":
        yield f"The store in {folder} is kept, and marked as Headrace's so that a rerun may reuse it."
    if kind == "scratch" and folder:
        place = Path(folder).parents[1]
        system = files.file_system(place)
        if files.is_in_memory(place):
            system += ", which is memory"
        hint = "" if config.folder else " --folder measures another disk."
        yield f"The scratch stores were in {place} ({system}).{hint}"
    if config.context_spec and config.library != "tensorstore":
        yield "--context_spec reaches only tensorstore."
    overlapping = "write" in config.phases and not config.boxes.share_no_chunk(config.layout.write_unit)
    if overlapping and config.library in ("zarr", "zarrs") and config.in_flight > 1:
        yield "zarr and zarrs write one box at a time where boxes may share a chunk, or they would lose data."
    yield "Amplification is the bytes of the chunks that a box touches, for each byte of the box."


def on_data(config: StorageConfig, present: Layout, zeros: float) -> Iterator[str]:
    stored = f"chunks of {shape_text(present.chunks)} and {present.codec}"
    if present.codec is None:
        stored = "the layouts of the datasets that it is made of, which do not race"
    elif present.codec == "as-is" and math.prod(present.chunks) == 1:
        stored = f"no chunks, which races as {stored}"
    elif present.codec == "as-is":
        stored = f"chunks of {shape_text(present.chunks)} and a codec of its own, which races as as-is"
    part = "all of it" if config.shape == present.shape else f"{shape_text(config.shape)} from its middle"
    yield (
        f"Your array is {shape_text(present.shape)} {present.dtype} in {present.format}, with {stored}. "
        f"It was only read: the layouts hold a copy of {part}."
    )
    if config.chunk_bytes:
        yield "No box was given, so cubes were read. Say what you read with --box: 1,0,0 is a plane."
    if zeros > _MOSTLY:
        yield f"Warning: {zeros:.0%} of the copied part is zero; if that is untypical, widen --shape."
