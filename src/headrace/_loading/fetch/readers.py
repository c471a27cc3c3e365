"""What `fetch` needs for each kind of `Images`: a reader of their bytes, and of the members that go along."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import Failure
from headrace._loading.fetch.locations import Location
from headrace._loading.samples.columns import Rows, Values


class Wanted(NamedTuple):
    """What a reader is to read. It is made with `(images, wanted, remote)`."""

    files: bool
    """Whether the images are to be decoded."""
    members: tuple[str, ...]
    """Names that `Images.member_named` gave, and ENCODED for the image's bytes."""
    masks: Collection[str] = ()
    """The members that only the workers need. For one on disk its location will do, as for an image."""


@dataclass(frozen=True)
class Contents:
    """What was read for one batch. Everything goes by slot, which is a sample's place in the batch."""

    files: list[Location]
    """Empty unless they are wanted. A bad slot has empty bytes."""
    members: dict[str, Values] = field(default_factory=dict)
    causes: dict[int, str] = field(default_factory=dict)
    """What is wrong with each slot that is already known to be bad."""
    member_bytes: int = 0


class Part(NamedTuple):
    """What was read for one sample."""

    file: Location | Failure
    members: Sequence[Any]
    """In the order of `Wanted.members`."""


class Streaming(NamedTuple):
    """How some rows lie in shards that can only be read forwards."""

    starts: NDArray[np.bool_]
    """For each row, whether it lies in another shard than the row before."""
    sample_bytes: int
    """The mean size of a sample with all its members, whether or not they are wanted."""
    open_bytes: int
    """The memory that reading one shard takes."""
    is_local: bool
    can_split: bool = False
    """Whether a shard may be read at several places at once."""


@runtime_checkable
class RandomReader(Protocol):
    def read(self, batches: Iterator[Rows]) -> Generator[Contents, None, None]:
        """It may take batches early, to read ahead."""


@runtime_checkable
class StreamReader(Protocol):
    def streaming(self, rows: Rows) -> Streaming | None:
        """None if these rows can be reached at random, by a reader that is a `RandomReader` too."""

    def stream(self, runs: Iterable[Rows]) -> Generator[Part, None, None]:
        """One part for each row. A run lies in one shard, and ascends. Many streams may be open at once."""

    def gather(self, parts: list[Part]) -> Contents: ...
