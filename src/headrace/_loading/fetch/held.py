"""Samples of streamed shards that the user has put in another order, as with `samples[permutation]`."""

from collections.abc import Generator, Iterator
from functools import cached_property

import numpy as np

from headrace._loading.fetch.readers import Contents, Part, Streaming, StreamReader
from headrace._loading.samples.columns import Rows

_MOST_BYTES = 1 << 30


def run_starts(streaming: Streaming, rows: Rows) -> Rows:
    """Where each run starts that can be read forwards: at another shard, or wherever the rows go back."""
    return np.flatnonzero(streaming.starts | (np.diff(rows, prepend=rows[0]) <= 0))


def held_if_scattered(reader: StreamReader, rows: Rows) -> "HeldReader | None":
    """None unless streaming those rows would read their shards many times over."""
    if (np.diff(rows) > 0).all() or (scattered := reader.streaming(rows)) is None:
        return None
    in_order = np.flatnonzero(np.bincount(rows))
    streaming = reader.streaming(in_order)
    assert streaming is not None
    starts = run_starts(streaming, in_order)
    if len(run_starts(scattered, rows)) <= 2 * len(starts):
        return None
    if len(in_order) * streaming.sample_bytes > _MOST_BYTES:
        raise ValueError(
            "these samples are in another order than their source, which can only be read forwards and is "
            "too large to hold; index them with sorted integers or a mask, and pass shuffle=True"
        )
    return HeldReader(reader, in_order, starts)


class HeldReader:
    """Reads all samples once, in the source's order, and serves them from memory."""

    def __init__(self, reader: StreamReader, rows: Rows, starts: Rows) -> None:
        self._reader, self._rows, self._starts = reader, rows, starts

    def read(self, batches: Iterator[Rows]) -> Generator[Contents, None, None]:
        for rows in batches:
            yield self._reader.gather(
                [self._parts[place] for place in self._rows.searchsorted(rows).tolist()]
            )

    @cached_property
    def _parts(self) -> list[Part]:
        return list(self._reader.stream(np.split(self._rows, self._starts[1:])))
