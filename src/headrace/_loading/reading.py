"""Gets each batch of a share ready for decoding, with the members that its fields ask for."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading.base import Data
from headrace._loading.errors import SampleError
from headrace._loading.fields import parser_of
from headrace._loading.order import Share
from headrace._loading.runtime import Runtime
from headrace._loading.shuffle_buffer import Leaving, ShuffleBuffer
from headrace._loading.sources.catalog import Location
from headrace._loading.sources.members import Failure, separated
from headrace._loading.threads import interrupted

_BATCHES_AHEAD = 2


@dataclass(frozen=True)
class Records:
    """A batch before decoding. Everything goes by slot, which is a sample's place in the batch."""

    samples: list[int]
    """The numbers that decide their augmentation."""
    files: list[Location]
    """The images or videos, if they are wanted."""
    labels: NDArray[np.int64]
    key: Callable[[int], str]
    error: Callable[[int, str], SampleError]
    members: dict[str, list[Any]]
    causes: dict[int, str]
    """What is wrong with each slot that is already known to be bad."""
    member_bytes: int


class Files(Data, Protocol):
    """A data set whose samples are files."""

    @property
    def classes(self) -> Sequence[str]: ...

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Records, None, None]:
        """In batches of `size`. Without `files`, only the members are wanted."""


class Item(NamedTuple):
    """One sample of a stream."""

    number: int
    file: Location | Failure
    members: Sequence[Any]
    """In the order of `member_fields`: each a `Content`, or a table's value."""
    label: int
    key: str
    path: str
    """This and `member` are what an error names."""
    member: str | None


def read_stream(
    items: Generator[Item, None, None],
    buffer: ShuffleBuffer,
    size: int,
    gather: Callable[[list[Item]], Records],
    runtime: Runtime,
) -> Generator[Records, None, None]:
    """One thread reads ahead. What it has read and is not yet due is the shuffle buffer."""
    thread, abandoned = runtime.threads("stream", 1), threading.Event()
    due = _when_due(items, buffer, size, lambda: abandoned.is_set() or not thread.is_open)

    def read_batch() -> Records | None:
        return gather(batch) if (batch := list(islice(due, size))) else None

    try:
        ahead = deque(thread.start(read_batch) for _ in range(_BATCHES_AHEAD))
        while ready := thread.result(ahead.popleft()):
            ahead.append(thread.start(read_batch))
            yield ready
    finally:
        abandoned.set()


def _when_due(
    items: Generator[Item, None, None], buffer: ShuffleBuffer, step: int, stop: Callable[[], bool]
) -> Iterator[Item]:
    held: dict[int, Item] = {}

    def release(leaving: Leaving) -> Iterator[Item]:
        for turn in leaving.passed.tolist():
            del held[turn]
        return map(held.pop, leaving.due.tolist())

    with closing(items):
        for first in count(0, step):
            last = first - 1
            for last, item in enumerate(islice(items, step), first):
                if stop():
                    raise interrupted()
                held[last] = item
            yield from release(buffer.push(np.arange(first, last + 1)))
            if last + 1 < first + step:
                break
    yield from release(buffer.finish())


def records_of(batch: list[Item], fields: Iterable[str], parse: bool = True) -> Records:
    """Without `parse`, the members are values and not files."""
    numbers, contents, members, labels, keys, paths, names = zip(*batch, strict=True)
    files, causes = separated(contents)
    columns = {field: separated([each[i] for each in members]) for i, field in enumerate(fields)}
    return Records(
        list(numbers),
        files,
        np.array(labels, np.int64),
        keys.__getitem__,
        lambda slot, cause: SampleError(paths[slot], names[slot], cause),
        *(parse_members(columns, causes) if parse else ({f: c[0] for f, c in columns.items()}, causes, 0)),
    )


def parse_members(
    members: dict[str, tuple[list[bytes], dict[int, str]]], causes: dict[int, str]
) -> tuple[dict[str, list[Any]], dict[int, str], int]:
    """The last three parts of `Records`. A slot keeps the first cause that is found for it."""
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
    return values, causes, total
