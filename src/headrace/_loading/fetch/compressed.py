"""Reading listed members from a compressed tar, forwards."""

import io
import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, BinaryIO, cast

from headrace._loading import _native
from headrace._loading.errors import ARCHIVE_CHANGED, Content, Failure, cause_of
from headrace._loading.fetch.locator import Entry
from headrace._loading.fetch.remote_files import RemoteFiles
from headrace._loading.remote import RemoteError
from headrace._loading.samples.compression import damage_errors, decompressed
from headrace._loading.samples.files import Archive
from headrace._loading.samples.listings.entries import MAX_BYTES, TOO_LARGE

_BUFFER_BYTES = 1 << 17
OPEN_BYTES = {"gzip": 1 << 18, "bz2": 4 << 20, "lzma": 9 << 20}
"""What a shard that is being read holds: its buffer, and its decompressor at the usual level."""

_Extent = tuple[int, int]


def read_forwards(
    archive: Archive, samples: Sequence[Sequence[Entry | Failure]], remote: RemoteFiles
) -> Iterator[list[Content]]:
    """The contents of each sample's files. They may lie apart, and links share theirs, so some are held."""
    wanted = [[_extent(entry) for entry in files] for files in samples]
    uses = Counter(extent for extents in wanted for extent in extents if not isinstance(extent, Failure))
    held: dict[_Extent, Content] = {}

    def take(extent: _Extent | Failure) -> Content:
        if isinstance(extent, Failure):
            return extent
        while extent not in held:
            held.update([next(arrivals)])
        uses[extent] -= 1
        return held[extent] if uses[extent] else held.pop(extent)

    with closing(_read_extents(archive, sorted(uses), remote)) as arrivals:
        for extents in wanted:
            yield list(map(take, extents))


def _extent(entry: Entry | Failure) -> _Extent | Failure:
    if isinstance(entry, Failure):
        return entry
    return TOO_LARGE if entry.extent[1] > MAX_BYTES else (entry.extent[0], entry.extent[1])


def _read_extents(
    archive: Archive, extents: list[_Extent], remote: RemoteFiles
) -> Generator[tuple[_Extent, Content], None, None]:
    """Once the shard fails, so does all that is left of it."""
    assert archive.compression
    done = 0
    try:
        file: BinaryIO
        if isinstance(archive.place, str):
            file = cast(BinaryIO, io.BufferedReader(_Reopening(archive.place, archive.stamp), _BUFFER_BYTES))
        else:
            file = remote.file(archive.place).open()
        with file, decompressed(file, archive.compression) as stream:
            for offset, size in extents:
                stream.seek(offset)
                if len(content := stream.read(size)) < size:
                    raise EOFError("the file ends early")
                done += 1
                yield (offset, size), content
    except RemoteError:
        raise
    except damage_errors(archive.compression) as error:
        failure = Failure(cause_of(error))
        yield from ((extent, failure) for extent in extents[done:])


class _Reopening(io.RawIOBase):
    """Opens the file for each read, so that any number of shards can be read at once."""

    def __init__(self, path: str, stamp: int) -> None:
        self._path, self._stamp, self._position = path, stamp, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)  # A pipe would block for ever.
        try:
            if _native.file_stamp(descriptor) != self._stamp:
                raise OSError(ARCHIVE_CHANGED)
            count = os.preadv(descriptor, [buffer], self._position)
        finally:
            os.close(descriptor)
        self._position += count
        return count
