"""Samples in local folders and tars, all of which are listed before the first epoch."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

from headrace._loading.errors import SampleError
from headrace._loading.fetch.compressed import stream_items
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.members import read_members
from headrace._loading.fetch.reading import parse_members, records_of
from headrace._loading.fetch.streams import read_stream
from headrace._loading.order import Draws, Shards, Share, StreamShare
from headrace._loading.runtime import Runtime
from headrace._loading.samples.old_catalog import Catalog


@dataclass(frozen=True)
class LocalFiles:
    catalog: Catalog

    @property
    def count(self) -> int:
        return len(self.catalog)

    @property
    def shards(self) -> Shards | None:
        sizes = self.catalog.shard_sizes
        return None if sizes is None else Shards(sizes, lambda: 1)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.catalog.classes

    @property
    def identity(self) -> dict[str, Any]:
        return {"samples": self.count, "data": self.catalog.fingerprint}

    def settle_count(self) -> None:
        """It is known."""

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Fetched, None, None]:
        if isinstance(share, StreamShare):
            read = partial(stream_items, self.catalog, files=files)
            return read_stream(share, read, size, partial(records_of, fields=self.catalog.fields), runtime)
        return (self._in_place(share[at : at + size], files) for at in range(0, len(share), size))

    def _in_place(self, draws: Draws, files: bool) -> Fetched:
        """The decoder reads the files itself."""
        catalog, samples = self.catalog, draws.index.tolist()
        return Fetched(
            draws,
            catalog.locations(samples) if files else [],
            catalog.labels.take(samples),
            lambda slot: catalog.key(samples[slot]),
            lambda slot, cause: SampleError(*catalog.place(samples[slot]), cause),
            *parse_members({field: read_members(catalog, field, samples) for field in catalog.fields}, {}),
        )
