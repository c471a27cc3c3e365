"""Finds how far each rank had come, when an epoch goes on with another number of ranks."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from headrace._loading.batches.epoch import Epoch, Loaded
from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.order.handover import Handover
from headrace._loading.order.state import Position
from headrace._loading.runtime.stats import Tally


def handover(position: Position, epoch_of: Callable[[int], Epoch[Any]]) -> Handover:
    """`epoch_of` gives the epoch of each of the ranks that saved the position."""
    first = epoch_of(0)
    assert first.count is not None
    world_size = first.ranks.world_size
    if position.batch >= (last := first.batches or 0):
        return Handover(world_size, (first.count,))
    is_short_of_the_split = not first.bad_samples.skip and position.batch < last - 1
    if not first.moves_samples or first.alone or is_short_of_the_split or not position.batch:
        return Handover(world_size, (position.batch * first.batch_size + position.skipped,))
    done = tuple(_played_through(epoch_of(rank), position) for rank in range(world_size))
    return Handover(world_size, done if len(set(done)) > 1 else done[:1])


def _played_through(epoch: Epoch[Any], position: Position) -> int:
    """Runs the rank's epoch up to the position, with each sample's place in the share as its content."""

    def load_from(first: int) -> Generator[Loaded[Any], None, None]:
        with closing(_errors(epoch, first)) as errors:
            while found := list(islice(errors, epoch.batch_size)):
                yield _Places(first, found)
                first += len(found)

    on_error = "skip" if epoch.bad_samples.skip else "raise"
    rehearsal = replace(epoch, load_from=load_from, bad_samples=BadSamples(on_error), tally=Tally(1, ""))
    done = 0
    with closing(rehearsal.steps(position.at(0 if epoch.bad_samples.skip else position.batch - 1))) as steps:
        for step in steps:
            if step.after.batch > position.batch:
                return done
            done = max(step.batch[0]) + 1 if step.batch else done
    assert epoch.count is not None
    return done if epoch.drop_last else epoch.ranks.own(epoch.count)


def _errors(epoch: Epoch[Any], first: int) -> Generator[SampleError | None, None, None]:
    """For each sample of the share from `first` on. Only those that are skipped move others."""
    assert epoch.count is not None
    if not epoch.bad_samples.skip:
        yield from (None for _ in range(first, epoch.ranks.own(epoch.count)))
        return
    with closing(epoch.load_from(first)) as batches:
        for loaded in batches:
            yield from map(loaded.errors().get, range(len(loaded)))


@dataclass(frozen=True)
class _Places:
    first: int
    found: list[SampleError | None]

    def __len__(self) -> int:
        return len(self.found)

    def errors(self) -> dict[int, SampleError]:
        return {slot: error for slot, error in enumerate(self.found) if error}

    def batch(self, slots: list[int] | None) -> tuple[list[int]]:
        return ([self.first + slot for slot in slots or range(len(self))],)
