"""From a file's bytes to its JSON, within stated limits."""

import gc
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

from headrace._results.errors import InputError

MAX_BYTES = 512 << 20
MAX_DEPTH = 100

_GZIP = b"\x1f\x8b"
_JUDGED_BYTES = 16
_ENCODINGS = [
    *("ascii", "utf_8", "cp1252"),
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
]


def read_document(path: Path) -> Any:
    """Parses a JSON file, gzipped or not. Raises InputError with the file's name and the cause."""
    try:
        return _parse(_text(_content(path)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _content(path: Path) -> bytes:
    too_large = InputError(f"larger than the limit of {MAX_BYTES >> 20} MiB, counted after gunzip")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            content = stream.read(MAX_BYTES + 1)
    except EOFError:
        raise InputError("the gzip file is cut off; copy it again") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"damaged gzip: {error}") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise too_large
    return content


def _text(content: bytes) -> str:
    from charset_normalizer import from_bytes  # Late, since a run that reads no file does without it.

    # Only the start is judged by its looks: it is plain in any JSON, and an odd name can look like mojibake.
    found = from_bytes(
        content, steps=1, chunk_size=_JUDGED_BYTES, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if found is None:
        raise InputError("not a result file, or cut off: it is not UTF-8, UTF-16, UTF-32 or Windows-1252")
    return str(found)


def _parse(text: str) -> Any:
    too_deep = InputError(f"nested too deeply: the limit is {MAX_DEPTH} levels")
    try:
        document = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise InputError(_fault(error)) from None
    except ValueError:
        raise InputError("damaged JSON: a number has thousands of digits") from None
    if _is_too_deep(document):
        raise too_deep
    return document


def _fault(error: json.JSONDecodeError) -> str:
    text = error.doc
    if not text or text.isspace():
        return "the file is empty"
    if not re.match(r"\s*[{\[]", text):
        return "not a result file: it is not JSON"
    # The parser stops at the start of the last token, so only an unfinished word or number may follow.
    unfinished = error.msg.startswith("Unterminated") or not re.search(r"[,\]} ]", text[error.pos :].strip())
    if unfinished and error.msg != "Extra data":
        return f"the file is cut off after {len(text):,} characters; copy it again"
    return f"damaged JSON: {error}"


def _is_too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # What the lists and dictionaries hold, far faster than by a loop.
    return any(isinstance(value, list | dict) for value in level)
