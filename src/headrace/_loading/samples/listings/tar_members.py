"""A tar's members, many at a time, from a file on disk or from chunks that are seen once."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, takewhile
from typing import BinaryIO, NamedTuple

from headrace._loading import _native
from headrace._loading.errors import cause_of, raise_unless_bad_data
from headrace._loading.paths.names import is_hidden
from headrace._loading.remote.read_ahead import ChunkReader
from headrace._loading.runtime.threads import interrupted, is_ending
from headrace._loading.samples.compression import HEAD_BYTES, compression_of, damage_errors, decompressed
from headrace._loading.samples.whole_files import LocalFile, WholeFile

SPARSE = "it is stored as a sparse file; pack the tar without --sparse"

_CHUNK_BYTES = 1 << 18


class TarBatch(NamedTuple):
    """As `_native.TarWalker` gives them."""

    names: list[str]
    extents: bytes
    contents: list[bytes | None]
    others: dict[int, tuple[_native.TarKind, str]]

    def sizes(self) -> list[int]:
        return memoryview(self.extents).cast("q")[1::2].tolist()


class TarMembers:
    """Files of up to `most_kept` bytes come with their content. `damage` is set once the tar has ended."""

    def __init__(self, chunks: Iterator[bytes], name: str, most_kept: int) -> None:
        head = b""
        while len(head) < HEAD_BYTES and (chunk := next(chunks, b"")):
            head += chunk
        self.compression = compression_of(head, name)
        self.damage: str | None = None
        self._chunks: Iterator[bytes] = chain([head], chunks)
        if self.compression:
            unpacked = decompressed(io.BufferedReader(ChunkReader(self._chunks)), self.compression)
            self._chunks = iter(partial(unpacked.read1, _CHUNK_BYTES), b"")
        self._walker = _native.TarWalker(most_kept)
        self._descriptor_and_size: tuple[int, int] | None = None
        self._failure: Exception | None = None

    @classmethod
    def of(cls, opened: BinaryIO, file: WholeFile, most_kept: int) -> "TarMembers":
        """Of a plain tar on disk, it reads little more than the headers."""
        chunks = chain([opened.read(HEAD_BYTES)], iter(partial(opened.read, _CHUNK_BYTES), b""))
        tar = cls(chunks, file.name, most_kept)
        if isinstance(file, LocalFile) and not tar.compression:
            tar._descriptor_and_size = opened.fileno(), file.size
        return tar

    def batches(self, most: int = 256) -> Generator[TarBatch, None, None]:
        """`most` bounds a batch only where the tar is not read in chunks."""
        last = None
        try:
            for batch in self._read(most):
                if is_ending():
                    raise interrupted()
                if batch:
                    last = batch[0][-1]
                    yield TarBatch(*batch)
        except damage_errors(self.compression) as error:
            raise_unless_bad_data(error)
            self._failure = error
        self.damage = _describe(_native.TarDamage.BROKEN if self._failure else self._walker.damage, last)

    def corruption(self) -> str | None:
        """After the batches: why none of a compressed tar's members can be trusted, if that is so.

        It reads on to the checksum at the end. A file that is merely cut off has no damage before the cut.
        """
        if self.compression and not self._failure:
            try:
                with suppress(EOFError):
                    while next(self._chunks, None):
                        pass
            except damage_errors(self.compression) as error:
                self._failure = error
        if not self.compression or not self._failure or isinstance(self._failure, EOFError):
            return None
        return f"the compressed data is damaged at an unknown place ({cause_of(self._failure)})"

    def _read(self, most: int) -> Iterator["_native._TarMembers | None"]:
        if self._descriptor_and_size:
            yield from iter(partial(self._walker.read, *self._descriptor_and_size, most), None)
            return
        for chunk in self._chunks:
            yield self._walker.feed(chunk)
            if self._walker.has_failed:
                return


def is_shown(name: str) -> bool:
    return bool(name) and not any(map(is_hidden, name.split("/")))


def hidden_places(names: list[str]) -> list[int]:
    """Quick for millions, since every hidden part starts with a dot or an underscore."""
    if not re.search("/[._/]", "/".join(["", *names, ""])):
        return []
    return [
        place
        for place, name in enumerate(names)
        if (name[:1] in "._" or "/." in name or "/_" in name) and not is_shown(name)
    ]


def shown_folder(name: str) -> str:
    """The deepest visible folder above a hidden name, or an empty string."""
    return "/".join(takewhile(lambda part: not is_hidden(part), name.split("/")))


def _describe(damage: _native.TarDamage, last: str | None) -> str | None:
    where = "at its start" if last is None else f"after {last}"
    match damage:
        case _native.TarDamage.BROKEN:
            return "not a tar, or cut off" if last is None else f"the tar is cut off or damaged {where}"
        case _native.TarDamage.DATA_AFTER_END:
            return (
                f"data follows the end of the tar {where}, so it has a hole of zeros or is several tars; "
                "copy it again, or list those tars one by one, or join them with `tar -A`"
            )
        case _native.TarDamage.TOO_MANY_ZEROS:
            return f"the tar has megabytes of zeros {where}, as an unfinished download has; copy it again"
    return None
