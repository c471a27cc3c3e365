"""Reading and writing result files."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from headrace._results.errors import InputError
from headrace._results.run import VERSION, Run


def load(path: str | os.PathLike[str]) -> Run:
    """Read a result file. One that cannot be read raises ValueError, naming the file and the cause."""
    document = _document(Path(path))
    if not isinstance(document, dict) or document.get("format") != "headrace":
        raise InputError(f"{path}: not a Headrace result file; `headrace run TARGET -o FILE` writes one")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path}: format version {version} is too new for this Headrace, which reads up to {VERSION}; "
            "upgrade it"
        )
    try:
        return Run.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def save(run: Run, path: Path) -> int:
    """Replace the file in one step, so that a reader or a crash never meets half of it. Returns its size."""
    # Not pydantic's encoder, which refuses file names that are not valid Unicode.
    content = json.dumps(run.model_dump(exclude_none=True), default=lambda time: time.isoformat()) + "\n"
    final = path.resolve()
    if final.exists() and not final.is_file():
        raise InputError(f"{path}: not a regular file; give -o the name of a file to write")
    draft = final.with_name(f".headrace-{os.getpid()}-{id(run)}.tmp")
    try:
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
        raise InputError(
            f"{path}: cannot save the run: {error.strerror}; choose another place with -o"
        ) from None
    return len(content)


def runs_folder() -> Path:
    """Where runs are kept when no file is named."""
    if chosen := os.environ.get("HEADRACE_RUNS"):
        return Path(chosen)
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "headrace/runs"


def _document(path: Path) -> Any:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not content.strip():
        raise InputError(f"{path}: the file is empty")
    try:
        return json.loads(content)
    except RecursionError:
        raise InputError(f"{path}: nested too deeply to be a result file") from None
    except json.JSONDecodeError as error:
        # The parser stops at the start of the last token, so only an unfinished word or number may follow.
        unfinished = error.msg.startswith("Unterminated") or not set(error.doc[error.pos :].strip()) & set(
            ",]} "
        )
        if not error.doc.lstrip().startswith(("{", "[")):
            raise InputError(f"{path}: not a result file: it is not JSON") from None
        if unfinished and error.msg != "Extra data":
            raise InputError(
                f"{path}: the file is cut off after {len(content):,} bytes; copy it again"
            ) from None
        raise InputError(f"{path}: damaged JSON: {error}") from None
    except ValueError:
        raise InputError(f"{path}: not a result file: it is not JSON") from None
