"""Without repeats, a rank that has too few batches splits some, to stay in step with the other ranks."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import pairwise

from headrace._loading.batches import rows
from headrace._loading.batches.steps import Batch, Step
from headrace._loading.order.state import Position

_MOST_HELD = 4


def split(
    steps: Generator[Step[Batch], None, None], start: Position, last: int
) -> Generator[Step[Batch], None, None]:
    """The steps from `start` on, with a batch in each up to number `last`, as far as the samples go round.

    A batch is held back until the next good one comes, since it may have to make up for lost ones in between.
    """
    held: list[Step[Batch]] = []
    given = reached = start.batch  # The held batches are to fill the steps between these.
    with closing(steps):
        for step in steps:
            can_fill = sum(each.size for each in held) >= reached - given or len(held) == _MOST_HELD
            if step.error or (step.size and held and can_fill):
                yield from _pieces(held, given, reached)
                held, given = [], reached
            reached += 1
            if step.error:
                yield step
                given = reached
            elif step.size:
                held.append(step)
            del step
    yield from _pieces(held, given, max(last, reached))


def _pieces(held: list[Step[Batch]], first: int, stop: int) -> Iterator[Step[Batch]]:
    """The batches as steps `first` to `stop`, as far as they have samples for that many."""
    lacking = stop - first - len(held)
    for step in held:
        cuts = min(lacking, step.size - 1)
        lacking -= cuts
        for start, end in pairwise(step.size * i // (cuts + 1) for i in range(cuts + 2)):
            first += 1
            piece = rows.sliced(step.batch, start, end) if cuts else step.batch
            yield Step(step.after.at(first), piece, end - start)
