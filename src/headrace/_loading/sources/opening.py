"""From what the user names to a data set."""

import os
from collections.abc import Callable, Iterable

from headrace._loading.errors import SampleError
from headrace._loading.reading import Files
from headrace._loading.sources.listing import list_samples
from headrace._loading.sources.local import LocalFiles
from headrace._loading.sources.names import Medium

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def source_names(source: Source) -> list[str]:
    """Its paths, patterns and URLs."""
    names = list(source) if isinstance(source, Iterable) and not isinstance(source, str | bytes) else [source]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"source must be a path or a list of paths, not {name!r}")
        if not os.fspath(name):
            raise ValueError('source is an empty string; "." is the current folder')
    return [os.fspath(name) for name in names]


def open_files(
    source: Source, fields: tuple[str, ...], medium: Medium, report: Callable[[SampleError], None]
) -> Files:
    """`report` hears of damage, and may raise."""
    return LocalFiles(list_samples(source_names(source), fields, medium, report))
