"""All that is known of a source's samples, as columns. `Samples` is a choice of its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import SampleError
from headrace._loading.paths.names import Medium
from headrace._loading.samples.columns import Column, Rows
from headrace._loading.samples.labels import Labels


class Images(Protocol):
    """The column that says where each image or video is. `fetch` has a reader for each kind."""

    def __len__(self) -> int: ...

    @property
    def members(self) -> Sequence[str]:
        """The fields that are read along with an image: files beside it, or columns that stream."""

    def member_named(self, name: str) -> str | None:
        """The member that a field of that name means, whatever its letter case."""

    def keys(self, rows: Rows) -> list[str]: ...

    def place(self, row: int) -> tuple[str, str | None]:
        """The path and member that an error names."""

    def fingerprint(self, rows: Rows, labels: NDArray[Any] | None) -> str:
        """Tells these samples from others in a loader's state. It stays the same when the data is moved.

        `labels` are those of `rows`.
        """


class PassedOver(NamedTuple):
    """Files of one kind that are no samples."""

    what: str
    """Such as "images beside the class folders"."""
    number: int
    example: str
    are_pictures: bool
    """Whether the user is warned, since they might have been meant as samples."""


@dataclass(frozen=True)
class Roots:
    """The folder or URL from which the paths in each row's cells start. None where there is none."""

    places: Sequence[str | None] = (None,)
    choice: NDArray[Any] | None = None
    """For each row, one of the places. None if there is only one."""

    @classmethod
    def of_runs(cls, places: Sequence[str | None], counts: Sequence[int]) -> "Roots":
        if len(set(places)) == 1:
            return cls(places[:1])
        return cls(places, np.repeat(np.arange(len(places), dtype=np.uint32), counts))

    def of(self, row: int) -> str | None:
        return self.places[0 if self.choice is None else self.choice[row]]

    def take(self, rows: Rows) -> "Roots":
        return self if self.choice is None else Roots(self.places, self.choice[rows])


@dataclass(frozen=True)
class Catalog:
    images: Images
    medium: Medium
    place: str
    """What a message calls the source."""
    labels: Labels = field(default_factory=Labels)
    columns: Mapping[str, Column] = field(default_factory=dict)
    """A table's columns that are in memory, by their own names."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The argument `columns`: by field, the column or member that has another name."""
    problems: Sequence[SampleError] = ()
    """Bad samples and damage that were found while scanning. They have no rows."""
    passed_over: Sequence[PassedOver] = ()
    roots: Roots = field(default_factory=Roots)
