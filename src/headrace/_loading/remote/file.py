"""One remote file. All its bytes come from one version of it, or reading fails."""

import hashlib
import io
import os
import posixpath
import tempfile
import threading
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import IO, BinaryIO

from headrace._loading.remote.cache import Cache
from headrace._loading.remote.failures import RemoteError, fault_of
from headrace._loading.remote.read_ahead import BLOCK_BYTES, SeekableReader, Sequel
from headrace._loading.remote.server import Server, Stop, Version
from headrace._loading.remote.urls import Url
from headrace._loading.runtime import Runtime
from headrace._loading.threads import interrupted, is_ending

_CHUNK_BYTES = 1 << 17


@dataclass
class Resources:
    """What the files of one loader share."""

    cache: Cache | None
    runtime: Runtime = field(default_factory=Runtime)
    spool: IO[bytes] | None = None
    """Copies of the files that are read at random from a server without range requests, end to end."""
    spooling: threading.Lock = field(default_factory=threading.Lock)


class RemoteFile:
    __slots__ = ("_resources", "_server", "_spooled_at", "_url", "key", "version")

    def __init__(
        self, url: Url, key: str, server: Server, resources: Resources, version: Version | None
    ) -> None:
        self.key = key
        """Its path from the prefix or the start of the pattern."""
        self.version = version
        """As it was first seen."""
        self._url, self._server, self._resources = url, server, resources
        self._spooled_at: int | None = None

    @property
    def name(self) -> str:
        """Its URL, without secrets."""
        return str(self._url)

    @property
    def size(self) -> int:
        return self.look().size

    @property
    def has_ranges(self) -> bool:
        """True until the server has shown otherwise."""
        return self._server.has_ranges

    def look(self) -> Version:
        """Asks the server, unless the version is known."""
        if self.version is None:
            server, url = self._server, self._url
            self.version = server.persist(url, lambda: server.head(url) or server.get(url, 0, 1, 1).version)
        return self.version

    def open(self) -> BinaryIO:
        return io.BufferedReader(SeekableReader(self, self._resources.runtime))

    def read(self, start: int, stop: int) -> bytes:
        stop = min(stop, self.size)
        if start >= stop:
            return b""
        if self._resources.cache:
            first, last = start // BLOCK_BYTES, (stop - 1) // BLOCK_BYTES
            blocks = b"".join(
                chunk for number in range(first, last + 1) for chunk in self.block(number, self._is_closed)
            )
            return blocks[start - first * BLOCK_BYTES : stop - first * BLOCK_BYTES]
        return b"".join(self._range(start, stop, self._is_closed))

    def block(self, number: int, stop: Stop, stream: Sequel | None = None) -> list[bytes]:
        """In chunks. A `stream` serves a reader that only goes forwards, where the server has no ranges."""
        cache, start = self._resources.cache, number * BLOCK_BYTES
        if cache and (content := cache.get(self._cache_key(cache, number))) is not None:
            return [content]
        end = start + BLOCK_BYTES if self.version is None else min(start + BLOCK_BYTES, self.version.size)
        if start >= end:
            return []
        if stream and not self.has_ranges:
            chunks = stream.read(start, end)
        else:
            chunks = list(self.chunks(start, end, stop)) if stream else self._range(start, end, stop)
        if cache:
            cache.put(self._cache_key(cache, number), chunks)
        return chunks

    def chunks(self, start: int, end: int | None, stop: Stop) -> Generator[bytes, None, None]:
        """From `start` to `end`, or to the file's. After a failure it goes on where it stopped."""
        failures, chunk_bytes = 0, _CHUNK_BYTES
        while True:
            if stop():
                raise interrupted()
            try:
                answer = self._server.get(self._url, start, end, chunk_bytes)
                size = self._check(answer.version)
                at, end = answer.start, size if end is None else min(end, size)
                for chunk in answer.chunks if start < end else ():
                    if stop():
                        raise interrupted()
                    if (at := at + len(chunk)) > answer.stop:  # So these may be any bytes.
                        raise RemoteError(f"{self.name}: the server sent more than the range that it named")
                    if new := chunk[start - (at - len(chunk)) : max(end - (at - len(chunk)), 0)]:
                        start, failures = start + len(new), 0
                        yield new
                    if start >= end and at < size and not self.has_ranges:
                        return
                if start >= end:
                    return
                raise EOFError
            except RemoteError:
                raise
            except self._server.errors as error:
                # What a broken answer has sent of a chunk is lost, so from now on none is collected.
                fault, failures, chunk_bytes = fault_of(error), failures + 1, 1
            self._server.recover(self.name, fault, failures, stop)

    def beside(self, extension: str) -> "RemoteFile":
        """The file that has this one's stem, if there is any."""
        path, key = (f"{posixpath.splitext(name)[0]}.{extension}" for name in (self._url.path, self.key))
        return RemoteFile(self._url.at(path), key, self._server, self._resources, None)

    def _is_closed(self) -> bool:
        return self._resources.runtime.is_closed or is_ending()

    def _check(self, version: Version) -> int:
        known = self.version = self.version or version
        if known.size != version.size or (known.tag != version.tag and known.tag and version.tag):
            raise RemoteError(f"{self.name}: the file changed after it was first seen; make the loader again")
        return known.size

    def _range(self, start: int, end: int, stop: Stop) -> list[bytes]:
        if self.has_ranges or (start == 0 and end >= self.size and self._spooled_at is None):
            return list(self.chunks(start, end, stop))
        shared = self._resources
        with shared.spooling:
            spool = shared.spool = shared.spool or tempfile.TemporaryFile()  # noqa: SIM115 (It ends with them.)
            if self._spooled_at is None:
                at = spool.seek(0, os.SEEK_END)
                spool.writelines(self.chunks(0, None, stop))
                spool.flush()
                self._spooled_at = at
        return [os.pread(spool.fileno(), min(end, self.size) - start, self._spooled_at + start)]

    def _cache_key(self, cache: Cache, block: int) -> str:
        """A file without a tag cannot be recognised by another loader."""
        size, tag = self.look()
        parts = (
            self._server.endpoint,
            self.name,
            self._url.query,
            size,
            tag or cache.session,
            block,
            BLOCK_BYTES,
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()
