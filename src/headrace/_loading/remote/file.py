"""One remote file. All its bytes come from one version of it, or reading fails."""

import hashlib
import io
import os
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO

from headrace._loading.remote.answers import OVERLONG, Version
from headrace._loading.remote.cache import Cache
from headrace._loading.remote.failures import RemoteError, RemoteNotFoundError, RequestError
from headrace._loading.remote.read_ahead import BLOCK_BYTES, SeekableReader, Sequel
from headrace._loading.remote.server import Server, Stop
from headrace._loading.remote.spool import Spool
from headrace._loading.remote.urls import Url
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.threads import interrupted, is_ending, on_network

_CHUNK_BYTES = 1 << 20


@dataclass
class Resources:
    """What the files of one loader share."""

    cache: Cache | None
    runtime: Runtime = field(default_factory=Runtime)
    spools: dict[int, Spool] = field(default_factory=dict)
    """By process, since a forked child must not write to its parent's."""


@dataclass(frozen=True, slots=True)
class Address:
    """A remote file without its connections and credentials, so that it can be pickled."""

    url: Url
    version: Version | None = None

    @classmethod
    def of(cls, url: str) -> "Address":
        return cls(Url.parse(url))

    def __str__(self) -> str:
        return str(self.url)


class RemoteFile:
    __slots__ = ("_resources", "_server", "_url", "version")

    def __init__(self, url: Url, server: Server, resources: Resources, version: Version | None) -> None:
        self.version = version
        """As it was first seen."""
        self._url, self._server, self._resources = url, server, resources

    @property
    def name(self) -> str:
        """Its URL, without secrets."""
        return str(self._url)

    @property
    def address(self) -> Address:
        return Address(self._url, self.version)

    @property
    def size(self) -> int:
        return self.look().size

    @property
    def has_ranges(self) -> bool:
        """True until the server has shown otherwise."""
        return self._server.has_ranges

    @property
    def is_cached(self) -> bool:
        """Whether its blocks go through a cache on disk."""
        return self._resources.cache is not None

    def look(self) -> Version:
        """Asks the server, unless the version is known."""
        if self.version is None:
            self.version = self._server.persist(self._url, partial(self._server.look, self._url))
        return self.version

    def exists(self) -> bool:
        """Always asks the server."""
        try:
            self._server.persist(self._url, partial(self._server.look, self._url))
        except RemoteNotFoundError:
            return False
        return True

    def open(self) -> BinaryIO:
        return io.BufferedReader(SeekableReader(self, self._resources.runtime))

    @on_network()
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

    @on_network()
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

    def chunks(
        self, start: int, end: int | None, stop: Stop, in_blocks: bool = False
    ) -> Generator[bytes, None, None]:
        """From `start` to `end`, or to the file's. After a failure it goes on where it stopped.

        With `in_blocks`, which is for a connection that has shown itself fast, each chunk is a whole block
        until the first failure.
        """
        failures = 0
        while True:
            self._server.await_turn(stop)
            try:
                with self._server.get(self._url, start, end) as answer:
                    size = self._check(answer.version)
                    at, end = answer.start, size if end is None else min(end, size)
                    read, most = (
                        (answer.read_fully, BLOCK_BYTES) if in_blocks else (answer.read, _CHUNK_BYTES)
                    )
                    while start < end and (chunk := read(most)):
                        if stop():
                            raise interrupted()
                        first, at = at, at + len(chunk)
                        if at > answer.stop:  # So these may be any bytes.
                            raise RequestError(OVERLONG)
                        if new := chunk[start - first : end - first]:
                            start, failures = start + len(new), 0
                            yield new
                    if start < end:
                        raise RequestError("the answer ended early", passing=True)
                    if at == answer.stop and answer.read(1):
                        raise RequestError(OVERLONG)
                    return
            except RequestError as error:
                failure, failures = error.with_traceback(None), failures + 1
            in_blocks = False
            if failure.passing and end is not None and start >= end:
                return
            self._server.recover(self.name, failure, failures, stop)

    def _is_closed(self) -> bool:
        return self._resources.runtime.is_closed or is_ending()

    def _check(self, version: Version) -> int:
        known = self.version = self.version or version
        if known.size != version.size or (known.tag != version.tag and known.tag and version.tag):
            raise RemoteError(f"{self.name}: the file changed after it was first seen; make the loader again")
        return known.size

    def _range(self, start: int, end: int, stop: Stop) -> list[bytes]:
        if self.has_ranges:
            return list(self.chunks(start, end, stop))
        spool = self._resources.spools.setdefault(os.getpid(), Spool())
        if start == 0 and end >= self.size and self._url not in spool:
            return list(self.chunks(start, end, stop))
        return [spool.read(self._url, partial(self.chunks, 0, None, stop), start, min(end, self.size))]

    def _cache_key(self, cache: Cache, block: int) -> str:
        """Without a tag that can be trusted, another loader cannot tell that the file is the same."""
        size, _, tag = self.look()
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
