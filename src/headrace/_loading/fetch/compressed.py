"""Reading samples from compressed shards, forwards and with one file open."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from headrace._loading import _native
from headrace._loading.errors import Content, Failure
from headrace._loading.fetch.members import (
    MAX_BYTES,
    failure_of,
    open_without_blocking,
    read_member,
    unreadable,
)
from headrace._loading.fetch.reading import Item
from headrace._loading.order import ShardRange
from headrace._loading.samples.compression import damage_errors, decompressed
from headrace._loading.samples.fields import ENCODED
from headrace._loading.samples.old_catalog import Catalog, Container, Location

_Extent = tuple[int, int]


def stream_items(
    catalog: Catalog, stretches: Iterable[ShardRange], files: bool
) -> Generator[Item, None, None]:
    """Each stretch is read in one pass over its shard."""
    assert catalog.shard_sizes is not None
    firsts = np.cumsum(catalog.shard_sizes) - catalog.shard_sizes
    for shard, start, stop in stretches:
        assert stop is not None
        samples = list(range(firsts[shard] + start, firsts[shard] + stop))
        for sample, (file, members) in zip(samples, _read(catalog, samples, files), strict=True):
            yield Item(
                sample,
                file,
                members,
                catalog.labels.item(sample),
                catalog.key(sample),
                *catalog.place(sample),
            )


def _read(
    catalog: Catalog, samples: list[int], files: bool
) -> Iterator[tuple[Location | Failure, list[Content]]]:
    container = catalog.containers[catalog.container_of[samples[0]]]
    if container.compression is None:
        for sample in samples:
            yield catalog.locations([sample])[0], [read_member(catalog, f, sample) for f in catalog.fields]
    elif files:
        rows = _read_rows(catalog, container, samples, (ENCODED, *catalog.fields))
        yield from ((file, members) for file, *members in rows)
    elif catalog.fields:
        yield from ((b"", row) for row in _read_rows(catalog, container, samples, catalog.fields))
    else:
        yield from ((b"", []) for _ in samples)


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
            if _native.file_stamp(file.fileno()) != shard.modified_ns:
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
