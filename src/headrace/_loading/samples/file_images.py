"""Images that are files, with the members that lie beside them."""

import hashlib
import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.columns import Rows
from headrace._loading.samples.files import Archive, Bucket, FileList, Folder
from headrace._loading.samples.labels import NO_LABEL

_FILES_TO_LOOK_BESIDE = 1000


@dataclass(frozen=True)
class Members:
    """All files of one ending."""

    rows: Rows
    """The samples that have one, in ascending order."""
    files: FileList

    @classmethod
    def joined(cls, parts: Sequence["Members"]) -> "Members":
        rows, files = np.concatenate([part.rows for part in parts]), FileList.joined([p.files for p in parts])
        if (np.diff(rows) > 0).all():
            return cls(rows, files)
        order = np.argsort(rows)
        return cls(rows[order], files.take(order))

    def take(self, rows: Rows) -> "Members | None":
        """Those of some samples, which are numbered afresh. None if they have none."""
        kept = np.flatnonzero((places := self.find(rows)) >= 0)
        return Members(kept, self.files.take(places[kept])) if len(kept) else None

    def find(self, rows: Rows) -> Rows:
        """For each of those samples, the place in `files`, or -1."""
        places = self.rows.searchsorted(rows).clip(max=len(self.rows) - 1)
        return np.where(self.rows[places] == rows, places, -1)


@dataclass(frozen=True)
class FileImages:
    """A table of paths needs only `files`. Its keys are then the names."""

    files: FileList
    beside: Mapping[str, Members] = field(default_factory=dict)
    """By ending, in lower case. In a folder or bucket, one that is not here is looked for by its name."""
    key_cuts: NDArray[np.uint16] | None = None
    """How many characters to cut from each name's end for its key, as in a WebDataset shard."""
    own_endings: frozenset[str] = frozenset()
    """Those of the images themselves, which a field may name too."""
    rivals: frozenset[str] = frozenset()
    """Endings of which any could be the image. The user has to choose."""
    has_unlisted_members: bool = False
    """Whether remote files were chosen by name, so that nobody knows what lies beside them."""

    def __len__(self) -> int:
        return len(self.files)

    @property
    def members(self) -> Sequence[str]:
        return sorted(self.beside)

    def member_named(self, name: str) -> str | None:
        ending = name.lower()
        is_known = ending in self.beside or any(f".{own}".endswith(f".{ending}") for own in self.own_endings)
        return ending if is_known or self.has_unlisted_members or self._lies_beside(ending) else None

    def keys(self, rows: Rows) -> list[str]:
        names = self.files.names.take(rows)
        if self.key_cuts is None:
            return names
        return [
            name[: len(name) - cut] for name, cut in zip(names, self.key_cuts[rows].tolist(), strict=True)
        ]

    def place(self, row: int) -> tuple[str, str | None]:
        return self.files.place(row)

    def with_image(self, ending: str) -> "FileImages":
        """Settles `rivals`: each sample's file of that ending becomes its image, where it is not already."""
        chosen = self.beside.get(ending)
        if chosen is None:
            return replace(self, rivals=frozenset())
        old, beside = self.files.take(chosen.rows), dict(self.beside)
        old_names, new_names = (
            old.names.take(np.arange(len(old))),
            chosen.files.names.take(np.arange(len(old))),
        )
        for rival in self.rivals - {ending}:
            places = np.flatnonzero([name.lower().endswith(f".{rival}") for name in old_names])
            if len(places):
                displaced = Members(chosen.rows[places], old.take(places))
                beside[rival] = Members.joined([displaced, *filter(None, [beside.get(rival)])])
        sources, cuts = np.arange(len(self)), self.key_cuts
        sources[chosen.rows] = len(self) + np.arange(len(old))
        if cuts is not None:
            longer = [len(new) - len(was) for new, was in zip(new_names, old_names, strict=True)]
            cuts = cuts.copy()
            cuts[chosen.rows] = np.where(cuts[chosen.rows], cuts[chosen.rows] + np.array(longer), 0)
        files = FileList.joined([self.files, chosen.files]).take(sources)
        return replace(self, files=files, beside=beside, key_cuts=cuts, rivals=frozenset())

    def shard_starts(self, rows: Rows) -> NDArray[np.bool_] | None:
        """None unless some of them lie in compressed tars. Each of the others is then a shard of its own."""
        streamed = np.array(
            [isinstance(each, Archive) and each.is_streamed for each in self.files.containers]
        )
        if not streamed.any() or not streamed[numbers := self.files.container_of[rows]].any():
            return None
        return np.asarray(~streamed[numbers] | (np.diff(numbers.astype(np.int64), prepend=-1) != 0))

    def fingerprint(self, rows: Rows, labels: NDArray[Any] | None) -> str:
        """Of names, labels, members' sizes and shards, as every version of the state has it."""
        names = self.files.names.encoded(rows)
        if all(isinstance(each, Bucket) and each.addresses for each in self.files.containers):
            return self._fingerprint_in_buckets(rows)
        digest = hashlib.blake2b(b"".join(names), digest_size=8)
        columns = [np.cumsum([0, *map(len, names)]), np.full(len(rows), NO_LABEL), self.files.sizes(rows)]
        if labels is not None:
            columns[1] = labels if labels.dtype.kind in "iu" else np.frombuffer(labels.tobytes(), np.uint8)
        if (starts := self.shard_starts(rows)) is not None:
            columns.append(np.diff(np.flatnonzero(starts), append=len(rows)))
        for column in columns:
            digest.update(np.ascontiguousarray(column, "<i8").data)
        return digest.hexdigest()

    def _fingerprint_in_buckets(self, rows: Rows) -> str:
        buckets: Sequence[Any] = self.files.containers
        places = zip(
            self.files.container_of[rows].tolist(), self.files.extents[rows, 0].tolist(), strict=True
        )
        addresses = [buckets[number].addresses[place] for number, place in places]
        sizes = [address.version and address.version.size for address in addresses]
        base_names = [str(address).rpartition("/")[2] for address in addresses]
        parts = base_names, None if None in sizes else sizes, self.keys(rows)
        return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()

    def _lies_beside(self, ending: str) -> bool:
        rows = np.arange(0, len(self), -(-len(self) // _FILES_TO_LOOK_BESIDE))
        folders = (self.files.containers[number] for number in self.files.container_of[rows])
        return any(
            isinstance(folder, Folder) and os.path.lexists(folder.path + name_beside(name, ending))
            for folder, name in zip(folders, self.files.names.take(rows), strict=True)
        )


def name_beside(name: str, ending: str) -> str:
    """`cat/7.txt` for `cat/7.jpg`. An image's own ending gives the image."""
    return name if name.lower().endswith(f".{ending}") else f"{posixpath.splitext(name)[0]}.{ending}"
