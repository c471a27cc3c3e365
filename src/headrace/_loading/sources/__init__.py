"""Turns what the user names into a catalog of samples."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from headrace._loading.errors import SampleError
from headrace._loading.sources.catalog import Catalog, CatalogBuilder
from headrace._loading.sources.folder import add_folder
from headrace._loading.sources.names import IMAGE_EXTENSIONS, is_hidden
from headrace._loading.sources.tar import add_tar, is_tar

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def list_samples(source: Source, report: Callable[[SampleError], None]) -> Catalog:
    """All samples of one or more folders, tars and image files. `report` hears of damage, and may raise."""
    names = source if isinstance(source, Iterable) and not isinstance(source, str | bytes) else [source]
    builder = CatalogBuilder()
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"source must be a path or a list of paths, not {name!r}")
        if not os.fspath(name):
            raise ValueError('source is an empty string; "." is the current folder')
        _add(Path(name).expanduser().absolute(), builder, report)
    if not len(builder):
        where = os.fspath(source) if isinstance(source, str | os.PathLike) else "the source"
        raise ValueError(f"{where} holds no images: no file ends in {', '.join(sorted(IMAGE_EXTENSIONS))}")
    return builder.build()


def _add(path: Path, builder: CatalogBuilder, report: Callable[[SampleError], None]) -> None:
    if path.is_dir():
        if not add_folder(path, builder, report):
            for shard in sorted(path.glob("*.tar")):
                if not is_hidden(shard.name):
                    _add(shard, builder, report)
    elif not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    elif not path.is_file():
        raise ValueError(f"{path}: not a folder or a regular file")
    elif is_tar(path):
        add_tar(path, builder, report)
    else:
        builder.begin_folder(path.parent)
        builder.add(path.name)
