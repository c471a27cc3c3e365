"""The list of a data set's samples, in flat arrays: about 40 bytes each beside its name."""

import hashlib
import os
import posixpath
from array import array
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.fields import ENCODED

NO_LABEL = -1
MISSING = -1
"""The size of a member that a sample does not have."""

# A file's content; or a path and, for a member of an archive, its offset, its size and the archive's time
# of modification.
Location = bytes | tuple[bytes, tuple[int, ...] | None]


class Extent(NamedTuple):
    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Container:
    """The folder that names are relative to, or the archive that they are members of."""

    path: bytes
    modified_ns: int | None = None  # Only an archive has it.
    keys_have_extensions: bool = True
    compression: str | None = None


@dataclass(frozen=True)
class Catalog:
    """Samples are known by their position."""

    containers: list[Container]
    container_of: NDArray[np.uint32]
    labels: NDArray[np.int64]
    classes: tuple[str, ...]
    fields: tuple[str, ...]
    """The members that were asked for."""
    _names: bytearray
    _name_ends: "array[int]"
    _extents: dict[str, NDArray[np.int64]]
    """Rows of offset and size, for the image and each of `fields`. They mean nothing in a folder."""

    def __len__(self) -> int:
        return len(self.labels)

    def locations(self, samples: list[int]) -> list[Location]:
        """Of images that are not in a compressed archive."""
        places = zip(
            samples, self.container_of[samples].tolist(), *self.extents(ENCODED, samples), strict=True
        )
        return [
            self._location(sample, self.containers[n], offset, size) for sample, n, offset, size in places
        ]

    def extents(self, field: str, samples: list[int]) -> tuple[list[int], list[int]]:
        offsets, sizes = self._extents[field].take(samples, axis=0).T.tolist()
        return offsets, sizes

    def file_of(self, sample: int, field: str) -> bytes:
        """In a folder, a member is the file beside the image that has its stem."""
        path = self._container(sample).path + self._name(sample)
        stem, extension = posixpath.splitext(path)
        wanted = b"." + os.fsencode(field)
        return path if field == ENCODED or extension.lower() == wanted else stem + wanted

    def has_any(self, field: str) -> bool:
        if (self._extents[field][:, 1] != MISSING).any():
            return True
        in_folder = np.array([container.modified_ns is None for container in self.containers])
        loose = np.flatnonzero(in_folder[self.container_of])
        return any(os.path.lexists(self.file_of(int(sample), field)) for sample in loose)

    def key(self, sample: int) -> str:
        """The relative path in a folder. In a WebDataset shard it has no extension."""
        name = self._name(sample)
        return os.fsdecode(name if self._container(sample).keys_have_extensions else name.rpartition(b".")[0])

    def place(self, sample: int) -> tuple[str, str | None]:
        """The path and member that an error names."""
        container, name = self._container(sample), self._name(sample)
        if container.modified_ns is None:
            return os.fsdecode(container.path + name), None
        return os.fsdecode(container.path), os.fsdecode(name)

    @cached_property
    def shard_sizes(self) -> NDArray[np.intp] | None:
        """None unless some samples must be streamed. Then each of the others counts as a shard of one."""
        streamed = np.array([container.compression is not None for container in self.containers])
        if not streamed.any():
            return None
        starts = ~streamed[self.container_of]
        starts[0] = True
        starts[1:] |= self.container_of[1:] != self.container_of[:-1]
        return np.diff(np.flatnonzero(starts), append=len(self))

    @cached_property
    def fingerprint(self) -> str:
        """Of names, labels, members' sizes and shards. Not of paths or times, so that data may be moved."""
        digest = hashlib.blake2b(self._names, digest_size=8)
        shards = [] if self.shard_sizes is None else [self.shard_sizes]
        for column in (self._name_ends, self.labels, self._extents[ENCODED][:, 1], *shards):
            digest.update(np.ascontiguousarray(column, "<i8").data)
        return digest.hexdigest()

    def _location(self, sample: int, container: Container, offset: int, size: int) -> Location:
        if container.modified_ns is None:
            return container.path + self._name(sample), None
        return container.path, (offset, size, container.modified_ns)

    def _container(self, sample: int) -> Container:
        return self.containers[self.container_of.item(sample)]

    def _name(self, sample: int) -> bytes:
        return bytes(self._names[self._name_ends[sample] : self._name_ends[sample + 1]])
