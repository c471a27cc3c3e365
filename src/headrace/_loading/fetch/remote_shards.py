"""Fetches from tars behind URLs without listing them. Their samples are seen only as they stream past."""

import posixpath
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from headrace._loading.errors import Failure, SampleError
from headrace._loading.fetch.census import Census, check_ended, miscounted
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.members import contents_of, keep_freed_memory
from headrace._loading.fetch.readers import Part, Wanted
from headrace._loading.fetch.streams import read_stream
from headrace._loading.fetch.tar_stream import Arrival, TarStream
from headrace._loading.order import Draws, ShardRange, Shards, Share, StreamShare
from headrace._loading.remote import RemoteFile
from headrace._loading.remote.read_ahead import BLOCK_BYTES, BLOCKS_AHEAD, ReadAhead
from headrace._loading.samples.columns import Values
from headrace._loading.samples.fields import ENCODED, INDEX, KEY, LABEL, Fields
from headrace._loading.samples.labels import NO_CLASS, NO_LABEL, NO_STATED_LABEL
from headrace._loading.samples.listings.tar_files import TarFiles
from headrace._loading.samples.manifest import ManifestSource
from headrace._loading.samples.request import Request
from headrace._loading.samples.rules.file_sources import choices_of
from headrace._loading.samples.summary import printable
from headrace._loading.samples.whole_files import WholeFile, fingerprint

_SHARD_BITS = 32  # A sample's number is its shard's and its place there, so it needs no count.
_NOTHING = Wanted(files=False, members=())


class _Item(NamedTuple):
    number: int
    part: Part
    label: int
    key: str
    member: str | None


class _Start(NamedTuple):
    """What the start of the first shard shows."""

    has_labels: bool
    has_folders: bool
    sample_bytes: int


