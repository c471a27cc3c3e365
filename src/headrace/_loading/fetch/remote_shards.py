"""Samples in tars behind URLs, which are seen only as they stream past."""

import os
import posixpath
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from headrace._loading.errors import Failure
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.members import keep_freed_memory
from headrace._loading.fetch.reading import Item, records_of
from headrace._loading.fetch.streams import read_stream
from headrace._loading.fetch.tar_stream import Arrival, TarStream
from headrace._loading.order import Numbers, ShardRange, Shards, Share, StreamShare
from headrace._loading.paths.names import Medium
from headrace._loading.remote import Remote, RemoteFile, is_url
from headrace._loading.remote.read_ahead import BLOCK_BYTES, ReadAhead
from headrace._loading.runtime import Runtime
from headrace._loading.samples.fields import member_fields
from headrace._loading.samples.manifest import MAX_MANIFEST_BYTES, Manifest, ManifestSource
from headrace._loading.samples.old_catalog import NO_LABEL
from headrace._loading.samples.whole_files import WholeFile, fingerprint

_SHARD_BITS = 32  # A sample's number is its shard's and its place there, so it needs no count.
_MOST_BYTES_TO_COUNT_UNASKED = 1 << 30


class RemoteShards:
    def __init__(
        self, shards: Sequence[WholeFile], fields: tuple[str, ...], medium: Medium, runtime: Runtime
    ) -> None:
        self._shards, self._fields, self._medium, self._runtime = shards, fields, medium, runtime
        self.identity: dict[str, Any] = {"samples": None, "data": fingerprint(shards)}
        self._manifest: Manifest | None = None
        self._sizes: Numbers | None = None
        self._surveying = threading.Lock()

    @property
    def count(self) -> int | None:
        return None if self._sizes is None else int(self._sizes.sum())

    @property
    def shards(self) -> Shards:
        return Shards(len(self._shards) if self._sizes is None else self._sizes, lambda: 1, is_local=False)

    @property
    def classes(self) -> Sequence[str]:
        """The first sample shows whether they come from folders."""
        if self._manifest and self._manifest.labels is not None:
            return self._manifest.classes
        with closing(self._streams([0])) as streams:
            first = next(iter(next(streams)), None)
        if first and first.name and first.label is None and "/" in first.name:
            return self._with_classes().classes
        return ()

    def settle_count(self) -> None:
        if self._sizes is None:
            self._adopt(self._survey_if_small("several ranks need to know how many samples each shard has"))

    def use_manifest(self, source: ManifestSource, remote: Remote) -> None:
        """A local file that does not exist yet is made."""
        if isinstance(source, Mapping):
            return self._adopt(Manifest.parse(source, "manifest"))
        if not isinstance(source, str | os.PathLike) or not (name := os.fspath(source)):
            raise TypeError(f"manifest must be a path, a URL or a dictionary, not {source!r}")
        if is_url(name):
            file = remote.find_manifest(name)
            return self._adopt(Manifest.parse(file.read(0, MAX_MANIFEST_BYTES), file.name))
        if (path := Path(name).expanduser()).exists():
            with path.open("rb") as opened:
                return self._adopt(Manifest.parse(opened.read(MAX_MANIFEST_BYTES), path))
        if not os.access(path.parent, os.W_OK):  # Before the reading, which may take hours.
            raise ValueError(
                f"manifest {path} cannot be made: {path.parent} is no folder that can be written"
            )
        manifest = self._survey()
        self._adopt(manifest)
        return manifest.save(path)

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Fetched, None, None]:
        assert isinstance(share, StreamShare)
        gather = partial(records_of, fields=member_fields(self._fields, self._medium))
        return read_stream(share, lambda ranges: self._items(list(ranges), files), size, gather, runtime)

    def _adopt(self, manifest: Manifest) -> None:
        sizes = manifest.sizes(shard.name for shard in self._shards)
        if not sizes.any():
            raise self._medium.none_in(self._shards[0].name)
        self._check_empty(np.flatnonzero(sizes == 0).tolist())
        self._manifest, self._sizes = manifest, sizes

    def _check_empty(self, numbers: list[int]) -> None:
        """No epoch opens a shard whose count is 0, so none would find that count wrong."""
        numbers = [number for number in numbers if self._shards[number].size]
        with closing(self._streams(numbers)) as streams:
            for number, stream in zip(numbers, streams, strict=False):
                _check_ended(iter(stream), self._shards[number].name, 0)

    def _items(self, stretches: list[ShardRange], files: bool) -> Generator[Item, None, None]:
        with closing(self._streams([stretch.shard for stretch in stretches])) as streams:
            for stretch, stream in zip(stretches, streams, strict=False):
                path, first = self._shards[stretch.shard].name, stretch.shard << _SHARD_BITS
                for place, (name, file, members, label, key) in enumerate(
                    self._part(stream, stretch), stretch.start
                ):
                    if isinstance(file, Failure):
                        members, label = (file,) * len(member_fields(self._fields, self._medium)), NO_LABEL
                    elif label is None:
                        label = self._label_of_folder(posixpath.dirname(name or ""))
                    file = file if files or isinstance(file, Failure) else b""
                    yield Item(first + place, file, members, label, key, path, name)

    def _part(self, stream: TarStream, stretch: ShardRange) -> Iterator[Arrival]:
        """Exactly as many as the stretch has. Those that are lost to damage are bad samples."""
        name, arrivals = self._shards[stretch.shard].name, iter(stream)
        if stretch.stop is None or self._sizes is None:
            if (first := next(arrivals, None)) is None:
                raise self._medium.none_in(name)
            yield first
            yield from arrivals
            return
        expected, last = int(self._sizes[stretch.shard]), None
        for place in range(stretch.stop):
            last = last if last and last.name is None else next(arrivals, None)
            if last is None:
                raise _miscounted(name, expected, f"{place:,}")
            if place + 1 == expected:  # Before the last sample goes, since nobody may ask for another.
                _check_ended(arrivals, name, expected)
            if place >= stretch.start:
                yield last

    def _label_of_folder(self, folder: str) -> int:
        if not folder or "label" not in self._fields:
            return NO_LABEL
        if (label := (self._with_classes().labels or {}).get(folder)) is None:
            raise ValueError(f"the manifest knows no folder {folder}; name a new file to make one")
        return label

    def _with_classes(self) -> Manifest:
        """The counts are not adopted, so that `len()` does not come and go."""
        with self._surveying:
            if self._manifest is None or self._manifest.labels is None:
                self._manifest = self._survey_if_small(
                    'labels come from folders (or leave out the field "label")'
                )
            return self._manifest

    def _survey_if_small(self, reason: str) -> Manifest:
        total = 0
        for shard in self._shards:
            if (total := total + shard.size) > _MOST_BYTES_TO_COUNT_UNASKED:
                raise ValueError(
                    f"{reason}, and the shards are over 1 GiB, too much to read unasked; "
                    'pass manifest="shards.json", which is made by reading them once if it does not exist'
                )
        return self._survey()

    def _survey(self) -> Manifest:
        counts, sample_folders, all_folders = dict[str, int](), set[str](), set[str]()
        classless = set[str]()  # In a tar with .cls members, a sample that lacks one has no label.
        with closing(self._streams(range(len(self._shards)))) as streams:
            for shard, stream in zip(self._shards, streams, strict=False):
                count, has_labels, folders = 0, False, set[str]()
                for name, file, _, label, _ in stream:
                    count, has_labels = count + 1, has_labels or label is not None
                    if name and label is None and not isinstance(file, Failure):
                        folders.add(posixpath.dirname(name))
                if not count:
                    raise self._medium.none_in(shard.name)
                if counts.setdefault(shard.name, count) != count:
                    raise ValueError(
                        f"{shard.name} stands for several shards, which a manifest cannot tell apart"
                    )
                all_folders.update(() if has_labels else stream.folders)
                (classless if has_labels else sample_folders).update(folders)
        manifest = Manifest.of(counts, sample_folders, all_folders)
        return replace(
            manifest, labels={**dict.fromkeys(sorted(classless), NO_LABEL), **(manifest.labels or {})}
        )

    def _streams(self, numbers: Iterable[int]) -> Generator[TarStream, None, None]:
        keep_freed_memory()
        shards = [self._shards[number] for number in numbers]
        with closing(ReadAhead([s for s in shards if isinstance(s, RemoteFile)], self._runtime)) as ahead:
            for shard in shards:
                with closing(
                    ahead.next_file() if isinstance(shard, RemoteFile) else _chunks(shard)
                ) as chunks:
                    yield TarStream(chunks, shard.name, self._fields, self._medium)


def _chunks(shard: WholeFile) -> Generator[bytes, None, None]:
    with shard.open() as file:
        while chunk := file.read(BLOCK_BYTES):
            yield chunk


def _check_ended(arrivals: Iterator[Arrival], name: str, expected: int) -> None:
    if more := next(arrivals, None):
        raise _miscounted(name, expected, "more" if more.name else "damage after them")


def _miscounted(name: str, expected: int, found: str) -> ValueError:
    return ValueError(
        f"{name}: the manifest gives it {expected:,} samples, but it has {found}; name a new file to make one"
    )
