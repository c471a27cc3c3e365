"""Reading samples from compressed shards, forwards and with one file open."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading.fields import ENCODED
from headrace._loading.sources.catalog import Catalog, Container, Location
from headrace._loading.sources.compression import damage_errors, decompressed
from headrace._loading.sources.members import (
    MAX_BYTES,
    Content,
    Failure,
    failure_of,
    open_without_blocking,
    read_member,
    unreadable,
)

_Extent = tuple[int, int]


class Record(NamedTuple):
    image: Location | Failure
    members: list[Content]
    """In the order of the catalog's fields."""


def stream_records(catalog: Catalog, samples: NDArray[np.intp], images: bool) -> Iterator[Record]:
    """A record for each sample. Neighbours from one shard are read in one pass over it."""
    numbers = catalog.container_of[samples]
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1), len(samples)]):
        container, run = catalog.containers[numbers[start]], samples[start:stop].tolist()
        if container.compression is None:
            for sample in run:
                members = [read_member(catalog, field, sample) for field in catalog.fields]
                yield Record(catalog.locations([sample])[0], members)
        elif images:
            rows = _read_rows(catalog, container, run, (ENCODED, *catalog.fields))
            yield from (Record(image, members) for image, *members in rows)
        else:
            yield from (Record(b"", row) for row in _read_rows(catalog, container, run, catalog.fields))


def _read_rows(
    catalog: Catalog, shard: Container, samples: list[int], fields: tuple[str, ...]
) -> Iterator[list[Content]]:
    """A sample's members may lie apart, and links share theirs, so each is held until its last use."""
    columns = [list(zip(*catalog.extents(field, samples), strict=True)) for field in fields]
    uses = Counter(extent for column in columns for extent in column if 0 <= extent[1] <= MAX_BYTES)
    arrivals = _read_extents(shard, sorted(uses))
    held: dict[_Extent, Content] = {}

    def take(field: str, extent: _Extent) -> Content:
        if extent not in uses:
            return unreadable(field, extent[1])
        while extent not in held:
            held.update([next(arrivals)])
        uses[extent] -= 1
        return held[extent] if uses[extent] else held.pop(extent)

    for row in zip(*columns, strict=True):
        yield [take(field, extent) for field, extent in zip(fields, row, strict=True)]


def _read_extents(shard: Container, extents: list[_Extent]) -> Iterator[tuple[_Extent, Content]]:
    """Once the shard fails, so does all that is left of it."""
    assert shard.compression
    done = 0
    try:
        with open_without_blocking(shard.path) as file, decompressed(file, shard.compression) as stream:
            if os.fstat(file.fileno()).st_mtime_ns != shard.modified_ns:
                raise OSError("the archive changed after it was listed")
            for offset, size in extents:
                stream.seek(offset)
                if len(content := stream.read(size)) < size:
                    raise EOFError("the file ends early")
                done += 1
                yield (offset, size), content
    except damage_errors(shard.compression) as error:
        failure = failure_of(error)
        yield from ((extent, failure) for extent in extents[done:])
