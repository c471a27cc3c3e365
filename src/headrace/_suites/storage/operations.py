"""The timed loop: boxes in, finished operations out, with a bounded number in flight."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from headrace._suites.storage.boxes import Boxes, Region
from headrace._suites.storage.config import Phase
from headrace._suites.storage.layout import Order
from headrace._suites.storage.store import Pending, Store

Finished = tuple[Region, Any]


def operate(
    store: Store,
    phase: Phase,
    boxes: Boxes,
    regions: Iterator[Region],
    order: Order,
    values: Any,
    in_flight: int,
) -> Iterator[Finished]:
    """Read each region, or write `values` to it. Yields it, with what was read, as it finishes."""
    if phase == "read":
        yield from _pump(lambda region: store.read(region, order), regions, in_flight)
        return
    if not store.merges_writes:
        apart = boxes.share_no_chunk(store.config.layout.write_unit)
        in_flight = min(in_flight, boxes.grid_size) if apart else 1
    yield from _pump(lambda region: store.write(region, values), regions, in_flight)
    store.flush()


def for_seconds(regions: Iterator[Region], seconds: float) -> Iterator[Region]:
    """At least one. The clock starts with the first."""
    deadline = time.perf_counter() + seconds
    yield next(regions)
    yield from itertools.takewhile(lambda _: time.perf_counter() < deadline, regions)


def _pump(
    start: Callable[[Region], Pending], regions: Iterator[Region], in_flight: int
) -> Iterator[Finished]:
    pending: deque[tuple[Region, Pending]] = deque()

    def oldest() -> Finished:
        region, operation = pending.popleft()
        return region, operation.result()

    for region in regions:
        pending.append((region, start(region)))
        if len(pending) == in_flight:
            yield oldest()
    while pending:
        yield oldest()
