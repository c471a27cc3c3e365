"""Working on a few items at once, while their results are taken in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from headrace._loading.runtime.threads import Threads

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_ahead(work: Callable[[_Item], _Result], items: Sequence[_Item], at_once: int) -> Iterator[_Result]:
    """Its threads end with the iterator."""
    if len(items) < 2:
        yield from map(work, items)
        return
    threads = Threads(min(at_once, len(items)), "list")
    try:
        unstarted = (threads.start(partial(work, item)) for item in items)
        tasks = deque(islice(unstarted, 2 * at_once))
        while tasks:
            yield threads.result(tasks.popleft())
            tasks.extend(islice(unstarted, 1))
    finally:
        threads.close()
