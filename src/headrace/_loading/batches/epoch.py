"""One rank's batches of an epoch, and what becomes of bad samples. Every kind of loader goes through it."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from typing import Any, Generic, Protocol, TypeVar

from headrace._loading.batches import rows
from headrace._loading.batches.stand_ins import StandIns
from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.order import Order, Share
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.state import Position
from headrace._loading.runtime.stats import Tally

Batch = TypeVar("Batch", covariant=True)

_MOST_HELD = 4
"""Batches that wait to be split, so that they can make up for batches that were lost whole."""


class Loaded(Protocol[Batch]):
    """A batch before its bad samples are dealt with. A slot is a sample's place in it."""

    def __len__(self) -> int: ...

    def errors(self) -> dict[int, SampleError]:
        """By slot."""

    def batch(self, slots: list[int] | None) -> Batch:
        """Of those slots, which ascend and may then repeat. None stands for all, bad ones too."""


@dataclass(frozen=True, slots=True)
class Step(Generic[Batch]):
    """A batch, or the error in its place, or neither if it was skipped whole."""

    after: Position
    batch: Batch | None = None
    size: int = 0
    error: SampleError | None = None


@dataclass(frozen=True, kw_only=True)
class Epoch(Generic[Batch]):
    number: int
    order: Order
    count: int | None
    """Samples on all ranks together. It is known whenever there are several ranks."""
    batch_size: int
    drop_last: bool
    shuffle: bool
    seed: int
    ranks: Ranks
    load: Callable[[Share], Generator[Loaded[Batch], None, None]]
    bad_samples: BadSamples
    tally: Tally

    def steps(self, start: Position) -> Generator[Step[Batch], None, None]:
        # A rank's share of good data can be all bad, and so can what is left of a resumed epoch.
        must_deliver = start.batch == 0 and self.ranks.world_size == 1
        last = None if self.count is None else self.ranks.batches(self.count, self.batch_size, self.drop_last)
        with self.tally.epoch(), closing(self._arranged(start, last)) as steps:
            for step in steps:
                if last is not None and step.after.batch > last:
                    break
                if step.after.batch > start.batch:
                    must_deliver &= step.batch is None and step.error is None
                    self.tally.samples += step.size
                    yield step
                del step  # Or its buffer could not be used again while the next batch loads.
        if must_deliver:
            raise self._no_full_batch() if self.drop_last else self.bad_samples.nothing_loaded()

    def _arranged(self, start: Position, last: int | None) -> Generator[Step[Batch], None, None]:
        """The steps from `start` on. Some before it may come too."""
        skips, alone = self.bad_samples.skip, self.ranks.world_size == 1
        if self.ranks.repeats or (alone and not (skips and self.drop_last)) or (self.drop_last and not skips):
            return self._as_loaded(start.batch)
        # One state serves all ranks, so it cannot say which samples this one has skipped. It starts over.
        if self.drop_last:
            return self._refilled(start if alone else Position(self.number))
        assert last is not None
        return self._split(0 if skips else max(min(start.batch, last - 2), 0), last)

    def _as_loaded(self, first: int) -> Generator[Step[Batch], None, None]:
        """Bad samples are left out of their batch, or with repeats replaced by copies."""
        own = None if self.count is None else self.ranks.own(self.count)
        stand_ins = StandIns(self.order, self.count or 0, self.batch_size, self.seed, self.number, self.load)
        number = first
        with closing(self._stream(first)) as stream, closing(stand_ins):
            while (loaded := self._wait(stream)) is not None:
                size, place, number = len(loaded), number * self.batch_size, number + 1
                if self.drop_last and size < self.batch_size:
                    return
                after, good = Position(self.number, number), self._good_slots(loaded)
                if isinstance(good, SampleError):
                    yield Step(after, error=good)
                    continue
                if self.ranks.repeats and own is not None:
                    firsts = max(min(own - place, size), 0)
                    self.tally.repeats += size - (firsts if good is None else sum(s < firsts for s in good))
                    if good == []:
                        loaded, good = self._stand_in(stand_ins, self.ranks.before(self.count or 0) + place)
                    good = good and list(islice(cycle(good), size))
                step = self._step(after, loaded, good)
                del loaded
                yield step
                del step

    def _refilled(self, start: Position) -> Generator[Step[Batch], None, None]:
        """Every batch is full, since later samples move up into the places of bad ones."""
        size, number = self.batch_size, start.batch
        first, used = divmod(start.batch * size + start.skipped, size)
        held: Any = None
        filled: list[int] = []  # The slots of `held` that have samples to deliver, in the epoch's order.
        with closing(self._stream(first)) as stream:
            while (loaded := self._wait(stream)) is not None:
                good = self._good_slots(loaded, used)
                assert not isinstance(good, SampleError)
                waiting = list(range(used, len(loaded))) if good is None else good
                batch, is_whole = loaded.batch(None) if waiting else None, len(loaded) == size
                del loaded
                while waiting and (filled or is_whole):
                    if filled:
                        free = sorted(set(range(size)).difference(filled))[: len(waiting)]
                        moved, waiting = waiting[: len(free)], waiting[len(free) :]
                        rows.copy_rows(batch, moved, held, free)
                        filled += free
                    else:
                        held, filled, moved, waiting = batch, waiting, waiting, []
                    if len(filled) == size:
                        number += 1
                        skipped = (first - number) * size + moved[-1] + 1 if self.ranks.world_size == 1 else 0
                        if not self.shuffle and filled != sorted(filled):
                            held = rows.reordered(held, filled)
                        yield Step(Position(self.number, number, skipped), held, size)
                        held, filled = None, []
                del batch
                first, used = first + 1, 0

    def _split(self, first: int, last: int) -> Generator[Step[Batch], None, None]:
        """Without repeats, a rank that has too few batches splits some, to stay in step with the others."""
        held: list[Step[Batch]] = []
        number = first  # Of the batches that are behind those that are held.
        with closing(self._stream(first)) as stream:
            reached = first
            while (loaded := self._wait(stream)) is not None:
                good = self._good_slots(loaded)
                can_cover = sum(step.size for step in held) >= reached - number or len(held) == _MOST_HELD
                if good != [] and held and can_cover:
                    yield from self._pieces(held, number, reached)
                    held, number = [], reached
                reached += 1
                after = Position(self.number, reached)
                if isinstance(good, SampleError):
                    yield from self._pieces(held, number, reached - 1)
                    yield Step(after, error=good)
                    held, number = [], reached
                elif good != []:
                    held.append(self._step(after, loaded, good))
                del loaded
        yield from self._pieces(held, number, max(last, reached))

    def _pieces(self, held: list[Step[Batch]], first: int, stop: int) -> Iterator[Step[Batch]]:
        """The batches as steps `first` to `stop`, as far as they have samples for that many."""
        lacking = stop - first - len(held)
        for step in held:
            cuts = min(lacking, step.size - 1)
            lacking -= cuts
            for start, end in pairwise(step.size * i // (cuts + 1) for i in range(cuts + 2)):
                first += 1
                piece = rows.sliced(step.batch, start, end) if cuts else step.batch
                yield Step(Position(self.number, first), piece, end - start)

    def _stream(self, first: int) -> Generator[Loaded[Batch], None, None]:
        return self.load(self.order.share(self.number, self.ranks, first * self.batch_size))

    def _wait(self, stream: Iterator[Loaded[Batch]]) -> Loaded[Batch] | None:
        started = time.perf_counter()
        try:
            return next(stream, None)
        finally:
            self.tally.consumer_wait_seconds += time.perf_counter() - started

    def _step(self, after: Position, loaded: Loaded[Batch], slots: list[int] | None) -> Step[Batch]:
        if slots == []:
            return Step(after)
        return Step(after, loaded.batch(slots), len(loaded if slots is None else slots))

    def _good_slots(self, loaded: Loaded[Batch], first: int = 0) -> list[int] | SampleError | None:
        """From slot `first` on. None if all are good, and the first error unless errors are skipped."""
        if not (errors := loaded.errors()):
            return None
        if not self.bad_samples.skip:
            return errors[min(errors)]
        for slot in sorted(errors):
            self.bad_samples.report(errors[slot])
            self.tally.skipped += slot >= first
        return [slot for slot in range(first, len(loaded)) if slot not in errors]

    def _stand_in(self, stand_ins: StandIns[Loaded[Batch]], place: int) -> tuple[Loaded[Batch], list[int]]:
        with closing(stand_ins.candidates(place)) as candidates:
            while (loaded := self._wait(candidates)) is not None:
                errors = loaded.errors()
                if good := [slot for slot in range(len(loaded)) if slot not in errors]:
                    return loaded, good
        raise self.bad_samples.nothing_loaded()

    def _no_full_batch(self) -> ValueError:
        return ValueError(
            f"drop_last=True leaves no batch: batch_size is {self.batch_size}, and fewer samples were loaded"
        )
