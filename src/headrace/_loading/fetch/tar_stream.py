"""The samples of a tar that is seen once, from start to end. A sample's members must be neighbours."""

import io
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

from headrace._loading.errors import Content, Failure, raise_unless_bad_data
from headrace._loading.fetch.members import MAX_BYTES, unreadable
from headrace._loading.paths.names import Medium
from headrace._loading.remote import RemoteError
from headrace._loading.remote.read_ahead import ChunkReader
from headrace._loading.samples.compression import compression_of, damage_errors, decompressed
from headrace._loading.samples.fields import ENCODED, member_fields
from headrace._loading.samples.old_catalog import MISSING
from headrace._loading.samples.tar_contents import (
    DATA_AFTER_END,
    LABEL_LOST,
    MAX_LABEL_BYTES,
    MAX_PADDING,
    SPARSE,
    clean,
    cut_off,
    is_shown,
)
from headrace._loading.samples.tar_headers import BLOCK, BadHeaderError, Kind, Tape, members
from headrace._loading.samples.tar_samples import Sample, Samples, label_of, webdataset_key

# `cat.1.jpg`, `cat.2.jpg` and so on all have one WebDataset key, and cannot all be held.
_MEMBERS_AT_ONCE = 64
_UNPACKED_BYTES = 1 << 18
_LINK = Failure(
    "it is a link, which a stream cannot follow; pack the tar with --dereference --hard-dereference"
)
_LONE_LABEL = Failure("no {} stands beside it in the tar; pack the tar with --sort=name")
_FAILURES = {Kind.HARD_LINK: _LINK, Kind.SYMBOLIC_LINK: _LINK, Kind.SPARSE: Failure(SPARSE)}


class Arrival(NamedTuple):
    """A sample, or with no `name` the damage that ends a tar."""

    name: str | None
    file: Content
    members: tuple[Content, ...] = ()
    label: int | None = None
    """None where its folder decides."""
    key: str = ""


class TarStream:
    """`folders` grows as it is read."""

    def __init__(self, chunks: Iterator[bytes], name: str, fields: tuple[str, ...], medium: Medium) -> None:
        self.folders: list[str] = []
        self._chunks, self._name, self._medium = chunks, name, medium
        self._fields = member_fields(fields, medium)
        self._extensions = tuple(field for field in self._fields if field != ENCODED)
        self._needs_files = medium.field in fields or ENCODED in fields or not self._extensions
        self._has_labels = self._has_records = self._has_samples = False

    def __iter__(self) -> Iterator[Arrival]:
        head = b""
        while len(head) < BLOCK and (chunk := next(self._chunks, b"")):
            head += chunk
        chunks: Iterator[bytes] = chain([head], self._chunks)
        compression = compression_of(head, self._name)
        if compression:
            unpacked = decompressed(io.BufferedReader(ChunkReader(chunks)), compression)
            chunks = iter(partial(unpacked.read1, _UNPACKED_BYTES), b"")
        tape = _Tape(chunks)
        errors: tuple[type[Exception], ...] = (BadHeaderError, *damage_errors(compression))
        damage = None
        key, last, names, contents = "", None, list[str](), list[Content]()
        try:
            for name, content in self._files(tape):
                if names and (
                    not name.startswith(key + ".")
                    or "/" in name[len(key) :]
                    or (
                        len(names) >= _MEMBERS_AT_ONCE
                        and name.rpartition(".")[0] != names[-1].rpartition(".")[0]
                    )
                ):
                    yield from self._samples(key, names, contents, is_cut=False)
                    names, contents = [], []
                key, last = key if names else webdataset_key(name), name
                names.append(name)
                contents.append(content)
            while padding := tape.read(MAX_PADDING):  # To the very end, where a checksum may be.
                if padding.strip(b"\0"):
                    damage = DATA_AFTER_END
                    break
        except RemoteError:
            raise
        except errors as error:
            raise_unless_bad_data(error)
            damage = cut_off(last)
        yield from self._samples(key, names, contents, is_cut=damage is not None)
        if damage:
            yield Arrival(None, Failure(damage))

    def _files(self, tape: Tape) -> Iterator[tuple[str, Content]]:
        for name, kind, _, size, _ in members(tape):
            if "/" in name or name[:1] in "._":
                name = clean(name)
                if not name or not is_shown(name):
                    continue
            if kind is Kind.FILE and size <= MAX_BYTES:
                if len(content := tape.read(size)) < size:
                    raise BadHeaderError
                yield name, content
            elif kind is Kind.FOLDER:
                self.folders.append(name)
            elif kind is not Kind.OTHER:
                yield name, _FAILURES.get(kind) or unreadable("", size)

    def _samples(
        self, key: str, names: list[str], contents: list[Content], is_cut: bool
    ) -> Iterator[Arrival]:
        endings = tuple([name[len(key) :] for name in names])
        samples, is_webdataset, has_labels = _plan(endings, self._extensions, self._medium, self._needs_files)
        self._has_labels |= has_labels
        self._has_records |= is_webdataset
        if has_labels and not samples and not is_cut:
            yield Arrival(names[0], Failure(_LONE_LABEL.cause.format(self._medium.noun)))
        for _, place, labels, found in samples:
            name, file, label = names[place], contents[place], None
            if is_cut and not labels and (self._has_labels or not self._has_samples):
                file = Failure(LABEL_LOST)
            try:
                label = label_of([_start(contents[each]) for each in labels]) if self._has_labels else None
            except ValueError as error:
                file = Failure(str(error))
            values = [
                file if f == ENCODED else contents[found[f]] if f in found else unreadable(f, MISSING)
                for f in self._fields
            ]
            self._has_samples = True
            own_key = name.rpartition(".")[0] if self._has_records else name
            yield Arrival(name, file, tuple(values), label, own_key)


@lru_cache(maxsize=256)
def _plan(
    endings: tuple[str, ...], extensions: tuple[str, ...], medium: Medium, needs_files: bool
) -> tuple[list[Sample[int]], bool, bool]:
    """A shard's samples have the same few endings, so the rules are applied once for all."""
    found = Samples(
        [(f"key{ending}", place) for place, ending in enumerate(endings)], extensions, medium, needs_files
    )
    return list(found), found.is_webdataset, found.has_labels


def _start(label: Content) -> tuple[bytes, int]:
    if isinstance(label, Failure):
        raise ValueError(f"its .cls member cannot be read: {label.cause}")
    return label[:MAX_LABEL_BYTES], len(label)


class _Tape:
    """Reads across chunks with one copy."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk, self._start, self._at = b"", 0, 0  # `_at` counts from `_start`, and may pass the chunk.

    def seek(self, offset: int) -> None:
        self._at = offset - self._start

    def read(self, size: int) -> bytes:
        at, end = self._at, self._at + size
        if end <= len(self._chunk):
            self._at = end
            return self._chunk[at:end]
        parts = [memoryview(self._chunk)[at:]]
        while end > (length := len(self._chunk)) and (chunk := next(self._chunks, b"")):
            self._chunk, self._start, at, end = chunk, self._start + length, at - length, end - length
            parts.append(memoryview(chunk)[max(at, 0) : end])
        self._at = end
        return b"".join(parts)
