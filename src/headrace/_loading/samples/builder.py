"""Collects the samples of all sources into a catalog."""

import os
from array import array
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path

import numpy as np

from headrace._loading.paths.names import Medium
from headrace._loading.samples.fields import ENCODED, member_fields
from headrace._loading.samples.old_catalog import MISSING, NO_LABEL, Catalog, Container, Extent

_ABSENT = Extent(0, MISSING)
_LOOSE = {ENCODED: Extent(0, 0)}


class CatalogBuilder:
    """Class numbers wait for `build`, since they depend on all sources together."""

    def __init__(self, fields: tuple[str, ...], medium: Medium) -> None:
        self.medium = medium
        self._fields = member_fields(fields, medium)
        self.extensions = [field for field in self._fields if field != ENCODED]
        """Those of the members to note for each sample."""
        self.needs_images = medium.field in fields or ENCODED in fields or not self.extensions
        self._containers: list[Container] = []
        self._container_of = array("I")
        self._names = bytearray()
        self._name_ends = array("Q", [0])
        self._extents = {field: array("q") for field in (ENCODED, *self.extensions)}
        self._labels = array("q")
        self._classes: set[str] = set()
        self._archive_folders: set[tuple[str, ...]] = set()
        # A group is the samples whose class is the same name, or the same folder within archives.
        self._groups: dict[str | tuple[str, ...] | None, int] = {}
        self._group_of = array("I")

    def __len__(self) -> int:
        return len(self._labels)

    def begin_folder(self, path: Path) -> None:
        container = Container(os.fsencode(path).rstrip(b"/") + b"/")
        if self._containers[-1:] != [container]:
            self._containers.append(container)

    def begin_archive(self, archive: Container) -> None:
        self._containers.append(archive)

    def add_classes(self, names: Iterable[str]) -> None:
        """Classes that count even if they have no samples."""
        self._classes.update(names)

    def add_archive_folders(self, names: Iterable[str]) -> None:
        """Those at the level of the classes count even if they have no samples."""
        self._archive_folders.update(tuple(name.split("/")) for name in names)

    def add(self, name: str, class_name: str | None = None) -> None:
        self._append(name, class_name, NO_LABEL, _LOOSE)

    def add_member(self, name: str, extents: Mapping[str, Extent], label: int | None) -> None:
        """`extents` go by field. Without a `label`, the member's folder gives its class."""
        if label is None:
            self._append(name, tuple(name.split("/")[:-1]), NO_LABEL, extents)
        else:
            self._append(name, None, label, extents)

    def _append(
        self, name: str, group: str | tuple[str, ...] | None, label: int, extents: Mapping[str, Extent]
    ) -> None:
        self._container_of.append(len(self._containers) - 1)
        self._names += os.fsencode(name)
        self._name_ends.append(len(self._names))
        for field, column in self._extents.items():
            column.extend(extents.get(field, _ABSENT))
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
        return Catalog(
            self._containers,
            np.asarray(self._container_of),
            np.where(by_class == NO_LABEL, self._labels, by_class),
            classes,
            self._fields,
            self._names,
            self._name_ends,
            {field: np.asarray(column).reshape(-1, 2) for field, column in self._extents.items()},
        )
