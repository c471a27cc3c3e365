"""Where files lie: each has a name within a container, which is a folder, an archive or a bucket."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headrace._loading.remote import Address
from headrace._loading.samples.columns import Names, Rows


@dataclass(frozen=True, slots=True)
class Folder:
    """Its files have no extents."""

    path: str
    """Ends in a slash. It is empty where the names are absolute paths."""


@dataclass(slots=True)
class Archive:
    """An extent in a tar is a member's offset and size, after any decompression.

    In a zip it is the offset of the member's header, its size, its packed size, its CRC-32 and its method.
    """

    place: str | Address
    """A local path, or a URL."""
    is_zip: bool = False
    compression: str | None = None
    """The module that decompresses a tar, which can then only be read forwards."""
    stamp: int = 0
    """`file_stamp` of a local one when it was listed. Any change to the file changes that."""
    digest: int = 0
    """Of its time of modification and its listing, which a change of its owner or mode leaves alone."""
    refused_stamp: int = 0
    """That of a file in its place which has been found to differ."""

    @property
    def is_streamed(self) -> bool:
        return self.compression is not None


@dataclass(frozen=True, slots=True)
class Bucket:
    """Files behind URLs. An extent is a place in `addresses`, and a size."""

    addresses: Sequence[Address] | None = None
    """None where the names are the URLs."""
    origins: tuple[str, ...] = ()
    """The servers of those names, so that nobody need parse them all."""


Container = Folder | Archive | Bucket


@dataclass(frozen=True)
class FileList:
    containers: Sequence[Container]
    container_of: NDArray[np.uint32]
    names: Names
    extents: NDArray[np.int64]
    """A row for each file, as wide as its containers need."""

    @classmethod
    def within(cls, container: Container, names: Sequence[str], extents: NDArray[np.int64]) -> "FileList":
        return cls([container], np.zeros(len(names), np.uint32), Names.of(names), extents)

    @classmethod
    def joined(cls, parts: Sequence["FileList"]) -> "FileList":
        firsts = np.cumsum([0, *(len(part.containers) for part in parts)], dtype=np.uint32)
        width = max(part.extents.shape[1] for part in parts)
        return cls(
            [container for part in parts for container in part.containers],
            np.concatenate([part.container_of + first for part, first in zip(parts, firsts, strict=False)]),
            Names.joined(part.names for part in parts),
            np.concatenate(
                [np.pad(part.extents, [(0, 0), (0, width - part.extents.shape[1])]) for part in parts]
            ),
        )

    def __len__(self) -> int:
        return len(self.container_of)

    def take(self, rows: Rows) -> "FileList":
        names = Names.of(self.names.take(rows))
        return FileList(self.containers, self.container_of[rows], names, self.extents[rows])

    def sizes(self, rows: Rows) -> NDArray[np.int64]:
        """0 where the listing does not tell, as in a folder."""
        return self.extents[rows, 1] if self.extents.shape[1] else np.zeros(len(rows), np.int64)

    def place(self, row: int) -> tuple[str, str | None]:
        """The path and member that an error names. A URL comes without its secrets."""
        [name] = self.names.take(np.array([row]))
        return place_of(self.containers[self.container_of[row]], name, self.extents[row])


def place_of(container: Container, name: str, extent: NDArray[np.int64]) -> tuple[str, str | None]:
    match container:
        case Folder(path):
            return os.path.join(path, name), None  # noqa: PTH118 (Path would drop a "./" that the user wrote.)
        case Archive(place):
            return str(place), name
        case Bucket(addresses):
            return str(Address.of(name) if addresses is None else addresses[extent[0]]), None
