"""What has to be known of a data set to put it in order."""

from typing import Any, Protocol

from headrace._loading.order.shares import Shards


class Data(Protocol):
    @property
    def count(self) -> int | None:
        """None for a stream that has not been counted."""

    @property
    def shards(self) -> Shards | None:
        """None if samples can be reached at random."""

    @property
    def identity(self) -> dict[str, Any]:
        """`samples` and `data` of a loader's state, which tell this data set from others."""

    def settle_count(self) -> None:
        """Makes `count` known, as several ranks need, or raises ValueError."""
