"""What is known of remote tars without listing them: a manifest, given or made by reading them."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from headrace._loading.errors import Failure
from headrace._loading.fetch.tar_stream import Arrival, TarStream
from headrace._loading.order import Numbers
from headrace._loading.paths.names import Medium, archive_stem
from headrace._loading.remote import Address, Remote, is_url
from headrace._loading.samples.manifest import MAX_MANIFEST_BYTES, Manifest, ManifestSource
from headrace._loading.samples.rules.classes import Tree, folder_of
from headrace._loading.samples.whole_files import WholeFile

_MOST_BYTES_TO_COUNT_UNASKED = 1 << 30

Streams = Callable[[Iterable[int]], Generator[TarStream, None, None]]


class Census:
    def __init__(self, shards: Sequence[WholeFile], streams: Streams, medium: Medium) -> None:
        """`streams` opens the shards of the given numbers, one after another."""
        self._shards, self._streams, self._medium = shards, streams, medium
        self.sizes: Numbers | None = None
        """How many samples each shard has, bad ones included."""
        self.manifest: Manifest | None = None
        self._surveying = threading.Lock()

    def settle_sizes(self, reason: str) -> Numbers:
        return self._adopt(self._survey_if_small(reason)) if self.sizes is None else self.sizes

    def with_classes(self) -> Manifest:
        """The counts are not adopted, so that `len()` does not come and go."""
        with self._surveying:
            if self.manifest is None or self.manifest.labels is None:
                self.manifest = self._survey_if_small(
                    'labels come from folders (or leave out the field "label")'
                )
            if self.manifest.labels is None:
                raise ValueError("the archives' class folders are unclear; hr.scan of the source says why")
            return self.manifest

    def use(self, source: ManifestSource, remote: Remote) -> None:
        """A local file that does not exist yet is made."""
        if isinstance(source, Mapping):
            self._adopt(Manifest.parse(source, "manifest"))
        elif not isinstance(source, str | os.PathLike) or not (name := os.fspath(source)):
            raise TypeError(f"manifest must be a path, a URL or a dictionary, not {source!r}")
        elif is_url(name):
            file = remote.file(Address.of(name))
            self._adopt(Manifest.parse(file.read(0, MAX_MANIFEST_BYTES), file.name))
        elif (path := Path(name).expanduser()).exists():
            with path.open("rb") as opened:
                self._adopt(Manifest.parse(opened.read(MAX_MANIFEST_BYTES), path))
        elif not os.access(path.parent, os.W_OK):  # Before the reading, which may take hours.
            raise ValueError(
                f"manifest {path} cannot be made: {path.parent} is no folder that can be written"
            )
        else:
            self._adopt(manifest := self._survey())
            manifest.save(path)

    def _adopt(self, manifest: Manifest) -> Numbers:
        sizes = manifest.sizes(shard.name for shard in self._shards)
        if not sizes.any():
            raise self._medium.none_in(self._shards[0].name)
        # No epoch opens a shard whose count is 0, so none would find that count wrong.
        unopened = [number for number in np.flatnonzero(sizes == 0).tolist() if self._shards[number].size]
        with closing(self._streams(unopened)) as streams:
            for number, stream in zip(unopened, streams, strict=False):
                check_ended(iter(stream), self._shards[number].name, 0)
        self.manifest, self.sizes = manifest, sizes
        return sizes

    def _survey_if_small(self, reason: str) -> Manifest:
        total = 0
        for shard in self._shards:
            if (total := total + shard.size) > _MOST_BYTES_TO_COUNT_UNASKED:
                raise ValueError(
                    f"{reason}, and the shards are over 1 GiB, too much to read unasked; "
                    'pass manifest="shards.json", which is made by reading them once if it does not exist'
                )
        return self._survey()

    def _survey(self) -> Manifest:
        counts, trees, has_labels = dict[str, int](), [], False
        with closing(self._streams(range(len(self._shards)))) as streams:
            for shard, stream in zip(self._shards, streams, strict=False):
                count, pictures = 0, Counter[str]()
                for arrival in stream:
                    count += 1
                    if arrival.name and not isinstance(arrival.part.file, Failure):
                        pictures[folder_of(arrival.name)] += 1
                if not count:
                    raise self._medium.none_in(shard.name)
                if counts.setdefault(shard.name, count) != count:
                    raise ValueError(
                        f"{shard.name} stands for several shards, which a manifest cannot tell apart"
                    )
                known = {f"{folder}/" for folder in stream.files.folders}
                trees.append(Tree(pictures, stream.occupied, known, archive_stem(shard.name)))
                has_labels |= stream.has_labels
        return Manifest.of(counts, trees, has_labels)


def check_ended(arrivals: Iterator[Arrival], name: str, expected: int) -> None:
    if more := next(arrivals, None):
        raise miscounted(name, expected, "more" if more.name else "damage after them")


def miscounted(name: str, expected: int, found: str) -> ValueError:
    return ValueError(
        f"{name}: the manifest gives it {expected:,} samples, but it has {found}; name a new file to make one"
    )
