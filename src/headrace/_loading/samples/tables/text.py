"""A CSV file's bytes as UTF-8, whatever its compression and encoding."""

import codecs
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import charset_normalizer
import pyarrow as pa

from headrace._loading.errors import DamageError, cause_of
from headrace._loading.remote import RemoteError
from headrace._loading.samples.compression import damage_errors, decompressed
from headrace._loading.samples.tables.cells import is_utf8
from headrace._loading.samples.whole_files import WholeFile

UTF8, WINDOWS = "utf-8", "cp1252"

# The strictest first. Ranked by how odd the text looks, UTF-8 with a typographic minus would be Windows-1252.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", WINDOWS]
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}")


def encoding_of(name: str, line: bytes, named: str | None) -> str:
    """From the file's first line that is not ASCII. Only a byte-order mark overrules the `named` encoding."""
    line += b" " * (-len(line) % 4)  # The end of a line may lie within a character of UTF-16 or UTF-32.
    matches = charset_normalizer.from_bytes(line, cp_isolation=_ENCODINGS, threshold=math.inf)
    fitting = {each.encoding for each in matches if each.bom or not named}
    if not (encoding := next((each for each in _ENCODINGS if each in fitting), named)):
        raise unknown_encoding(name)
    return codecs.lookup(encoding).name


def check_western(name: str, recoded: bytes) -> None:
    """Almost any bytes pass for Windows-1252, so what was taken for it must not look like anything else."""
    if recoded.isascii():
        return
    text = recoded.decode().encode(WINDOWS)
    if any(is_utf8(line) for line in text.splitlines() if not line.isascii()):
        raise ValueError(
            f'{name} has some lines in UTF-8 and some that are not; encoding="utf-8" makes those bad rows, '
            'and encoding="cp1252" reads all as Windows-1252'
        )
    if _NOT_WESTERN.search(text):
        raise unknown_encoding(name)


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
            if encoding != UTF8:
                stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, UTF8)
            yield stream
    except RemoteError:
        raise
    except UnicodeError as error:
        raise ValueError(f"{file.name} is not {encoding} throughout; pass its encoding= ({error})") from error
    except damage_errors(compression) as error:
        raise DamageError(f"it cannot be read ({cause_of(error)})") from error
