"""Turns the local paths that the user names into a catalog of samples."""

from collections.abc import Callable, Iterable
from pathlib import Path

from headrace._loading.errors import SampleError, unreadable
from headrace._loading.paths.names import Medium, is_archive, is_hidden
from headrace._loading.paths.patterns import Matches, find_matches
from headrace._loading.samples.builder import CatalogBuilder
from headrace._loading.samples.fields import fields_error
from headrace._loading.samples.folder import add_folder, entries
from headrace._loading.samples.old_catalog import Catalog
from headrace._loading.samples.tar import add_tar, is_tar

_Report = Callable[[SampleError], None]


def list_samples(names: Iterable[str], fields: tuple[str, ...], medium: Medium, report: _Report) -> Catalog:
    """All samples of folders, tars, image files and patterns. `report` hears of damage, and may raise."""
    builder, example = CatalogBuilder(fields, medium), ""
    for name in names:
        path, before, damage = Path(name).expanduser().absolute(), len(builder), list[SampleError]()
        if matches := find_matches(path, lambda n: medium.matches(n) or is_archive(n), f"{medium.noun}, tar"):
            _add_matches(matches, builder, damage.append)
        else:
            _add(path, builder, damage.append)
        for error in damage:
            report(error)
        if damage:
            example = f"; {damage[0].path}: {damage[0].cause}"
        if len(builder) == before and not damage:
            raise medium.none_in(path)
    if not len(builder):
        raise ValueError(f"the source holds no {medium.noun}s that can be read{example}")
    catalog = builder.build()
    for extension in builder.extensions:
        if not catalog.has_any(extension):
            raise fields_error(f"but no sample has a .{extension} member", medium)
    return catalog


def _add_matches(matches: Matches, builder: CatalogBuilder, report: _Report) -> None:
    """Images, and folders of images, are seen from the pattern's root. All else is a source of its own."""
    inside = {path: _entries(path, builder.medium, report) for path in matches.paths if path.is_dir()}
    flat = [path for path, (images, folders) in inside.items() if images and not folders]
    if flat and (nested := next((path for path, (_, folders) in inside.items() if folders), None)):
        raise ValueError(
            f"the pattern matches {flat[0]}, which looks like a class, and {nested}, which has folders; "
            "name the folder above the classes, or end the pattern in /**"
        )
    start, classes = len(str(matches.root).rstrip("/")) + 1, set[str]()
    for path in matches.paths:
        name = str(path)[start:]
        if not (flat if path in inside else builder.medium.matches(name)):
            _add(path, builder, report)
            continue
        builder.begin_folder(matches.root)
        class_name = name.partition("/")[0] if "/" in name or path in inside else None
        classes.update([class_name] if class_name else [])
        for each in [f"{name}/{image}" for image in inside[path][0]] if path in inside else [name]:
            builder.add(each, class_name)
    if classes:
        builder.add_classes(classes.union(matches.classes))


def _entries(folder: Path, medium: Medium, report: _Report) -> tuple[list[str], list[str]]:
    try:
        return entries(folder, medium)
    except OSError as error:
        report(unreadable(folder, error))
        return [], []


def _add(path: Path, builder: CatalogBuilder, report: _Report) -> None:
    if path.is_dir():
        before = len(builder)
        try:
            if add_folder(path, builder, report):
                return  # Tars beside class folders are what those were unpacked from.
        except OSError as error:
            report(unreadable(path, error))
            return
        shards = sorted(each for each in path.iterdir() if is_archive(each.name) and not is_hidden(each.name))
        if shards and len(builder) > before:
            raise ValueError(
                f"{path} holds both {builder.medium.noun}s and tars, such as {shards[0].name}; "
                "pass a list of the ones to load, or move the others"
            )
        for shard in shards:
            _add(shard, builder, report)
    elif not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    elif not path.is_file():
        raise ValueError(f"{path}: not a folder or a regular file")
    else:
        _add_file(path, builder, report)


def _add_file(path: Path, builder: CatalogBuilder, report: _Report) -> None:
    try:
        if is_tar(path, builder.medium):
            add_tar(path, builder, report)
        else:
            builder.begin_folder(path.parent)
            builder.add(path.name)
    except OSError as error:
        report(unreadable(path, error))
