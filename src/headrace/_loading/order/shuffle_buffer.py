"""The order in which a stream's samples leave a shuffle buffer.

Once the buffer is full, each arrival pushes out whichever came to its random slot before it. At the end,
every slot is emptied in random order. The buffer holds only numbers, which stand for whatever the caller
likes, and the order is the same however the arrivals are split into pushes. A caller that keeps the slots
itself asks for `moves` instead, and gets the same order.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.random_keys import LEFTOVERS, SLOTS, permutation, state_before

_Numbers = NDArray[np.intp]

_NOTHING: _Numbers = np.empty(0, np.intp)
_UNREAD = -1
_NUMBERS_AT_ONCE = 1 << 18


class Leaving(NamedTuple):
    due: _Numbers
    """In the order of delivery."""
    passed: _Numbers
    """Delivered before the epoch was resumed or by another rank, and so only to be forgotten."""


class Move(NamedTuple):
    """Each of its rows in turn: what is in the slot leaves, and the next arrival takes its place."""

    rows: int
    slots: NDArray[np.uint32] | None
    """None if the arrivals go straight through."""
    arrives: bool
    due: bool
    """Whether what leaves is to be delivered."""


class ShuffleBuffer:
    """With `size` 0 it keeps the order.

    Args:
        first: Where this rank's stretch starts, which gives each rank random choices of its own.
        count: How many arrivals are shuffled, if that is known. Any after them go straight through.
        delivered: How many of those that leave are behind a resumed epoch.
        stop: Any that leave after this many are another rank's to deliver.
    """

    def __init__(
        self,
        size: int,
        seed: int,
        epoch: int,
        *,
        first: int = 0,
        count: int | None = None,
        delivered: int = 0,
        stop: int | None = None,
    ) -> None:
        self.size = size if count is None else min(size, count)
        self._seed, self._epoch, self._first, self._count = seed, epoch, first, count
        self._held = _NOTHING
        self._arrived = 0
        self._to_pass = delivered
        self._to_deliver = sys.maxsize if stop is None else stop - delivered

    def push(self, items: _Numbers) -> Leaving:
        """`items` are not negative."""
        items = np.array(items, np.intp)
        if self._count is None or self._arrived + len(items) < self._count:
            return self._leave(self._swap(items))
        own = max(self._count - self._arrived, 0)
        return self._leave(np.concatenate([self._swap(items[:own]), self._empty(), items[own:]]))

    def finish(self) -> Leaving:
        """What is left once the stream has ended."""
        return self._leave(self._empty())

    def moves(self, arrivals: int) -> Iterator[Move]:
        """In place of `push`."""
        own = arrivals if self._count is None else min(max(self._count - self._arrived, 0), arrivals)
        if filling := min(max(self.size - self._arrived, 0), own):
            yield Move(
                filling, np.arange(self._arrived, self._arrived + filling, dtype=np.uint32), True, False
            )
        slots = None
        if self.size:
            slots = np.empty(own - filling, np.uint32)
            _native.draw_slots(slots, self.size, self._key(self._arrived + filling))
        yield from self._split(own - filling, slots, arrives=True)
        self._arrived += own
        if own and self._arrived == self._count:
            yield from self._emptying()
        yield from self._split(arrivals - own, None, arrives=True)

    def last_moves(self) -> Iterator[Move]:
        """In place of `finish`."""
        if self._count is None or self._arrived < self._count:
            yield from self._emptying()

    def fast_forward(self) -> int:
        """Goes on to the first arrival that is still to be delivered, and says how many came before it."""
        behind = self._oldest_due()
        held = 0 if self._count is not None and behind >= self._count else min(behind, self.size)
        self._held, self._arrived = np.full(held, _UNREAD), behind
        self._to_pass -= behind - held
        return behind

    def _oldest_due(self) -> int:
        assert self._count is not None
        if not self.size or not self._to_pass or self._to_pass >= self._count:
            return self._to_pass
        replay = ShuffleBuffer(
            self.size, self._seed, self._epoch, first=self._first, count=self._count, delivered=self._to_pass
        )
        stop, due = min(self._to_pass + self.size, self._count), _NOTHING
        for start in range(0, stop, _NUMBERS_AT_ONCE):
            due = replay.push(np.arange(start, min(start + _NUMBERS_AT_ONCE, stop))).due
        return int(np.concatenate([due, replay._held]).min())

    def _swap(self, items: _Numbers) -> _Numbers:
        filling = max(self.size - self._arrived, 0)
        if filling:
            self._held = np.concatenate([self._held, items[:filling]])
        if self.size and len(rest := items[filling:]):
            _native.swap_at_random(self._held, rest, self._key(self._arrived + filling))
        self._arrived += len(items)
        return items[filling:]

    def _empty(self) -> _Numbers:
        held, self._held = self._held, _NOTHING
        return held[self._leftovers(len(held))]

    def _key(self, arrival: int) -> int:
        return state_before(SLOTS + self._first + arrival, self._seed, self._epoch)

    def _leftovers(self, held: int) -> _Numbers:
        return permutation(held, self._seed, self._epoch, LEFTOVERS + self._first)

    def _emptying(self) -> Iterator[Move]:
        held = min(self._arrived, self.size)
        return self._split(held, self._leftovers(held).astype(np.uint32), arrives=False)

    def _split(self, rows: int, slots: NDArray[np.uint32] | None, *, arrives: bool) -> Iterator[Move]:
        first, last = self._due_among(rows)
        for start, stop, due in (0, first, False), (first, last, True), (last, rows, False):
            if start < stop:
                yield Move(stop - start, None if slots is None else slots[start:stop], arrives, due)

    def _leave(self, items: _Numbers) -> Leaving:
        first, last = self._due_among(len(items))
        passed = np.concatenate([items[:first], items[last:]])
        return Leaving(items[first:last], passed[passed != _UNREAD])

    def _due_among(self, leaving: int) -> tuple[int, int]:
        """Where those that are to be delivered start and stop, among the next that leave."""
        passed = min(self._to_pass, leaving)
        due = min(self._to_deliver, leaving - passed)
        self._to_pass -= passed
        self._to_deliver -= due
        return passed, passed + due
