"""Fetches `Samples`: their columns come from memory, and their images and members from a reader."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import tee
from typing import Any, NamedTuple

import numpy as np

from headrace._loading.errors import SampleError
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.files import FileReader
from headrace._loading.fetch.held import held_if_scattered, run_starts
from headrace._loading.fetch.masks import mask_files
from headrace._loading.fetch.readers import Contents, Part, StreamReader, Wanted
from headrace._loading.fetch.streams import read_stream
from headrace._loading.order import Draws, Numbers, ShardRange, Shards, Share, StreamShare
from headrace._loading.remote import Remote
from headrace._loading.samples.catalog import Catalog, Images
from headrace._loading.samples.columns import Rows, Values, take
from headrace._loading.samples.fields import ENCODED, INDEX, KEY, LABEL, Fields
from headrace._loading.samples.file_images import FileImages
from headrace._loading.samples.files import Archive
from headrace._loading.samples.from_tables.parquet_images import ParquetImages
from headrace._loading.samples.labels import NO_LABEL
from headrace._loading.samples.listings.archives import renew_stamp
from headrace._loading.samples.rules.grouping import which_image
from headrace._loading.samples.targets import Mask


class _Item(NamedTuple):
    number: int
    part: Part


class ListedFetcher:
    def __init__(self, catalog: Catalog, rows: Rows, fields: Fields, remote: Remote) -> None:
        self._catalog, self._rows, self._fields, self._runtime = catalog, rows, fields, remote.runtime
        self.count, self.classes = len(rows), catalog.labels.classes
        self._from_memory: dict[str, Callable[[Rows], Values]] = {}
        self._member_of = {ENCODED: ENCODED} if ENCODED in fields.names else {}
        self._images = images = _with_one_image(catalog, fields)
        self.computed: list[str] = []
        for field in fields.others:
            self._find(field)
        if KEY in fields.names:
            self._from_memory[KEY] = images.keys
        if LABEL in fields.names:
            if catalog.labels.question:
                raise ValueError(catalog.labels.question)
            labels = catalog.labels.values
            self._from_memory[LABEL] = _no_labels if labels is None else partial(take, labels)
        self._remote = remote
        self._reader = self._open_reader()
        containers = images.files.containers if isinstance(images, FileImages) else []
        self._stamps = [each.stamp for each in containers if isinstance(each, Archive)]
        self._streaming = self._reader.streaming(rows) if isinstance(self._reader, StreamReader) else None

    @cached_property
    def sample_classes(self) -> Numbers | None:
        return self._catalog.labels.class_numbers(self._rows)

    @cached_property
    def shards(self) -> Shards | None:
        if (streaming := self._streaming) is None:
            return None
        sizes = np.diff(self._shard_firsts, append=self.count)
        classes, is_local = self.sample_classes, streaming.is_local
        return Shards(
            sizes,
            lambda: streaming.sample_bytes,
            streaming.open_bytes,
            classes,
            is_local,
            streaming.can_split,
        )

    @cached_property
    def identity(self) -> dict[str, Any]:
        labels = self._catalog.labels.values
        data = self._images.fingerprint(self._rows, None if labels is None else labels[self._rows])
        footers = (
            {"files": self._images.footers_fingerprint} if isinstance(self._images, ParquetImages) else {}
        )
        return {"samples": self.count, "data": data, **footers}

    def settle_count(self) -> None:
        """It is known."""

    def images_alone(self) -> "ListedFetcher":
        catalog, medium = replace(self._catalog, images=self._images), self._fields.medium
        return ListedFetcher(catalog, self._rows, Fields.checked([medium.field], medium), self._remote)

    def renew(self) -> bool:
        if not isinstance(self._images, FileImages):
            return False
        archives = [each for each in self._images.files.containers if isinstance(each, Archive)]
        for archive in archives:
            renew_stamp(archive)
        stamps, self._stamps = self._stamps, [archive.stamp for archive in archives]
        if stamps == self._stamps:
            return False
        self._reader = self._open_reader()
        return True

    def read(self, share: Share, size: int) -> Generator[Fetched, None, None]:
        if isinstance(share, StreamShare):
            return read_stream(share, self._items, size, self._gather, self._runtime)
        return self._at_random(share, size)

    def _open_reader(self) -> Any:
        fields, members = self._fields, tuple(dict.fromkeys(self._member_of.values()))
        needed = (each for each in fields.entries if not isinstance(each, Mask))
        read_here = {self._member_of.get(each if isinstance(each, str) else each.name) for each in needed}
        wanted = Wanted(fields.decodes, members, set(members) - read_here)
        reader = _reader(self._images, wanted, self._remote)
        return (isinstance(reader, StreamReader) and held_if_scattered(reader, self._rows)) or reader

    def _find(self, field: str) -> None:
        """Notes where a field's values come from."""
        name, columns = self._catalog.aliases.get(field.lower(), field), self._catalog.columns
        alike = [name] if name in columns else [each for each in columns if each.lower() == name.lower()]
        if alike:
            self._from_memory[field] = partial(take, columns[alike[0]])
        elif (
            self._fields.can_compute(name)
            and name == field
            and name not in map(str.lower, self._images.members)
        ):
            self.computed.append(field)
        elif member := self._images.member_named(name):
            self._member_of[field] = member
        elif name.lower() != INDEX:
            known = ", ".join([f'"{self._fields.medium.field}"', *columns, *self._images.members])
            raise ValueError(
                f"fields names {name!r}, but no sample has a .{name} member or such a column; "
                f"the samples have {known}"
            )

    def _at_random(self, draws: Draws, size: int) -> Generator[Fetched, None, None]:
        batches, ahead = tee(draws.batches(size))
        with closing(self._reader.read(self._rows.take(batch.index) for batch in ahead)) as unread:
            for batch, contents in zip(batches, unread, strict=True):
                yield self._fetched(batch, contents)

    @cached_property
    def _shard_firsts(self) -> Numbers:
        assert self._streaming is not None
        return run_starts(self._streaming, self._rows)

    def _items(self, ranges: Iterable[ShardRange]) -> Generator[_Item, None, None]:
        firsts = self._shard_firsts
        spans = [range(firsts[shard] + start, firsts[shard] + (stop or 0)) for shard, start, stop in ranges]
        with closing(
            self._reader.stream(self._rows[span.start : span.stop] for span in spans if span)
        ) as parts:
            for span in spans:
                yield from map(_Item, span, parts)

    def _gather(self, draws: Draws, items: list[_Item]) -> Fetched:
        return self._fetched(draws, self._reader.gather([item.part for item in items]))

    def _fetched(self, draws: Draws, contents: Contents) -> Fetched:
        rows, images = self._rows.take(draws.index), self._images
        values = {field: get(rows) for field, get in self._from_memory.items()}
        values |= {field: contents.members[member] for field, member in self._member_of.items()}
        for field in self._fields.others:
            if field not in values and field not in self.computed:
                values[field] = draws.index.astype(np.int64)
        masks, causes = {}, contents.causes
        for name in self._fields.masks:
            masks[name], failures = mask_files(
                name, values[name], lambda slot: self._catalog.roots.of(rows[slot]), self._remote
            )
            causes = failures | causes
        return Fetched(
            draws,
            contents.files,
            values,
            lambda slot: images.keys(rows[[slot]])[0],
            lambda slot, cause: SampleError(*images.place(rows[slot]), cause),
            causes,
            contents.member_bytes,
            masks,
        )


def _no_labels(rows: Rows) -> Values:
    return np.full(len(rows), NO_LABEL, np.int64)


def _with_one_image(catalog: Catalog, fields: Fields) -> Images:
    """Where several files could be a sample's image, the fields may have left only one."""
    images = catalog.images
    if not (isinstance(images, FileImages) and images.rivals and (fields.decodes or ENCODED in fields.names)):
        return images
    left = images.rivals - {catalog.aliases.get(name.lower(), name).lower() for name in fields.others}
    if len(left) != 1:
        raise which_image(images.rivals, fields.medium)
    return images.with_image(*left)


def _reader(images: Images, wanted: Wanted, remote: Remote) -> Any:
    if isinstance(images, FileImages):
        return FileReader(images, wanted, remote)
    from headrace._loading.fetch.table_readers import READERS  # It may import pyarrow.

    return READERS[type(images)](images, wanted, remote)
