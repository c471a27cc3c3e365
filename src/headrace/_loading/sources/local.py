"""Samples in local folders and tars, all of which are listed before the first epoch."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

from headrace._loading.errors import SampleError
from headrace._loading.order import Numbers, Passage, Share
from headrace._loading.reading import Records, parse_members, read_stream, records_of
from headrace._loading.runtime import Runtime
from headrace._loading.sources.catalog import Catalog
from headrace._loading.sources.members import read_members
from headrace._loading.sources.stream import stream_items


@dataclass(frozen=True)
class LocalFiles:
    catalog: Catalog

    @property
    def count(self) -> int:
        return len(self.catalog)

    @property
    def shards(self) -> Numbers | None:
        return self.catalog.shard_sizes

    @property
    def classes(self) -> tuple[str, ...]:
        return self.catalog.classes

    @property
    def identity(self) -> dict[str, Any]:
        return {"samples": self.count, "data": self.catalog.fingerprint}

    def settle_count(self) -> None:
        """It is known."""

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Records, None, None]:
        if isinstance(share, Passage):
            items = stream_items(self.catalog, share.stretches, files)
            return read_stream(
                items, share.buffer, size, partial(records_of, fields=self.catalog.fields), runtime
            )
        return (self._in_place(share[at : at + size].tolist(), files) for at in range(0, len(share), size))

    def _in_place(self, samples: list[int], files: bool) -> Records:
        """The decoder reads the files itself."""
        catalog = self.catalog
        return Records(
            samples,
            catalog.locations(samples) if files else [],
            catalog.labels.take(samples),
            lambda slot: catalog.key(samples[slot]),
            lambda slot, cause: SampleError(*catalog.place(samples[slot]), cause),
            *parse_members({field: read_members(catalog, field, samples) for field in catalog.fields}, {}),
        )
