"""Under `drop_last`, later samples move up into the places of bad ones, so that every batch is full."""

from collections.abc import Iterator
from typing import Any

from headrace._loading.batches import rows


class Refiller:
    """With `keeps_order`, the samples of a batch are in the order in which they came."""

    def __init__(self, batch_size: int, keeps_order: bool) -> None:
        self._size, self._keeps_order = batch_size, keeps_order
        self._open: Any = None
        """A batch with gaps."""
        self._filled: list[int] = []
        """Its slots that have samples, in the order in which they came."""

    def add(self, batch: Any, good: list[int], is_full_size: bool) -> Iterator[tuple[Any, int]]:
        """Gives each batch that the `good` slots complete, with the last of those slots that it took."""
        while good and (self._filled or is_full_size):
            if self._filled:
                gaps = sorted(set(range(self._size)).difference(self._filled))[: len(good)]
                taken, good = good[: len(gaps)], good[len(gaps) :]
                rows.copy_rows(batch, taken, self._open, gaps)
                self._filled += gaps
            else:
                self._open, self._filled, taken, good = batch, good, good, []
            if len(self._filled) == self._size:
                yield self._finished(), taken[-1]

    def _finished(self) -> Any:
        batch, slots, self._open, self._filled = self._open, self._filled, None, []
        return rows.reordered(batch, slots) if self._keeps_order and slots != sorted(slots) else batch
