"""Refuses `--data` that holds no images while the run is planned, where that takes only a moment.

A dashboard plans at every edit of its form. So the search ends at the first image, and a source that is too
large to look through is left to the `prepare` hook, which reads it anyway.
"""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

import headrace as hr
from headrace._suites.loader.data import WHAT_TO_GIVE

_MOST_FILES = 10_000
_MOST_PACKED_BYTES = 64 << 20
_PATTERN = re.compile(r"[*?[{]")
_IMAGE = re.compile(r"\.(jpe?g|png|webp)$", re.IGNORECASE)
_PACKED = re.compile(r"\.(tar|tgz|zip|parquet|pq|csv|tsv)(\.\w+)?$", re.IGNORECASE)


def check_holds_images(data: Path) -> None:
    """Raises ValueError if the file, folder or pattern is missing or certainly has no image."""
    is_pattern = not data.exists() and _PATTERN.search(str(data))
    if not (is_pattern or data.is_dir() or data.is_file()):
        raise ValueError(f"--data {data}: no such file or folder; {WHAT_TO_GIVE}")
    root = next(p for p in data.parents if not _PATTERN.search(str(p))) if is_pattern else data
    packed_bytes = 0
    unreadable = []
    for count, file in enumerate(_walk(root)):
        if count >= _MOST_FILES:
            return
        if _PACKED.search(file.name) and file.is_file():
            packed_bytes += file.stat().st_size
            if packed_bytes > _MOST_PACKED_BYTES:
                return
        elif not is_pattern and file != data and _IMAGE.search(file.name) and file.is_file():
            if _opens(file):
                return
            unreadable.append(str(file.relative_to(data)))
    if _count_samples(data) == len(unreadable) and unreadable and not packed_bytes:
        examples = f"{min(unreadable)}, …" if len(unreadable) > 1 else unreadable[0]
        raise ValueError(
            f"--data {data}: none of its files can be raced, with {len(unreadable):,} unreadable "
            f"({examples}); check that they are whole images"
        )


def _count_samples(data: Path) -> int:
    try:
        with warnings.catch_warnings(action="ignore"):  # The `prepare` hook reports them.
            return len(hr.scan(data, medium="image"))
    except hr.SampleError as error:
        raise ValueError(f"--data {error.path}: {error.cause}") from None
    except (ValueError, OSError, ImportError) as error:
        raise scan_error(error) from None


def scan_error(error: Exception) -> ValueError:
    """Words a refusal by `hr.scan` as one of `--data`."""
    if getattr(error, "needs_argument", False):
        return ValueError(f"--data: {error}; the race takes no such setting, so name data that needs none")
    return ValueError(f"--data: {error}; {WHAT_TO_GIVE}")


def _walk(root: Path) -> Iterator[Path]:
    """Yields `root`, and the files and folders below it that are not hidden."""
    yield root
    for folder, folders, files in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in (*files, *folders) if not name.startswith("."))


def _opens(file: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file):
            return True
    except Exception:  # Pillow's plug-ins raise many types for damaged files.
        return False
