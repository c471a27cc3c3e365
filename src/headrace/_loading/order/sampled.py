"""The order under `sampler`: the user's indices, as this rank's share."""

import operator
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from contextlib import closing
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from headrace._loading.order.draws import DrawCounter, Draws, Numbers

_Loaded = TypeVar("_Loaded")

_INDICES_AT_ONCE = 1 << 14
_LEAST_BATCHES_AT_ONCE = 64


class Sampled:
    """A sampler may be endless, so its indices are taken a chunk at a time."""

    def __init__(self, sampler: Iterable[Any], samples: int) -> None:
        self._sampler, self._samples = sampler, samples
        self._is_iterator = isinstance(sampler, Iterator)
        self._is_fresh = True
        self._waiting: deque[Any] = deque()
        """What an iterator has given and no pass has handed out. The next pass starts with it."""
        self._told = 0

    @property
    def length(self) -> int | None:
        try:
            return len(self._sampler) if isinstance(self._sampler, Sized) else None
        except (TypeError, NotImplementedError):  # It wraps something that has none.
            return None

    @property
    def chosen_epoch(self) -> int | None:
        """The epoch that the user has given to the sampler itself, as is usual with DistributedSampler."""
        epoch = getattr(self._sampler, "epoch", None) if hasattr(self._sampler, "set_epoch") else None
        return epoch if isinstance(epoch, int) and epoch != self._told else None

    def load(
        self,
        epoch: int,
        start: int,
        batch_size: int,
        load: Callable[[Draws], Generator[_Loaded, None, None]],
        may_be_empty: bool,
    ) -> Generator[_Loaded, None, None]:
        """The epoch's batches, without its first `start` samples."""
        if set_epoch := getattr(self._sampler, "set_epoch", None):
            set_epoch(epoch)
            self._told = epoch
        indices, counter = iter(self._sampler), DrawCounter(self._samples)
        waiting = self._waiting if self._is_iterator else deque()
        if self._is_fresh or not self._is_iterator:
            for passed in range(0, start, _INDICES_AT_ONCE):
                counter.draws(self._checked(list(islice(indices, min(start - passed, _INDICES_AT_ONCE)))))
        chunk = batch_size * max(_INDICES_AT_ONCE // batch_size, _LEAST_BATCHES_AT_ONCE)
        waiting.extend(islice(indices, chunk - len(waiting)))
        if self._is_iterator and not (waiting or start or self._is_fresh):
            raise ValueError(
                "sampler is an iterator, and an earlier pass has used it up; "
                "pass a list, or an object whose __iter__ starts anew"
            )
        if not (waiting or start or may_be_empty):
            raise ValueError("sampler gave no indices")
        self._is_fresh = False
        while waiting:
            with closing(load(counter.draws(self._checked(list(waiting))))) as batches:
                yield from _noted(batches, waiting, batch_size) if self._is_iterator else batches
            waiting.clear()
            waiting.extend(islice(indices, chunk))

    def _checked(self, values: list[Any]) -> Numbers:
        try:
            index = np.fromiter(map(operator.index, values), np.intp, len(values))
        except (TypeError, OverflowError):
            index = None
        if index is None or bool in set(map(type, values)) or ((index < 0) | (index >= self._samples)).any():
            raise next(filter(None, map(self._fault, values)))
        return index

    def _fault(self, value: Any) -> Exception | None:
        try:
            index = None if isinstance(value, bool) else operator.index(value)
        except TypeError:
            index = None
        if index is None:
            return TypeError(
                f"sampler must give one whole number at a time, not {value!r:.60}; "
                "flatten a batch sampler, and turn a mask into np.flatnonzero(mask)"
            )
        if not 0 <= index < self._samples:
            return ValueError(
                f"sampler gave the index {index}, and the source's {self._samples:,} samples are "
                f"0 to {self._samples - 1}; make the sampler for the same samples as the loader"
            )
        return None


def _noted(batches: Iterator[_Loaded], waiting: deque[Any], batch_size: int) -> Iterator[_Loaded]:
    """Takes each batch's indices from `waiting` as it goes out."""

    def note(batch: _Loaded) -> _Loaded:
        for _ in range(min(batch_size, len(waiting))):
            waiting.popleft()
        return batch

    return map(note, batches)


def check_sampler(sampler: object, shuffle: bool, weights: object) -> None:
    if isinstance(sampler, str | bytes | Mapping) or not isinstance(sampler, Iterable):
        raise TypeError(f"sampler must be an iterable of indices, not {sampler!r:.60}")
    if shuffle or weights is not None:
        other = "shuffle=True" if weights is None else "weights"
        raise ValueError(f"sampler and {other} both decide the order; leave one of them out")
