"""Gets each batch of a share ready for decoding, with the members that its fields ask for."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from headrace._loading.fields import parser_of
from headrace._loading.order import Share
from headrace._loading.sources.catalog import Catalog, Location
from headrace._loading.sources.members import read_members, separated
from headrace._loading.sources.stream import Record, stream_records
from headrace._loading.threads import Threads, interrupted

_BATCHES_AHEAD = 2


@dataclass(frozen=True)
class Records:
    """A batch before decoding. Every list goes by slot."""

    samples: list[int]
    files: list[Location]
    """The images, if they are wanted."""
    members: dict[str, list[Any]]
    causes: dict[int, str]
    """What is wrong with each slot that is already known to be bad."""
    member_bytes: int


Reader = Callable[[Share], Generator[Records, None, None]]


def read_in_place(catalog: Catalog, share: Share, size: int, images: bool) -> Generator[Records, None, None]:
    """The native workers read the images themselves."""
    for start in range(0, len(share.samples), size):
        samples = share.samples[start : start + size].tolist()
        files = catalog.locations(samples) if images else []
        yield _parsed(samples, files, {f: read_members(catalog, f, samples) for f in catalog.fields}, {})


def read_streams(
    catalog: Catalog, share: Share, size: int, images: bool, thread: Threads
) -> Generator[Records, None, None]:
    """One thread reads ahead. What it has read and is not yet due is the shuffle buffer."""
    abandoned = threading.Event()
    records = _when_due(catalog, share, images, lambda: abandoned.is_set() or not thread.is_open)

    def read_batch(start: int) -> Records:
        samples = share.samples[start : start + size].tolist()
        batch = list(islice(records, len(samples)))
        files, causes = separated([record.image for record in batch])
        members = {f: separated([r.members[i] for r in batch]) for i, f in enumerate(catalog.fields)}
        return _parsed(samples, files, members, causes)

    tasks = (thread.start(partial(read_batch, start)) for start in range(0, len(share.samples), size))
    try:
        ahead = deque(islice(tasks, _BATCHES_AHEAD))
        while ahead:
            ready = thread.result(ahead.popleft())
            ahead.extend(islice(tasks, 1))
            yield ready
    finally:
        abandoned.set()


def _when_due(catalog: Catalog, share: Share, images: bool, stop: Callable[[], bool]) -> Iterator[Record]:
    slots = np.arange(len(share.samples)) if share.turns is None else np.argsort(share.turns)
    arrivals = zip(slots, stream_records(catalog, share.samples[slots], images), strict=True)
    buffer: dict[int, Record] = {}
    for due in range(len(slots)):
        while due not in buffer:
            if stop():
                raise interrupted()
            slot, record = next(arrivals)
            buffer[int(slot)] = record
        yield buffer.pop(due)


def _parsed(
    samples: list[int],
    files: list[Location],
    members: dict[str, tuple[list[bytes], dict[int, str]]],
    causes: dict[int, str],
) -> Records:
    """A slot keeps the first cause that is found for it."""
    values: dict[str, list[Any]] = {}
    total = 0
    for field, (contents, failures) in members.items():
        values[field], causes = contents, failures | causes
        total += sum(map(len, contents)) - sum(len(contents[slot]) for slot in failures)
        if parse := parser_of(field):
            for slot, content in enumerate(contents):
                try:
                    values[field][slot] = None if slot in causes else parse(content)
                except (ValueError, RecursionError) as error:
                    causes[slot] = f"its .{field} member cannot be read: {error}"
    return Records(samples, files, values, causes, total)
