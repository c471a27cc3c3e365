"""The list of a data set's samples, in flat arrays: about 40 bytes each beside its name."""

import os
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import SampleError

NO_LABEL = -1

# A path and, for a member of an archive, its offset, its size and the archive's time of modification.
Location = tuple[bytes, tuple[int, int, int] | None]


@dataclass(frozen=True, slots=True)
class _Container:
    """The folder that names are relative to, or the archive that they are members of."""

    path: bytes
    modified_ns: int | None = None  # Only an archive has it.
    keys_have_extensions: bool = True


class _Places:
    """Each sample's container, name and extent."""

    def __init__(self) -> None:
        self.containers: list[_Container] = []
        self.container_of = array("I")
        self.names = bytearray()
        self.name_ends = array("Q", [0])
        self.offsets = array("Q")
        self.sizes = array("Q")

    def __getitem__(self, sample: int) -> tuple[_Container, bytes]:
        name = self.names[self.name_ends[sample] : self.name_ends[sample + 1]]
        return self.containers[self.container_of[sample]], bytes(name)


@dataclass(frozen=True)
class Catalog:
    """Samples are known by their position."""

    _places: _Places
    labels: NDArray[np.int64]
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def location(self, sample: int) -> Location:
        container, name = self._places[sample]
        if container.modified_ns is None:
            return container.path + name, None
        return container.path, (
            self._places.offsets[sample],
            self._places.sizes[sample],
            container.modified_ns,
        )

    def key(self, sample: int) -> str:
        """The relative path in a folder. In a WebDataset shard it has no extension."""
        container, name = self._places[sample]
        return os.fsdecode(name if container.keys_have_extensions else name.rpartition(b".")[0])

    def error(self, sample: int, cause: str) -> SampleError:
        path, extent = self.location(sample)
        return SampleError(os.fsdecode(path), os.fsdecode(self._places[sample][1]) if extent else None, cause)


class CatalogBuilder:
    """Collects samples. Class numbers wait for `build`, since they depend on all sources together."""

    def __init__(self) -> None:
        self._places = _Places()
        self._labels = array("q")
        self._classes: set[str] = set()
        self._archive_folders: set[tuple[str, ...]] = set()
        # A group is the samples whose class is the same name, or the same folder within archives.
        self._groups: dict[str | tuple[str, ...] | None, int] = {}
        self._group_of = array("I")

    def __len__(self) -> int:
        return len(self._labels)

    def begin_folder(self, path: Path) -> None:
        container = _Container(os.fsencode(path).rstrip(b"/") + b"/")
        if self._places.containers[-1:] != [container]:
            self._places.containers.append(container)

    def begin_archive(self, path: Path, modified_ns: int, keys_have_extensions: bool) -> None:
        self._places.containers.append(_Container(os.fsencode(path), modified_ns, keys_have_extensions))

    def add_classes(self, names: Iterable[str]) -> None:
        """Classes that count even if they have no samples."""
        self._classes.update(names)

    def add_archive_folders(self, names: Iterable[str]) -> None:
        """Those at the level of the classes count even if they have no samples."""
        self._archive_folders.update(tuple(name.split("/")) for name in names)

    def add(self, name: str, class_name: str | None = None) -> None:
        self._append(name, class_name, NO_LABEL, 0, 0)

    def add_member(self, name: str, offset: int, size: int, label: int | None) -> None:
        """Without a `label`, the member's folder gives its class."""
        if label is None:
            self._append(name, tuple(name.split("/")[:-1]), NO_LABEL, offset, size)
        else:
            self._append(name, None, label, offset, size)

    def _append(
        self, name: str, group: str | tuple[str, ...] | None, label: int, offset: int, size: int
    ) -> None:
        places = self._places
        places.container_of.append(len(places.containers) - 1)
        places.names += os.fsencode(name)
        places.name_ends.append(len(places.names))
        places.offsets.append(offset)
        places.sizes.append(size)
        self._labels.append(label)
        self._group_of.append(self._groups.setdefault(group, len(self._groups)))

    def build(self) -> Catalog:
        # `tar cf train.tar train` puts a folder above the classes. What all members share is no class.
        levels = zip(*(group for group in self._groups if isinstance(group, tuple)), strict=False)
        shared = tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
        names = [
            next(iter(group[len(shared) :]), None) if isinstance(group, tuple) else group
            for group in self._groups
        ]
        found = {name for name in names if name is not None}
        if found:
            found |= {folder[-1] for folder in self._archive_folders if folder[:-1] == shared}
        classes = tuple(sorted(self._classes | found))
        number_of: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
        by_class = np.array([number_of.get(name, NO_LABEL) for name in names], np.int64)[self._group_of]
        return Catalog(self._places, np.where(by_class == NO_LABEL, self._labels, by_class), classes)
