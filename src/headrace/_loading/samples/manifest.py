"""What only reading all shards can tell: how many samples each has, and the classes of packed folders.

A change to the file needs a new version, and a sample beside `tests/loading/remote/manifest-version-1.json`.
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.labels import NO_LABEL
from headrace._loading.samples.rules.classes import Classes, Tree, UnclearClassesError, find_classes

ManifestSource = str | os.PathLike[str] | Mapping[str, Any]

MAX_MANIFEST_BYTES = 1 << 28

_VERSION = 1
_MAX_COUNT = 2**32


@dataclass(frozen=True)
class Manifest:
    counts: Mapping[str, int]
    """By the end of each shard's URL."""
    classes: Sequence[str] = ()
    labels: Mapping[str, int] | None = None
    """Of the samples that have no .cls member, by their folder. None if that was not looked into."""

    @classmethod
    def of(cls, counts: Mapping[str, int], trees: Sequence[Tree], has_labels: bool) -> "Manifest":
        """From each shard's folders. Where any sample has a .cls member, folders are no classes."""
        shared = min(counts).rpartition("/")[0]
        while shared and not all(name.startswith(f"{shared}/") for name in counts):
            shared = shared.rpartition("/")[0]
        start = len(shared) + bool(shared)
        counts = {name[start:]: count for name, count in counts.items()}
        try:
            found = [Classes()] * len(trees) if has_labels else find_classes(trees)
        except UnclearClassesError:
            return cls(counts)
        classes = sorted({name for each in found for name in each.names})
        number_of = {name: number for number, name in enumerate(classes)}
        labels = {
            folder.removesuffix("/"): number_of.get(each.of_folder.get(folder, ""), NO_LABEL)
            for tree, each in zip(trees, found, strict=True)
            for folder in tree.pictures
        }
        return cls(counts, classes, dict(sorted(labels.items())))

    @classmethod
    def parse(cls, content: bytes | Mapping[str, Any], name: object) -> "Manifest":
        try:
            found = json.loads(content) if isinstance(content, bytes) else content
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{name} is not JSON: {error}") from None
        if isinstance(found, Mapping) and isinstance(found.get("shards"), Mapping):
            if found.get("version") != _VERSION:
                raise ValueError(
                    f"{name} has version {found.get('version')!r}, and this Headrace reads {_VERSION}; "
                    "upgrade headrace"
                )
            manifest = cls(found["shards"], found.get("classes", ()), found.get("labels"))
        else:
            manifest = cls(found)
        if not (
            _are_numbers(manifest.counts, 0)
            and _are_numbers(manifest.labels or {}, -1)
            and isinstance(manifest.classes, list | tuple)
        ):
            raise ValueError(f'{name} must give each shard\'s samples, as in {{"shard-000.tar": 1000}}')
        return manifest

    def save(self, path: Path) -> None:
        content = {"version": _VERSION, "shards": self.counts, "classes": self.classes, "labels": self.labels}
        unfinished = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            unfinished.write_text(json.dumps(content, indent=1) + "\n")
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def sizes(self, shards: Iterable[str]) -> NDArray[np.intp]:
        return np.array([self._count(shard) for shard in shards], np.intp)

    def _count(self, shard: str) -> int:
        ending = shard
        while ending and ending not in self.counts:
            ending = ending.partition("/")[2]
        if not ending:
            raise ValueError(f"the manifest has no count for {shard}; add it, or name a new file to make one")
        return self.counts[ending]


def _are_numbers(found: object, least: int) -> bool:
    return isinstance(found, Mapping) and all(
        isinstance(n, int | np.integer) and not isinstance(n, bool) and least <= n < _MAX_COUNT
        for n in found.values()
    )
