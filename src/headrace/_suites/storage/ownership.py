"""Telling the stores that we made from everyone else's.

A store of ours holds a marker. When a run ends, the marker is sealed with a fingerprint of the other
files, so a store that anything else has since written to is no longer ours.
"""

import json
import shutil
import zlib
from pathlib import Path
from typing import Any

from headrace._suites.storage.files import files_in

MARKER = ".headrace-store.json"
_ABOUT = "`headrace run storage` made this array, and may replace it. Delete the folder when you like."


def is_ours(folder: Path) -> bool:
    """Whether nobody's data is there: the folder is missing, empty, or as we left it."""
    if not folder.exists():
        return True
    if not folder.is_dir():
        return False
    marker = _read(folder)
    if marker is None:
        return not any(folder.iterdir())
    return marker.get("seal") in (None, _fingerprint(folder))


def claim(folder: Path) -> None:
    """Mark a folder that `is_ours` as being in use."""
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder, {"holds": holds(folder)})


def now_holds(folder: Path, seeded: str | None) -> None:
    """Name the seeded array that is whole in a claimed folder; None before anything in it is changed."""
    if _read(folder) is None:
        raise RuntimeError(f"{folder} has lost its marker during the run, and is left as it is")
    _write(folder, {"holds": seeded})


def holds(folder: Path) -> str | None:
    return (_read(folder) or {}).get("holds")


def seal(folder: Path) -> None:
    if _read(folder) is not None:
        _write(folder, {"holds": holds(folder), "seal": _fingerprint(folder)})


def clear(folder: Path) -> None:
    """Remove all but the marker from a folder that we have claimed."""
    now_holds(folder, None)
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != MARKER:
            path.unlink()


def _fingerprint(folder: Path) -> int:
    total = 0
    for path in files_in(folder):
        if path != folder / MARKER:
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
