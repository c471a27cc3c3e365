"""Samples that are each a remote file. They can be reached at random, for a request each."""

from collections import deque
from collections.abc import Generator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from headrace._loading.errors import Content, Failure
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.members import MAX_BYTES, unreadable
from headrace._loading.fetch.reading import Item, records_of
from headrace._loading.order import Share, StreamShare
from headrace._loading.paths.names import Medium
from headrace._loading.remote import RemoteFile
from headrace._loading.remote.failures import RemoteNotFoundError
from headrace._loading.runtime import Runtime
from headrace._loading.samples.fields import ENCODED, member_fields
from headrace._loading.samples.old_catalog import NO_LABEL
from headrace._loading.samples.whole_files import fingerprint

_REQUESTS_AT_ONCE = 32
# A proxy whose server is down, or a bucket that is gone, answers 404 for every file.
_FILES_TO_ASK_AFTER = 8


class RemoteFolder:
    shards = None

    def __init__(self, files: Sequence[RemoteFile], fields: tuple[str, ...], medium: Medium) -> None:
        self._files, self._fields = files, member_fields(fields, medium)
        self.count = len(files)
        self.classes = sorted({file.key.partition("/")[0] for file in files if "/" in file.key})
        self._labels = {f"{name}/": label for label, name in enumerate(self.classes)}
        self.identity: dict[str, Any] = {
            "samples": self.count,
            "data": fingerprint(files, [file.key for file in files]),
        }

    def settle_count(self) -> None:
        """It is known."""

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Fetched, None, None]:
        assert not isinstance(share, StreamShare)
        threads = runtime.threads("request", _REQUESTS_AT_ONCE)
        unasked = (threads.start(partial(self._fetch, int(sample), files)) for sample in share.index)
        tasks = deque(islice(unasked, size + _REQUESTS_AT_ONCE))
        try:
            for first in range(0, len(share), size):
                batch = [threads.result(tasks.popleft()) for _ in range(min(size, len(tasks)))]
                tasks.extend(islice(unasked, size))
                yield records_of(share[first : first + size], batch, self._fields)
        finally:
            for task in tasks:
                threads.cancel(task)

    def _fetch(self, sample: int, wanted: bool) -> Item:
        file = self._files[sample]
        content = self._content(file) if wanted or ENCODED in self._fields else b""
        members = [
            content if field == ENCODED else self._content(file.beside(field)) for field in self._fields
        ]
        label = self._labels.get(file.key[: file.key.find("/") + 1], NO_LABEL)
        return Item(sample, content, members, label, file.key, file.name, None)

    def _content(self, file: RemoteFile) -> Content:
        """A file that is gone is a bad sample, as in a folder, unless the others are gone with it."""
        try:
            return file.read(0, file.size) if file.size <= MAX_BYTES else unreadable("", file.size)
        except RemoteNotFoundError:
            if any(other.exists() for other in self._files[:: -(-self.count // _FILES_TO_ASK_AFTER)]):
                return Failure(f"{file.name.rpartition('/')[2]}: no such file")
        raise RemoteNotFoundError(f"{file.name}: no such file, and others are gone too; check the server")
