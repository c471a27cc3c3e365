"""What the engine, and Python steps after it, give for a batch: a column of arrays for each view."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.runtime.threads import interrupted


class BySample(list[Any]):
    """A batch's list of one array for each sample. Its type tells later stages so. Users get a plain list."""


class ByView(list[Any]):
    """The same for a list by view, each of which is an array of all samples or a `BySample`."""


class Column(NamedTuple):
    """One view's images or masks, by slot."""

    arrays: Any
    """One array, a list of them with None for a bad slot, or None if no slot is good."""
    forms: dict[int, str]
    """The size of each good slot's array, only if they are to be stacked and do not all agree."""


class Part(NamedTuple):
    """Neighbouring slots that the engine loaded together. It knows their geometry."""

    slots: slice
    batch: _native.Batch


class Collected(NamedTuple):
    columns: list[Column]
    causes: dict[int, str]
    parts: list[Part]

    def sizes(self) -> NDArray[np.int64]:
        """The height and width of each source."""
        return np.concatenate([batch.geometry(0)[0] for _, batch in self.parts])

    def matrices(self, output: int) -> NDArray[np.float64]:
        return np.concatenate([batch.geometry(output)[1] for _, batch in self.parts])


class Started(NamedTuple):
    wait: Callable[[], Collected]
    cancel: Callable[[], None]


def started(pool: _native.Pool, batch: _native.Batch) -> Started:
    """A batch that was submitted whole."""

    def wait() -> Collected:
        if (result := pool.collect(batch)) is None:
            raise interrupted()
        outputs, causes = result
        return Collected([Column(*output) for output in outputs], causes, [Part(slice(None), batch)])

    return Started(wait, batch.cancel)