class RemoteShards:
    sample_classes = None

    def __init__(self, shards: Sequence[WholeFile], fields: Fields, request: Request) -> None:
        self._shards, self._fields, self._request = shards, fields, request
        # Which members there are is not known in advance, so one called "size" must be named in `columns`.
        self.computed = [f for f in fields.others if fields.can_compute(f) and f not in request.columns]
        self._member_of = {
            field: request.columns.get(field.lower(), field).lower()
            for field in fields.others
            if field not in self.computed
        }
        self._member_of = {field: name for field, name in self._member_of.items() if name != INDEX}
        self._member_of |= {ENCODED: ENCODED} if ENCODED in fields.names else {}
        self._wanted = Wanted(fields.decodes, tuple(dict.fromkeys(self._member_of.values())))
        self._label_origins: set[bool] = set()
        """For the labels given so far, whether they came from .cls members."""
        self.identity: dict[str, Any] = {"samples": None, "data": fingerprint(shards)}
        self.census = Census(shards, self._streams, fields.medium)

    @property
    def count(self) -> int | None:
        return None if self.census.sizes is None else int(self.census.sizes.sum())

    @property
    def shards(self) -> Shards:
        sizes = len(self._shards) if self.census.sizes is None else self.census.sizes
        return Shards(sizes, lambda: self._start.sample_bytes, BLOCK_BYTES * BLOCKS_AHEAD, is_local=False)

    @property
    def classes(self) -> Sequence[str]:
        if (manifest := self.census.manifest) and manifest.labels is not None:
            return manifest.classes
        return (
            self.census.with_classes().classes
            if self._start.has_folders and not self._start.has_labels
            else ()
        )

    def settle_count(self) -> None:
        self.census.settle_sizes("several ranks need to know how many samples each shard has")

    def images_alone(self) -> "RemoteShards":
        medium = self._fields.medium
        alone = RemoteShards(self._shards, Fields.checked([medium.field], medium), self._request)
        alone.census = self.census
        return alone

    def renew(self) -> bool:
        return False

    def use_manifest(self, manifest: ManifestSource | None) -> None:
        if manifest is not None:
            self.census.use(manifest, self._request.remote)
        if set(self._fields.others).difference(self._member_of, self.computed):
            self.census.settle_sizes('the field "index" needs to know how many samples each shard has')

    def read(self, share: Share, size: int) -> Generator[Fetched, None, None]:
        assert isinstance(share, StreamShare)
        return read_stream(share, self._items, size, self._gather, self._request.remote.runtime)

    @cached_property
    def _start(self) -> _Start:
        with closing(self._streams([0])) as streams:
            stream = next(streams)
            next(iter(stream), None)
        return _Start(stream.has_labels, stream.has_folders, stream.sample_bytes)

    def _items(self, ranges: Iterable[ShardRange]) -> Generator[_Item, None, None]:
        ranges = list(ranges)
        with closing(self._streams([each.shard for each in ranges], self._wanted)) as streams:
            for span, stream in zip(ranges, streams, strict=False):
                first = (span.shard << _SHARD_BITS) + span.start
                for number, arrival in enumerate(self._arrivals(stream, span), first):
                    part, label = arrival.part, self._label(arrival, stream)
                    if isinstance(label, Failure):
                        if label.cause == NO_CLASS and self.census.sizes is None:
                            warnings.warn(
                                printable(f"passed over {arrival.name}, beside the class folders"),
                                stacklevel=1,
                            )
                            continue
                        part, label = part._replace(file=label), NO_LABEL
                    yield _Item(number, part, label, arrival.key, arrival.name)

    def _arrivals(self, stream: TarStream, span: ShardRange) -> Iterator[Arrival]:
        """Exactly as many as the range has. Those that are lost to damage are bad samples."""
        name, arrivals = self._shards[span.shard].name, iter(stream)
        if span.stop is None or self.census.sizes is None:
            if (first := next(arrivals, None)) is None:
                raise self._fields.medium.none_in(name)
            yield first
            yield from arrivals
            return
        expected, last = int(self.census.sizes[span.shard]), None
        for place in range(span.stop):
            last = last if last and last.name is None else next(arrivals, None)
            if last is None:
                raise miscounted(name, expected, f"{place:,}")
            if place + 1 == expected:  # Before the last sample goes, since nobody may ask for another.
                check_ended(arrivals, name, expected)
            if place >= span.start:
                yield last

    def _label(self, arrival: Arrival, stream: TarStream) -> int | Failure:
        if LABEL not in self._fields.names or arrival.name is None or isinstance(arrival.part.file, Failure):
            return NO_LABEL
        if isinstance(arrival.label, Failure):
            return arrival.label
        if arrival.label is not None and arrival.label != NO_LABEL:
            self._note_origin(is_stated=True)
            return arrival.label
        is_stated_elsewhere = True in self._label_origins or (
            arrival.label is None and (stream.has_labels or self._start.has_labels)
        )
        if is_stated_elsewhere:
            return Failure(NO_STATED_LABEL)
        self._note_origin(is_stated=False)
        folder = posixpath.dirname(arrival.name)
        if arrival.label is not None or not (stream.has_folders or self._start.has_folders):
            return NO_LABEL
        manifest = self.census.with_classes()
        if (label := (manifest.labels or {}).get(folder)) is None:
            raise ValueError(f"the manifest knows no folder {folder}; name a new file to make one")
        return Failure(NO_CLASS) if label == NO_LABEL and manifest.classes else label

    def _note_origin(self, is_stated: bool) -> None:
        self._label_origins.add(is_stated)
        if len(self._label_origins) > 1:
            raise ValueError(
                "some samples have a label in a .cls member and those before had none; "
                'load hr.scan of the source, which finds them all, or leave out the field "label"'
            )

    def _gather(self, draws: Draws, items: list[_Item]) -> Fetched:
        contents = contents_of([item.part for item in items], self._wanted)
        values: dict[str, Values] = {field: contents.members[name] for field, name in self._member_of.items()}
        values |= {
            LABEL: np.array([item.label for item in items], np.int64),
            KEY: [item.key for item in items],
        }
        shards, places = np.divmod(np.array([item.number for item in items]), 1 << _SHARD_BITS)
        for field in set(self._fields.others).difference(values, self.computed):
            sizes = np.asarray(self.census.sizes)
            values[field] = (np.cumsum(sizes) - sizes)[shards] + places
        members, keys = [item.member for item in items], [item.key for item in items]
        return Fetched(
            draws,
            contents.files,
            values,
            keys.__getitem__,
            lambda slot, cause: SampleError(self._shards[shards[slot]].name, members[slot], cause),
            contents.causes,
            contents.member_bytes,
            {name: list(values[name]) for name in self._fields.masks},
        )

    def _streams(self, numbers: Iterable[int], wanted: Wanted = _NOTHING) -> Generator[TarStream, None, None]:
        keep_freed_memory()
        shards, choices = [self._shards[number] for number in numbers], choices_of(self._request)
        remote_shards = [shard for shard in shards if isinstance(shard, RemoteFile)]
        with closing(ReadAhead(remote_shards, self._request.remote.runtime)) as ahead:
            for shard in shards:
                with closing(
                    ahead.next_file() if isinstance(shard, RemoteFile) else _chunks(shard)
                ) as chunks:
                    yield TarStream(
                        TarFiles(chunks, shard.name), choices, wanted, LABEL in self._fields.names
                    )


def _chunks(shard: WholeFile) -> Generator[bytes, None, None]:
    with shard.open() as file:
        while chunk := file.read(BLOCK_BYTES):
            yield chunk
