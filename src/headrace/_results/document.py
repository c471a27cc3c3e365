"""From a file's bytes to its JSON, however it was saved, within stated limits."""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from headrace._results.errors import InputError

MAX_BYTES = 512 << 20
MAX_DEPTH = 100

_GZIP = b"\x1f\x8b"
_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def read_document(path: Path) -> Any:
    """Raises InputError with the file's name and the cause."""
    try:
        return _parse(_decode(_content(path)))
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


def _decode(content: bytes) -> str:
    """UTF-8, -16 or -32, with or without a byte-order mark."""
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        # Either the file stops within a character, or a tool on Windows wrote its own code page.
        legacy = encoding == "utf-8" and error.end < len(content)
        text = content.decode("cp1252" if legacy else encoding, errors="replace")
    return text.lstrip("\ufeff")


def _parse(text: str) -> Any:
    if not text or text.isspace():
        raise InputError("the file is empty")
    if not re.match(r"\s*[{\[]", text):
        raise InputError("not a result file: it is not JSON")
    too_deep = InputError(f"nested too deeply: the limit is {MAX_DEPTH} levels")
    try:
        document = _loads(text)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        # The parser stops at the start of the last token, so only an unfinished word or number may follow.
        unfinished = error.msg.startswith("Unterminated") or not re.search(
            r"[,\]} ]", text[error.pos :].strip()
        )
        if unfinished and error.msg != "Extra data":
            raise InputError(f"the file is cut off after {len(text):,} characters; copy it again") from None
        raise InputError(f"damaged JSON: {error}") from None
    except ValueError:
        raise InputError("damaged JSON: a number has thousands of digits") from None
    if _is_too_deep(text):
        raise too_deep
    return document


def _loads(text: str) -> Any:
    try:
        return from_json(text)  # Twice as fast.
    except ValueError:
        return json.loads(text)  # It takes names that are not valid Unicode, and its errors say more.


def _is_too_deep(text: str) -> bool:
    """On the brackets of valid JSON alone, which is many times faster than walking its objects."""
    plain = text.encode()
    if b"\\" in plain:
        plain = plain.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = plain.translate(_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"', b"", marks)
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)
