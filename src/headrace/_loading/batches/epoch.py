"""One rank's batches of an epoch, and what becomes of bad samples. Every kind of loader goes through it."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Generic, Protocol

from headrace._loading.batches.refilling import Refiller
from headrace._loading.batches.splitting import split
from headrace._loading.batches.stand_ins import StandIns
from headrace._loading.batches.steps import Batch, Step
from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.state import Position
from headrace._loading.runtime.stats import Tally


class Loaded(Protocol[Batch]):
    """A batch before its bad samples are dealt with. A slot is a sample's place in it."""

    def __len__(self) -> int: ...

    def errors(self) -> dict[int, SampleError]:
        """By slot."""

    def batch(self, slots: list[int] | None) -> Batch:
        """Of those slots, which ascend and may then repeat. None stands for all, bad ones too."""


@dataclass(frozen=True, kw_only=True)
class Epoch(Generic[Batch]):
    """Its generators `del` what they have yielded, so that its memory can serve the batch that loads next."""

    count: int | None
    """The samples that `ranks` divide, if that is known."""
    ranks: Ranks
    alone: bool
    """Whether there are no other ranks to stay in step with."""
    batch_size: int
    drop_last: bool
    shuffle: bool
    load_from: Callable[[int], Generator[Loaded[Batch], None, None]]
    """The rank's share in batches, without that many samples at its start."""
    stand_ins: StandIns[Loaded[Batch]]
    bad_samples: BadSamples
    tally: Tally
    planned_batches: int | None = None
    """In place of `count`, where the order itself makes the batches and gives all ranks as many."""

    @property
    def batches(self) -> int | None:
        return (
            self.planned_batches
            if self.count is None
            else self.ranks.batches(self.count, self.batch_size, self.drop_last)
        )

    @property
    def moves_samples(self) -> bool:
        """Whether a sample may come in another batch than the one that it was loaded in."""
        if self.ranks.repeats:
            return False
        if self.drop_last:
            return self.bad_samples.skip
        may_lose_one = self.planned_batches is not None and self.bad_samples.skip
        return not self.alone and (self.count is not None or may_lose_one)

    def steps(self, start: Position) -> Generator[Step[Batch], None, None]:
        # A rank's share of good data can be all bad, and so can what is left of a resumed epoch.
        must_deliver, last = self.alone and not start.is_within_epoch, self.batches
        with self.tally.epoch(), closing(self._arranged(start)) as steps:
            for step in steps:
                if self.drop_last and last is not None and step.after.batch > last:
                    break
                if step.after.batch > start.batch:
                    must_deliver &= step.batch is None and step.error is None
                    self.tally.samples += step.size
                    yield step
                del step
        if must_deliver:
            raise self._no_full_batch() if self.drop_last else self.bad_samples.nothing_loaded()

    def _arranged(self, start: Position) -> Generator[Step[Batch], None, None]:
        """The steps from `start` on. Some before it may come too."""
        if not self.moves_samples:
            return self._as_loaded(start)
        last = self.batches or 0
        if self.bad_samples.skip and not self.alone:
            start = start.at(0)  # One state serves all ranks, so it cannot say what this one has skipped.
        elif not self.drop_last:
            start = start.at(max(min(start.batch, last - 2), 0))  # The last two may be halves of one.
        return self._refilled(start) if self.drop_last else split(self._as_loaded(start), start, last)

    def _as_loaded(self, start: Position) -> Generator[Step[Batch], None, None]:
        """Bad samples are left out of their batch, or with repeats replaced by copies."""
        number = start.batch
        with closing(self.load_from(number * self.batch_size)) as stream, closing(self.stand_ins):
            while (loaded := self._wait(stream)) is not None:
                if self.drop_last and len(loaded) < self.batch_size:
                    return
                number += 1
                step = self._step(start.at(number), loaded)
                del loaded
                yield step
                del step

    def _step(self, after: Position, loaded: Loaded[Batch]) -> Step[Batch]:
        errors, size = loaded.errors(), len(loaded)
        if errors and not self.bad_samples.skip:
            return Step(after, error=errors[min(errors)])
        good = self._good_slots(size, errors) if errors else None
        if self.ranks.repeats:
            place = (after.batch - 1) * self.batch_size
            own = size if self.count is None else max(min(self.ranks.own(self.count) - place, size), 0)
            self.tally.repeats += size - (own if good is None else sum(slot < own for slot in good))
            if good == []:
                loaded, good = self._stand_in(self.ranks.before(self.count or 0) + place)
            good = good and list(islice(cycle(good), size))
        if good == []:
            return Step(after)
        return Step(after, loaded.batch(good), size if good is None else len(good))

    def _refilled(self, start: Position) -> Generator[Step[Batch], None, None]:
        size, number = self.batch_size, start.batch
        refiller = Refiller(size, keeps_order=not self.shuffle)
        first, used = divmod(number * size + start.skipped, size)
        with closing(self.load_from(first * size)) as stream:
            while (loaded := self._wait(stream)) is not None:
                good = self._good_slots(len(loaded), loaded.errors(), used)
                completed = refiller.add(loaded.batch(None) if good else None, good, len(loaded) == size)
                del loaded
                for batch, last_slot in completed:
                    number += 1
                    skipped = (first - number) * size + last_slot + 1 if self.alone else 0
                    yield Step(start.at(number, skipped), batch, size)
                    del batch
                first, used = first + 1, 0

    def _wait(self, stream: Iterator[Loaded[Batch]]) -> Loaded[Batch] | None:
        started = time.perf_counter()
        try:
            return next(stream, None)
        finally:
            self.tally.consumer_wait_seconds += time.perf_counter() - started

    def _good_slots(self, size: int, errors: dict[int, SampleError], first: int = 0) -> list[int]:
        """From slot `first` on. It reports the others as skipped."""
        if not errors:
            return list(range(first, size))
        for slot in sorted(errors):
            self.bad_samples.report(errors[slot])
            self.tally.skipped += slot >= first
        return [slot for slot in range(first, size) if slot not in errors]

    def _stand_in(self, place: int) -> tuple[Loaded[Batch], list[int]]:
        with closing(self.stand_ins.candidates(place)) as candidates:
            while (loaded := self._wait(candidates)) is not None:
                errors = loaded.errors()
                if good := [slot for slot in range(len(loaded)) if slot not in errors]:
                    return loaded, good
        raise self.bad_samples.nothing_loaded()

    def _no_full_batch(self) -> ValueError:
        return ValueError(
            f"drop_last=True leaves no batch: batch_size is {self.batch_size}, and fewer samples were loaded"
        )
