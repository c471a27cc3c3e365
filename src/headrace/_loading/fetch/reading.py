"""Gets each batch of a share ready for decoding, with the members that its fields ask for."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from headrace._loading.errors import Failure, SampleError
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.members import separated
from headrace._loading.order import Draws, Share
from headrace._loading.order.data import Data
from headrace._loading.runtime import Runtime
from headrace._loading.samples.fields import parser_of
from headrace._loading.samples.old_catalog import Location


class Files(Data, Protocol):
    """A data set whose samples are files."""

    @property
    def classes(self) -> Sequence[str]: ...

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Fetched, None, None]:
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


def records_of(draws: Draws, batch: list[Item], fields: Iterable[str], parse: bool = True) -> Fetched:
    """Without `parse`, the members are values and not files."""
    _, contents, members, labels, keys, paths, names = zip(*batch, strict=True)
    files, causes = separated(contents)
    columns = {field: separated([each[i] for each in members]) for i, field in enumerate(fields)}
    return Fetched(
        draws,
        files,
        np.array(labels, np.int64),
        keys.__getitem__,
        lambda slot, cause: SampleError(paths[slot], names[slot], cause),
        *(parse_members(columns, causes) if parse else ({f: c[0] for f, c in columns.items()}, causes, 0)),
    )


def parse_members(
    members: dict[str, tuple[list[bytes], dict[int, str]]], causes: dict[int, str]
) -> tuple[dict[str, list[Any]], dict[int, str], int]:
    """The last three parts of `Fetched`. A slot keeps the first cause that is found for it."""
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
