"""What has to be known of a data set to put it in order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from headrace._loading.order.draws import Numbers


@dataclass(frozen=True)
class Shards:
    """Data that can only be read forwards, shard by shard. Its samples are numbered through all shards.

    All but `classes` decide the order, so they must not depend on the fields or columns that are asked for.
    """

    sizes: Numbers | int
    """How many samples each shard has, or merely how many shards there are, which does for one rank."""
    sample_bytes: Callable[[], int]
    """The mean memory of a sample that waits in a buffer. Finding it may take a request."""
    open_bytes: int = 0
    """The memory that reading one shard takes."""
    classes: Numbers | None = None
    """Each sample's class, if the labels are classes and are in memory."""
    is_local: bool = True
    can_split: bool = False
    """Whether passing over the start of a shard is cheap enough to read it at several places at once."""


class Data(Protocol):
    @property
    def count(self) -> int | None:
        """None for a stream that has not been counted."""

    @property
    def shards(self) -> Shards | None:
        """None if samples can be reached at random."""

    @property
    def sample_classes(self) -> Numbers | None:
        """Each sample's class, if the labels are classes."""

    @property
    def identity(self) -> dict[str, Any]:
        """`samples` and `data` of a loader's state, which tell this data set from others."""

    def settle_count(self) -> None:
        """Makes `count` known, as several ranks need, or raises ValueError."""
