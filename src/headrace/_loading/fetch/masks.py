"""From the cells of a column of masks to files that the workers can read."""

import io
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from headrace._loading.errors import Failure
from headrace._loading.fetch.locations import Location
from headrace._loading.fetch.members import Read, separated
from headrace._loading.fetch.named import read_named
from headrace._loading.paths.names import path_bytes
from headrace._loading.remote import Remote, is_url
from headrace._loading.runtime.threads import Task, Threads
from headrace._loading.samples.columns import Values
from headrace._loading.samples.from_tables.columns import BYTES

_REQUESTS_AT_ONCE = 32


def mask_files(name: str, cells: Values, root_of: Callable[[int], str | None], remote: Remote) -> Read:
    """`root_of` gives the folder or URL from which a slot's path starts."""
    found = [_file(cell, partial(root_of, slot), remote) for slot, cell in enumerate(cells)]
    files, causes = separated([_requests(remote).result(f) if isinstance(f, Task) else f for f in found])
    return files, {slot: f"its mask {name}: {cause}" for slot, cause in causes.items()}


def _file(cell: Any, root: Callable[[], str | None], remote: Remote) -> Location | Failure | Task[Any]:
    if isinstance(cell, tuple) and cell and isinstance(cell[0], bytes):
        return cell  # A member on disk.
    if isinstance(cell, Mapping):
        cell = cell.get("path") if cell.get("bytes") is None else cell["bytes"]
    if isinstance(cell, BYTES):
        return bytes(cell)
    if isinstance(cell, str | os.PathLike):
        return _named(os.fsdecode(cell), root(), remote)
    if cell is None or (isinstance(cell, float | np.floating) and np.isnan(cell)):
        return Failure("it is null")
    try:
        file = io.BytesIO()
        np.save(file, cell.tolist() if isinstance(cell, np.ndarray) and cell.dtype.hasobject else cell, False)
    except ValueError as error:
        return Failure(f"it is no path, file or array of numbers: {error}")
    return file.getvalue()


def _named(path: str, root: str | None, remote: Remote) -> Location | Failure | Task[Any]:
    if not path or "\0" in path:
        return Failure(f"its path is {path!r}")
    if root is None:  # An archive may be a stranger's, and must not name files outside itself.
        return Failure(f"it is the path {path}, and only a table that is in no archive can name masks")
    if is_url(path) or is_url(root):
        return _requests(remote).start(partial(read_named, path, root, remote))
    if path.startswith("/"):
        return path_bytes(path), None
    if "\\" in path and not os.path.lexists(root + path):  # Windows separates folders so.
        path = path.replace("\\", "/")
    return path_bytes(root + path), None


def _requests(remote: Remote) -> Threads:
    return remote.runtime.threads("request", _REQUESTS_AT_ONCE)
