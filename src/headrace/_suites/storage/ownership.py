"""Telling the stores that we made from everyone else's.

A store of ours holds a marker. When a run ends, the marker is sealed with a fingerprint of the other
files, so a store that anything else has since written to is no longer ours. Until then the run holds a lock
on the marker. One that is neither sealed nor locked was left by a crash, and vouches for nothing.
"""

import fcntl
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

MARKER = ".headrace-store.json"
_ABOUT = "`headrace run storage` made this array, and may replace it. Delete the folder when you like."
# The names that TensorStore's drivers give to chunks, to folders of them and to metadata.
_PART_OF_A_STORE = re.compile(
    r"(c?[\d._-]*|d|info|manifest\.\w+|attributes\.json|zarr\.json|\.zarray)(\.__lock)?"
)


def is_ours(folder: Path) -> bool:
    """Whether nobody's data is there: the folder is missing, empty, or as we left it."""
    if not folder.exists():
        return True
    if not folder.is_dir():
        return False
    marker = _read(folder)
    if marker is None:
        return not any(folder.iterdir())
    if "seal" in marker:
        return bool(marker["seal"] == _fingerprint(folder))
    return _is_in_use(folder) or list(folder.iterdir()) == [folder / MARKER]


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Mark a folder as being in use, and seal it afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    if not is_ours(folder):  # Asked again, since whatever is claimed may be deleted.
        raise FileExistsError(0, "it holds files that Headrace did not make")
    _write(folder, {"holds": holds(folder)})
    with (folder / MARKER).open("rb") as marker:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(marker, fcntl.LOCK_SH)  # Shared, for the two sides of `ab`.
        try:
            yield
        finally:
            if _read(folder) is not None:
                _write(folder, {"holds": holds(folder), "seal": _fingerprint(folder)})


def now_holds(folder: Path, seeded: str | None) -> None:
    """Name the seeded array that is whole in a claimed folder; None before anything in it is changed."""
    if _read(folder) is None:
        raise RuntimeError(f"{folder} has lost its marker during the run, and is left as it is")
    _write(folder, {"holds": seeded})


def holds(folder: Path) -> str | None:
    return (_read(folder) or {}).get("holds")


def clear(folder: Path) -> None:
    """Remove the array from a folder that we have claimed. What was put beside it during a run stays."""
    now_holds(folder, None)
    for path in folder.iterdir():
        if not _PART_OF_A_STORE.fullmatch(path.name):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _is_in_use(folder: Path) -> bool:
    try:
        with (folder / MARKER).open("rb") as marker:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _fingerprint(folder: Path) -> int:
    total = 0
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]  # Writes would follow them.
        for path in {Path(parent, name) for name in names + links} - {folder / MARKER}:
            status = path.lstat()
            total += zlib.crc32(
                ascii((str(path.relative_to(folder)), status.st_size, status.st_mtime_ns)).encode()
            )
    return total


def _read(folder: Path) -> dict[str, Any] | None:
    try:
        marker = json.loads((folder / MARKER).read_text())
    except (OSError, ValueError):
        return None
    return marker if isinstance(marker, dict) and "about" in marker else None


def _write(folder: Path, fields: dict[str, Any]) -> None:
    (folder / MARKER).write_text(json.dumps({"about": _ABOUT, **fields}) + "\n")
