"""What the race asks of a library."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from headrace._suites.storage.boxes import Region
from headrace._suites.storage.config import StorageConfig
from headrace._suites.storage.layout import Order

Mode = Literal["create", "clone", "read", "write"]
"""`clone` creates an array that is stored just as `config.data` is, with all its settings."""


class Pending(Protocol):
    def result(self) -> Any:
        """Wait for the operation. A read gives its array."""


@dataclass(frozen=True)
class Done:
    """An operation of a library that does not return before it has finished."""

    value: Any = None

    def result(self) -> Any:
        return self.value


class Store(ABC):
    """One handle on an array. A handle in the mode "read" cannot change it."""

    stored_order: Order = "C"
    """The buffer order that needs no transposing."""
    merges_writes = False
    """Whether writes that are in flight together may share a chunk without losing one another's data."""

    def __init__(self, config: StorageConfig, folder: Path | None, mode: Mode) -> None:
        """`folder` is None for a store in memory. If `config.sync`, a write ends only once it is durable."""
        self.config = config
        self.folder = folder

    @abstractmethod
    def read(self, region: Region, order: Order) -> Pending: ...

    @abstractmethod
    def write(self, region: Region, values: Any) -> Pending: ...

    @abstractmethod
    def bytes_in_memory(self) -> int:
        """The size of a store that has no folder."""

    def is_stored(self, region: Region) -> bool | None:
        """True if all of a region's chunks exist, False if none does, and None if some do."""
        return True

    def counters(self) -> dict[str, float]:
        """The library's own metrics, as running totals."""
        return {}

    def flush(self) -> None:  # noqa: B027 (most libraries hold nothing back)
        """Hand the operating system whatever finished writes have left in the library's cache."""

    def close(self) -> None:  # noqa: B027
        pass
