"""What this stage hands on: a batch whose bytes are at hand, or are a read away."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from headrace._loading.errors import SampleError
from headrace._loading.fetch.locations import Location
from headrace._loading.order import Draws, Share
from headrace._loading.order.data import Data
from headrace._loading.samples.columns import Values


@dataclass(frozen=True)
class Fetched:
    """Everything goes by slot, which is a sample's place in the batch."""

    draws: Draws
    files: list[Location]
    """The images or videos, if they are to be decoded."""
    values: dict[str, Values]
    """Those of every other field."""
    key: Callable[[int], str]
    error: Callable[[int, str], SampleError]
    causes: dict[int, str]
    """What is wrong with each slot that is already known to be bad."""
    member_bytes: int
    masks: dict[str, list[Location]] = field(default_factory=dict)
    """The files of each `Mask`, by its name."""


class Fetcher(Data, Protocol):
    """The samples of one loader, with the fields that it asks for."""

    computed: list[str]
    """The fields "size" and "matrix", if they are asked for and the source has none of that name."""

    @property
    def classes(self) -> Sequence[str]: ...

    def images_alone(self) -> "Fetcher":
        """Of the same samples, with no field but the image."""

    def renew(self) -> bool:
        """Accepts archives that have only been touched, as by `chmod`. Returns whether there were any."""

    def read(self, share: Share, size: int) -> Generator[Fetched, None, None]:
        """In batches of `size`."""
