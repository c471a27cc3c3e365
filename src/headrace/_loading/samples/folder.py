"""A folder of images, flat or with a folder per class, in the order of torchvision's ImageFolder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from headrace._loading.errors import SampleError, raise_unless_bad_data, unreadable
from headrace._loading.paths.names import Medium, is_hidden
from headrace._loading.samples.builder import CatalogBuilder


def add_folder(root: Path, builder: CatalogBuilder, report: Callable[[SampleError], None]) -> bool:
    """Returns whether any image was in a class folder."""
    images, classes = entries(root, builder.medium)
    builder.begin_folder(root)
    for name in images:
        builder.add(name)

    before_classes = len(builder)
    for class_name in classes:
        for folder, names in sorted(
            _walk(root, class_name, frozenset([_identity(root)]), builder.medium, report)
        ):
            for name in names:
                builder.add(f"{folder}/{name}", class_name)
    if len(builder) == before_classes:
        return False
    # An empty class keeps its number, so that training and validation folders agree.
    builder.add_classes(classes)
    return True


def entries(path: Path, medium: Medium) -> tuple[list[str], list[str]]:
    """The sorted names of a folder's images and of its folders. A broken link to an image is an image."""
    images, folders = [], []
    with os.scandir(path) as listing:
        for entry in listing:
            if is_hidden(entry.name):
                continue
            if _is_folder(entry):
                folders.append(entry.name)
            elif medium.matches(entry.name):
                images.append(entry.name)
    return sorted(images), sorted(folders)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:  # A link to itself, say. Reading it will name the cause.
        raise_unless_bad_data(error)
        return False


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _walk(
    root: Path,
    folder: str,
    above: frozenset[tuple[int, int]],
    medium: Medium,
    report: Callable[[SampleError], None],
) -> Iterator[tuple[str, list[str]]]:
    """Each folder from `folder` down, with its images. Follows links, except back to a folder `above`."""
    try:
        identity = _identity(root / folder)
        if identity in above:
            return
        images, folders = entries(root / folder, medium)
    except OSError as error:
        report(unreadable(root / folder, error))
        return
    yield folder, images
    for name in folders:
        yield from _walk(root, f"{folder}/{name}", above | {identity}, medium, report)
