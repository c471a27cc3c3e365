"""The reader of images that are files: in folders, archives and buckets, or any mix of them."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from headrace._loading import _native
from headrace._loading.errors import Content, Failure
from headrace._loading.fetch.compressed import OPEN_BYTES, read_forwards
from headrace._loading.fetch.locator import Entry, Locator, entries, is_on_disk, location
from headrace._loading.fetch.members import Read, contents_of, keep_freed_memory, no_member, parsed, separated
from headrace._loading.fetch.readers import Contents, Part, Streaming, Wanted
from headrace._loading.fetch.remote_files import RemoteFiles
from headrace._loading.remote import Remote
from headrace._loading.runtime.threads import Task, on_network
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.fields import ENCODED
from headrace._loading.samples.file_images import FileImages, name_beside
from headrace._loading.samples.files import Archive, Folder

_REQUESTS_AT_ONCE = 32

Plan = tuple[Entry | Failure, ...]
"""One sample's image, and then its members."""

_PLAN_BYTES = 450  # What an open shard holds for each of its samples, to know where its members lie.


class FileReader:
    def __init__(self, images: FileImages, wanted: Wanted, remote: Remote) -> None:
        self._images, self._wanted, self._runtime = images, wanted, remote.runtime
        self._locate = Locator(images.files)
        self._locate_member = {
            n: Locator(images.beside[n].files) for n in wanted.members if n in images.beside
        }
        self._is_on_disk = all(map(is_on_disk, images.files.containers))
        self._remote = RemoteFiles(images.files, remote)
        if wanted.members:
            keep_freed_memory()

    def read(self, batches: Iterator[Rows]) -> Generator[Contents, None, None]:
        if not self._is_on_disk:
            return self._from_servers(batches)
        if self._wanted.members:
            return self._from_disk_ahead(batches)
        return (self._from_disk(rows) for rows in batches)

    def streaming(self, rows: Rows) -> Streaming | None:
        if (starts := self._images.shard_starts(rows)) is None:
            return None
        files = self._images.files
        kinds = {each.compression for each in files.containers if isinstance(each, Archive)}
        open_bytes = max(OPEN_BYTES[kind] for kind in kinds if kind)
        open_bytes += _PLAN_BYTES * int(np.diff(np.flatnonzero(starts), prepend=0, append=len(rows)).max())
        # Up to each tar's last image, so with the members.
        lengths = np.zeros(len(files.containers), np.int64)
        np.maximum.at(lengths, files.container_of, files.extents[:, 0] + files.extents[:, 1])
        return Streaming(starts, int(lengths.sum()) // len(files), open_bytes, self._is_on_disk)

    def stream(self, runs: Iterable[Rows]) -> Generator[Part, None, None]:
        keep_freed_memory()
        for rows in runs:
            archive = self._images.files.containers[self._images.files.container_of[rows[0]]]
            plans = self._plans(rows)
            if not (isinstance(archive, Archive) and archive.is_streamed):
                yield from map(self._part, plans)
            elif self._wanted.files:
                yield from (Part(file, rest) for file, *rest in read_forwards(archive, plans, self._remote))
            else:
                members = [plan[1:] for plan in plans]
                yield from (Part(b"", each) for each in read_forwards(archive, members, self._remote))

    def gather(self, parts: list[Part]) -> Contents:
        return contents_of(parts, self._wanted)

    def _from_disk(self, rows: Rows) -> Contents:
        """The workers read the images themselves."""
        members = {name: self._read_member(name, rows) for name in self._wanted.members}
        return parsed(self._locate(rows) if self._wanted.files else [], members, {})

    def _from_disk_ahead(self, batches: Iterator[Rows]) -> Generator[Contents, None, None]:
        """A thread reads the next batch's members while the consumer has this one's."""
        threads = self._runtime.threads("members", 1)
        read = on_network()(self._from_disk)  # The disk may be a network file system's.
        unasked = (threads.start(partial(read, rows)) for rows in batches)
        ahead = deque(islice(unasked, 1))
        try:
            while ahead:
                ahead.extend(islice(unasked, 1))
                yield threads.result(ahead.popleft())
        finally:
            for task in ahead:
                threads.cancel(task)

    def _read_member(self, name: str, rows: Rows) -> Read:
        if name == ENCODED:
            return _native.read_files(self._locate(rows))
        if name in self._locate_member and (places := self._images.beside[name].find(rows)).min() >= 0:
            locations = self._locate_member[name](places)
            return (locations, {}) if name in self._wanted.masks else _native.read_files(locations)
        found = self._member_entries(name, rows, entries(self._images.files, rows))
        locations, missing = separated(
            [each if isinstance(each, Failure) else location(each) for each in found]
        )
        contents, causes = _native.read_files(locations)
        return contents, {slot: _named(found[slot], cause) for slot, cause in causes.items()} | missing

    def _from_servers(self, batches: Iterator[Rows]) -> Generator[Contents, None, None]:
        """Each file is a request, so many are under way at once."""
        threads = self._runtime.threads("request", _REQUESTS_AT_ONCE)
        unasked = (
            [threads.start(partial(self._part, plan)) for plan in self._plans(rows)] for rows in batches
        )
        ahead = deque[list[Task[Part]]](islice(unasked, 1))
        try:
            while ahead:
                while sum(map(len, ahead)) - len(ahead[0]) < _REQUESTS_AT_ONCE and (
                    more := next(unasked, None)
                ):
                    ahead.append(more)
                parts = [threads.result(task) for task in ahead[0]]
                ahead.popleft()
                yield self.gather(parts)
        finally:
            for tasks in ahead:
                for task in tasks:
                    threads.cancel(task)

    def _plans(self, rows: Rows) -> list[Plan]:
        images = entries(self._images.files, rows)
        members = (self._member_entries(name, rows, images) for name in self._wanted.members)
        return list(zip(images, *members, strict=True))

    def _member_entries(self, ending: str, rows: Rows, images: list[Entry]) -> Sequence[Entry | Failure]:
        if ending == ENCODED:
            return images
        listed: dict[int, Entry] = {}
        if members := self._images.beside.get(ending):
            slots = np.flatnonzero((places := members.find(rows)) >= 0)
            listed = dict(zip(slots.tolist(), entries(members.files, places[slots]), strict=True))
        return [listed.get(slot) or self._beside(image, ending) for slot, image in enumerate(images)]

    def _beside(self, image: Entry, ending: str) -> Entry | Failure:
        """A member that no listing has shown. It may be the image itself."""
        if (name := name_beside(image.name, ending)) == image.name:
            return image
        if isinstance(image.container, Archive):
            return no_member(ending)
        return (
            image._replace(name=name)
            if isinstance(image.container, Folder)
            else self._remote.beside(image, ending)
        )

    def _part(self, plan: Plan) -> Part:
        image, *members = plan
        assert isinstance(image, Entry)
        contents = [self._content(each) for each in members]
        if not self._wanted.files:
            return Part(b"", contents)
        if image in members:
            return Part(contents[members.index(image)], contents)
        return Part(location(image) if is_on_disk(image.container) else self._content(image), contents)

    def _content(self, entry: Entry | Failure) -> Content:
        if isinstance(entry, Failure):
            return entry
        if not is_on_disk(entry.container):
            return self._remote.read(entry)
        [content], causes = _native.read_files([location(entry)])
        return Failure(_named(entry, causes[0])) if causes else content


def _named(entry: Entry | Failure, cause: str) -> str:
    """An error names the image, so the cause has to name a loose file beside it."""
    if isinstance(entry, Entry) and isinstance(entry.container, Folder):
        return f"{entry.name.rpartition('/')[2]}: {cause}"
    return cause
