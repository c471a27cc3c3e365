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
        path, before, damage = Path(name).expanduser().absolute(), len(builder), list[SampleError]()
        _add(path, builder, damage.append)
        for error in damage:
            report(error)
        if len(builder) == before and not damage:
            raise ValueError(f"{path} holds no images: no file ends in {', '.join(sorted(IMAGE_EXTENSIONS))}")
    if not len(builder):
        raise ValueError("the source holds no images that can be read")
    return builder.build()


def _add(path: Path, builder: CatalogBuilder, report: Callable[[SampleError], None]) -> None:
    if path.is_dir():
        before = len(builder)
        if add_folder(path, builder, report):
            return  # Tars beside class folders are what those were unpacked from.
        shards = sorted(shard for shard in path.glob("*.tar") if not is_hidden(shard.name))
        if shards and len(builder) > before:
            raise ValueError(
                f"{path} holds both images and tars, such as {shards[0].name}; "
                "pass a list of the ones to load, or move the others"
            )
        for shard in shards:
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
