"""A CSV file's bytes as UTF-8, whatever its compression and encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, cast

from headrace._loading.errors import DamageError
from headrace._loading.remote import RemoteError
from headrace._loading.sources.compression import damage_errors, decompressed
from headrace._loading.sources.whole_files import WholeFile
from headrace._loading.tables.cells import BLOCK_BYTES

UTF8, WINDOWS = "utf-8", "cp1252"

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: UTF8,
}
# Western words have accented letters here and there. Other scripts have them in runs.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")


def marked_encoding(head: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None)


def likely_encoding(name: str, text: bytes) -> str:
    """From the first of a file's text that is not ASCII. A few damaged bytes leave it UTF-8."""
    decoded = text.decode(errors="ignore")
    invalid = len(text) - len(decoded.encode())
    if len(decoded) - len(decoded.encode("ascii", "ignore")) >= invalid:
        return UTF8
    if _OTHER_SCRIPT.search(text):
        raise unknown_encoding(name)
    return WINDOWS


def unknown_encoding(name: str) -> ValueError:
    return ValueError(
        f"{name} is neither Parquet nor text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252; "
        'if it is text, name its encoding, as in encoding="cp1251"'
    )


@contextmanager
def opened(file: WholeFile, compression: str | None, encoding: str) -> Iterator[BinaryIO]:
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open())
            if compression:
                stream = stack.enter_context(decompressed(stream, compression))
            yield (
                stream if encoding == UTF8 else cast(BinaryIO, io.BufferedReader(_Recoded(stream, encoding)))
            )
    except RemoteError:
        raise
    except UnicodeError as error:
        raise DamageError(f"it is not {encoding} throughout, so pass its encoding= ({error})") from error
    except damage_errors(compression) as error:
        raise DamageError(f"it cannot be read ({error})") from error


class _Recoded(io.RawIOBase):
    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        self._parts = codecs.iterdecode(iter(lambda: stream.read(BLOCK_BYTES), b""), encoding)
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._ready.readinto(buffer):
            return count
        self._ready = io.BytesIO(next(self._parts, "").encode())
        return self._ready.readinto(buffer)
