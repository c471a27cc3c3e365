"""The readers of shards that take turns."""

import resource
from collections.abc import Callable
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from headrace._loading.order import ShardRange
from headrace._loading.order.shares import Turn


class _Closable(Protocol):
    def close(self) -> None: ...


Reader = TypeVar("Reader", bound=_Closable)


class OpenShards(Generic[Reader]):
    """A reader stays open between its turns while descriptors last. Any other starts anew for each turn.

    That is slower, but the order stays the same whatever the limit.
    """

    def __init__(self, open_range: Callable[[ShardRange], Reader]) -> None:
        self._open_range = open_range
        self._waiting: dict[tuple[int, int], Reader] = {}

    def reader(self, turn: Turn) -> tuple[Reader, bool]:
        """One whose next samples are the turn's, and whether the caller is to close it after them."""
        reader = self._waiting.pop((turn.shard, turn.start), None)
        is_last = turn.stop == turn.end or (reader is None and _descriptors_are_scarce())
        if reader is None:
            reader = self._open_range(ShardRange(turn.shard, turn.start, turn.stop if is_last else turn.end))
        if not is_last:
            self._waiting[turn.shard, turn.stop] = reader
        return reader, is_last

    def close(self) -> None:
        while self._waiting:
            self._waiting.popitem()[1].close()


def _descriptors_are_scarce() -> bool:
    """Half of them are left to the rest of the program."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit != resource.RLIM_INFINITY and 2 * len(list(Path("/dev/fd").iterdir())) >= limit
