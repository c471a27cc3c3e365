"""What the loaders of images and of videos share: each sample is a file, with a label and members."""

import os
from abc import abstractmethod
from collections import deque
from collections.abc import Generator, Mapping
from contextlib import closing
from itertools import islice
from typing import Any

from headrace._loading.base_loader import BaseLoader
from headrace._loading.batches.columns import LoadedFiles
from headrace._loading.batches.epoch import Loaded
from headrace._loading.errors import ARCHIVE_CHANGED, RetryError
from headrace._loading.fetch.fetched import Fetched, Fetcher
from headrace._loading.fetch.opening import open_source
from headrace._loading.order import Share
from headrace._loading.pixels.decoding import Decoder, NoDecoder, Pending
from headrace._loading.remote import Remote
from headrace._loading.samples.fields import Fields
from headrace._loading.samples.manifest import ManifestSource
from headrace._loading.samples.samples import Samples
from headrace._loading.samples.scanning import Source

Batch = Any
"""A tuple, or a dictionary if `fields` is one."""

# Batches in flight: two, or more if they would give each worker fewer samples than this to go on with.
_SAMPLES_PER_WORKER = 8
_MIN_DEPTH, _MAX_DEPTH = 2, 64


class FileLoader(BaseLoader[Batch]):
    _data: Fetcher
    _fields: Fields

    @abstractmethod
    def _decoder(self, epoch: int) -> Decoder: ...

    @property
    def classes(self) -> list[str]:
        """The classes' names. A label is an index into this list."""
        return list(self._data.classes)

    def _open(
        self,
        source: Source,
        columns: Mapping[str, str] | None,
        manifest: ManifestSource | None,
        storage_options: Mapping[str, Any] | None,
        cache_dir: str | os.PathLike[str] | None,
        cache_size: float | str,
    ) -> None:
        if storage_options is None and isinstance(source, Samples):
            storage_options = source._storage_options
        remote = Remote(storage_options, cache_dir, cache_size, self._runtime)
        self._attach(open_source(source, self._fields, columns, manifest, remote, self._bad_samples.report))

    @property
    def _depth(self) -> int:
        """How many batches load while the consumer has one."""
        return min(max(-(-_SAMPLES_PER_WORKER * self._workers // self._batch_size), _MIN_DEPTH), _MAX_DEPTH)

    def _samples_ahead(self) -> int:
        """How many must be on their way behind the oldest batch, to hide the storage's latency."""
        return 0

    def _load(self, share: Share, epoch: int) -> Generator[Loaded[Batch], None, None]:
        decoder = self._decoder(epoch) if self._fields.decodes else NoDecoder()
        drops_short_batch = self._drop_last and not self._bad_samples.skip  # Else it may fill another.
        in_flight: deque[tuple[Fetched, Pending]] = deque()

        def depth() -> int:
            if not self._fields.decodes:
                return 0
            return max(self._depth, min(1 + -(-self._samples_ahead() // self._batch_size), _MAX_DEPTH))

        def top_up(count: int) -> None:
            for fetched in islice(unread, max(count - len(in_flight), 0)):
                self._tally.member_bytes += fetched.member_bytes
                if drops_short_batch and len(fetched.draws) < self._batch_size:
                    in_flight.append((fetched, NoDecoder().start(fetched)))
                else:
                    in_flight.append((fetched, decoder.start(fetched)))

        def take_oldest() -> Loaded[Batch]:
            fetched, decoded = in_flight[0][0], in_flight[0][1].wait()
            if ARCHIVE_CHANGED in (*fetched.causes.values(), *decoded.causes.values()) and self._data.renew():
                raise RetryError
            in_flight.popleft()
            top_up(depth())
            return LoadedFiles(fetched, decoded, self._fields)

        with closing(self._data.read(share, self._batch_size)) as unread:
            try:
                top_up(max(depth(), 1))
                while in_flight:
                    yield take_oldest()
                    top_up(max(depth(), 1))
            finally:
                for _, pending in in_flight:
                    pending.cancel()
