"""The iterator that `iter(loader)` gives."""

import copy
import threading
from collections.abc import Callable, Generator, Iterator

from headrace._loading.batches.steps import Batch, Step
from headrace._loading.errors import RetryError
from headrace._loading.order.progress import Progress
from headrace._loading.order.state import Position


class Pass(Iterator[Batch]):
    """One pass over an epoch. Unlike a generator it outlives an error, which so never looks like the end.

    After a bad sample's error it goes on with the next batch. After any other it tries the same batch again.
    """

    def __init__(
        self,
        progress: Progress,
        steps_from: Callable[[Position], Generator[Step[Batch], None, None]],
        alone: bool,
    ) -> None:
        self._progress, self._steps_from, self._alone = progress, steps_from, alone
        self._cursor = progress.open()
        self._steps: Generator[Step[Batch], None, None] | None = None
        self._reached: Position | None = None
        self._may_be_past_the_end = False
        self._in_use = threading.Lock()

    def __next__(self) -> Batch:
        with self._in_use:
            while self._cursor.is_open:
                try:
                    step = self._next_step()
                except RetryError:
                    continue
                if step is None:
                    self._end()
                    continue
                self._reached = step.after
                if step.error:
                    self._may_be_past_the_end = False
                    # The error may also lie in an array of objects, which the garbage collector cannot look
                    # into. With a traceback it would keep the loader and its threads alive for good.
                    raise copy.copy(step.error)
                if step.batch is not None:
                    self._may_be_past_the_end = False
                    self._progress.advance(self._cursor, step.after, self._alone)
                    return step.batch
        raise StopIteration

    def close(self) -> None:
        """Stops loading, as dropping the iterator does."""
        self._progress.close(self._cursor)
        if self._steps:
            self._steps.close()

    def __del__(self) -> None:
        self._progress.close(self._cursor)

    def _next_step(self) -> Step[Batch] | None:
        if self._reached is None:
            self._reached = self._progress.begin(self._cursor, self._alone)
            # Without a count, or under `skip`, only loading shows that a state was from the last batch.
            resumes = self._reached.is_within_epoch and not self._progress.is_named
            self._may_be_past_the_end = resumes and self._alone
        steps, self._steps = self._steps or self._steps_from(self._reached), None
        step = next(steps, None)
        self._steps = steps  # Not reached after an error, which has ended the generator.
        return step

    def _end(self) -> None:
        self._progress.end(self._cursor)
        self._steps = None
        if self._may_be_past_the_end:
            self._cursor, self._reached = self._progress.open(), None
