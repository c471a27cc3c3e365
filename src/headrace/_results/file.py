"""Reading and writing result files."""

import errno
import gc
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from headrace._results.case import Case
from headrace._results.document import read_document
from headrace._results.errors import InputError
from headrace._results.migration import migrate
from headrace._results.readers import read_foreign
from headrace._results.recorded_axes import without_secrets
from headrace._results.run import VERSION, Run

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def load(path: str | os.PathLike[str]) -> Run:
    """Read a result file of Headrace, nvbench, Google Benchmark, pytest-benchmark, pyperf or hyperfine.

    One that cannot be read raises ValueError, naming the file and the cause.
    """
    with without_collection():
        document = read_document(Path(path))
        ours = isinstance(document, dict) and document.get("format") == "headrace"
        try:
            return _read_ours(document) if ours else read_foreign(document)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _read_ours(document: dict[str, Any]) -> Run:
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"format version {version} is too new for this Headrace, which reads up to {VERSION}; upgrade it"
        )
    migrate(document)
    if isinstance(cases := document.get("cases"), list):
        # One by one, so that each case reuses the memory of the last one's JSON. A fault is met again below.
        with suppress(ValidationError):
            for place, case in enumerate(cases):
                cases[place] = Case.model_validate(case)
    try:
        return without_secrets(Run.model_validate(document))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


@contextmanager
def without_collection() -> Iterator[None]:
    """Pauses the garbage collector.

    Loading makes millions of objects and no cycle, so looking for cycles would only double its time.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def to_json(run: Run) -> str:
    """Encodes the run with `json`, since pydantic refuses file names that are not valid Unicode."""
    return json.dumps(run.model_dump(exclude_none=True), default=lambda time: time.isoformat()) + "\n"


def save(run: Run, path: Path) -> int:
    """Replace the file in one step, so that a reader or a crash never meets half of it. Returns its size."""
    content = to_json(run)
    final = path.resolve()
    if final.exists() and not final.is_file():
        raise InputError(f"{path}: not a regular file; give -o the name of a file to write")
    draft = final.with_name(f".headrace-{secrets.token_hex(8)}.tmp")
    try:
        if _is_binary(final):
            raise InputError(f"{path}: it holds data, and no results; give -o another name")
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="ascii") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        remedy = "choose another place with -o"
        if error.errno in _NO_ROOM and final.exists():
            remedy = "the last save is whole, so make room, and `headrace run` can go on with --resume"
        raise InputError(f"{path}: cannot save the run: {error.strerror}; {remedy}") from None
    return len(content)


def _is_binary(path: Path) -> bool:
    """Whether the file holds data, such as the array that is being raced, named with the wrong flag."""
    with suppress(OSError), path.open("rb") as file:
        return b"\0" in file.read(1024)
    return False


def runs_folder() -> Path:
    """Where runs are kept when no file is named."""
    if chosen := os.environ.get("HEADRACE_RUNS"):
        return Path(chosen)
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "headrace/runs"


def new_file(target: str, folder: Path | None = None) -> Path:
    """A file in the runs folder, named after a target as it was typed.

    The name has a random part, since containers that share the folder may have the same process id.
    """
    place, _, benchmark = target.partition("::")
    name = re.sub(r"\W+", "-", benchmark or Path(place).stem, flags=re.ASCII).strip("-")
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{name[:60]}-{secrets.token_hex(3)}-{os.getpid()}"
    return (folder or runs_folder()) / f"{stem}.json"
