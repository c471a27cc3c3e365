"""One pass over a rank's share, and what becomes of bad samples. Every kind of loader goes through it."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Generic, Protocol, TypeVar

from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.order import Order, Share, first_spare
from headrace._loading.ranks import Ranks
from headrace._loading.stats import Tally

Batch = TypeVar("Batch", covariant=True)


class Loaded(Protocol[Batch]):
    """A batch before its bad samples are dealt with. A slot is a sample's place in it."""

    def __len__(self) -> int: ...

    @property
    def number(self) -> int:
        """Of its first sample, or anything else that tells it from the epoch's other batches."""

    def errors(self) -> dict[int, SampleError]:
        """By slot."""

    def batch(self, slots: list[int] | None) -> Batch:
        """Of those slots, which ascend and may then repeat. None stands for all."""


@dataclass(frozen=True, kw_only=True)
class Epoch(Generic[Batch]):
    number: int
    order: Order
    count: int | None
    """Samples on all ranks together. It is known whenever there are several ranks."""
    batch_size: int
    drop_last: bool
    seed: int
    ranks: Ranks
    load: Callable[[Share], Generator[Loaded[Batch], None, None]]
    bad_samples: BadSamples
    tally: Tally

    def batches(self, first: int) -> Generator[Batch | None, None, None]:
        """From that batch on, with None for each that is skipped whole."""
        # A rank's share of good data can be all bad, and so can what is left of a resumed epoch.
        must_deliver = first == 0 and self.ranks.world_size == 1
        start = first * self.batch_size
        share = self.order.share(self.number, self.ranks, start)
        with self.tally.epoch(), closing(self.load(share)) as stream:
            while (loaded := self._wait(stream)) is not None:
                if self.drop_last and len(loaded) < self.batch_size:
                    if must_deliver and not start:
                        raise no_full_batch(self.batch_size, len(loaded), self.ranks)
                    break
                batch, start = self._settle(loaded, start), start + len(loaded)
                must_deliver &= batch is None
                del loaded
                yield batch
                del batch  # Or its buffer could not be used again while the next batch loads.
        if must_deliver:
            raise self.bad_samples.nothing_loaded()

    def _wait(self, stream: Iterator[Loaded[Batch]]) -> Loaded[Batch] | None:
        started = time.perf_counter()
        try:
            return next(stream, None)
        finally:
            self.tally.consumer_wait_seconds += time.perf_counter() - started

    def _settle(self, loaded: Loaded[Batch], start: int) -> Batch | None:
        """The batch with its bad samples left out or made up for. None if nothing is left of it."""
        size, good = len(loaded), self._good_slots(loaded)
        own = size if self.count is None else max(self.ranks.own(self.count) - start, 0)
        if good is None:
            self.tally.samples += size
            self.tally.repeats += max(size - own, 0)
            return loaded.batch(None)

        self.tally.skipped += size - len(good)
        if self.ranks.repeats:
            self.tally.repeats += size - sum(slot < own for slot in good)
            loaded, good = (loaded, good) if good else self._spares(loaded)
            good = list(islice(cycle(good), size))
        self.tally.samples += len(good)
        return loaded.batch(good) if good else None

    def _good_slots(self, loaded: Loaded[Batch]) -> list[int] | None:
        errors = loaded.errors()
        for slot in sorted(errors):
            self.bad_samples.report(errors[slot])
        return [slot for slot in range(len(loaded)) if slot not in errors] if errors else None

    def _spares(self, lost: Loaded[Batch]) -> tuple[Loaded[Batch], list[int]]:
        """Stand-ins for a batch that was lost whole. They are neighbours, so one stream can give them."""
        assert self.count is not None
        first = first_spare(lost.number, self.count, self.seed, self.number)
        for start in range(first, first + self.count, len(lost)):
            with closing(self.load(self.order.neighbours(start, len(lost)))) as stream:
                loaded = self._wait(stream)
            assert loaded is not None
            if (good := self._good_slots(loaded)) != []:
                return loaded, good or list(range(len(loaded)))
        raise self.bad_samples.nothing_loaded()


def no_full_batch(batch_size: int, samples: int, ranks: Ranks) -> ValueError:
    return ValueError(
        f"drop_last=True leaves no batch: batch_size is {batch_size}, "
        f"and {'the source' if ranks.world_size == 1 else 'this rank'} has only {samples} samples"
    )
