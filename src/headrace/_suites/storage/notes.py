"""What a reader must know about a run before trusting its figures."""

import math
from collections.abc import Iterator
from pathlib import Path

from headrace._suites import files
from headrace._suites.storage.boxes import shape_text
from headrace._suites.storage.config import StorageConfig
from headrace._suites.storage.layout import Layout

_MOSTLY = 0.9


def before(job: StorageConfig, kind: str, folder: str | None, is_empty: bool) -> Iterator[str]:
    for phase, total in (("write", job.total_write_bytes), ("read", job.total_read_bytes)):
        repeats = job.repeat_writes if phase == "write" else job.repeat_reads
        if total and not repeats and (phase == "write" or total not in (-1, "auto")):
            yield f"Warning: no {phase}s are timed: --total_{phase}_bytes needs --repeat_{phase}s above 0."
    if job.repeat_writes and not job.total_write_bytes:
        yield "Warning: no writes are timed: --repeat_writes needs a --total_write_bytes."
    if job.chunk_shape:
        yield "--chunk_shape is the box of each operation. The store's own chunks are stored_chunks."
    if kind == "theirs" and not is_empty:
        opened = "overwritten in the boxes that were written" if "write" in job.phases else "opened read-only"
        yield f"The existing array in {folder} was {opened}."
    elif "read" in job.phases and not job.data:
        yield "The empty store was filled with seeded data before the timing: unwritten chunks read too fast."
    if not job.data and job.codec not in ("raw", None):
        yield "Seeded data compresses a little. To judge codecs, give your own array with --data."
    if kind == "ours":
        yield f"The store in {folder} is kept, and marked as Headrace's so that a rerun may reuse it."
    if kind == "scratch" and folder:
        place = Path(folder).parents[1]
        system = files.file_system(place)
        if files.is_in_memory(place):
            system += ", which is memory"
        hint = "" if job.folder else " --folder measures another disk."
        yield f"The scratch stores were in {place} ({system}).{hint}"
    if job.context_spec and job.library != "tensorstore":
        yield "--context_spec reaches only tensorstore."
    overlapping = "write" in job.phases and not job.boxes.share_no_chunk(job.layout.write_unit)
    if overlapping and job.library in ("zarr", "zarrs") and job.in_flight > 1:
        yield "zarr and zarrs write one box at a time where boxes may share a chunk, or they would lose data."
    yield "Amplification is the bytes of the chunks that a box touches, for each byte of the box."


def on_data(job: StorageConfig, present: Layout, zeros: float) -> Iterator[str]:
    stored = f"chunks of {shape_text(present.chunks)} and {present.codec}"
    if present.codec is None:
        stored = "the layouts of the datasets that it is made of, which do not race"
    elif present.codec == "as-is" and math.prod(present.chunks) == 1:
        stored = f"no chunks, which races as {stored}"
    elif present.codec == "as-is":
        stored = f"chunks of {shape_text(present.chunks)} and a codec of its own, which races as as-is"
    part = "all of it" if job.shape == present.shape else f"{shape_text(job.shape)} from its middle"
    yield (
        f"Your array is {shape_text(present.shape)} {present.dtype} in {present.format}, with {stored}. "
        f"It was only read: the layouts hold a copy of {part}."
    )
    if job.chunk_bytes:
        yield "No box was given, so cubes were read. Say what you read with --box: 1,0,0 is a plane."
    if zeros > _MOSTLY:
        yield f"Warning: {zeros:.0%} of the copied part is zero; if that is untypical, widen --shape."
