"""A CSV file's bytes as UTF-8, whatever its compression and encoding."""

import codecs
import math
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain, pairwise

from charset_normalizer import from_bytes

from headrace._loading.errors import DamageError, cause_of
from headrace._loading.remote import RemoteError
from headrace._loading.samples.compression import compression_of, damage_errors, decompressed
from headrace._loading.samples.tables.rows import is_utf8
from headrace._loading.samples.whole_files import WholeFile

CHUNK_BYTES = 1 << 20

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")


class Text:
    def __init__(self, file: WholeFile, encoding: str | None) -> None:
        if (start := file.read(0, 16)).startswith((b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
            raise ValueError(f"{file.name} is a workbook or an archive; save or unpack it as CSV or Parquet")
        self._file, self._named, self._compression = file, encoding, compression_of(start, file.name)
        self.is_stored = not self._compression
        """Whether the chunks read so far are the file's own bytes."""

    def chunks(self) -> Iterator[bytes]:
        kind = self._compression
        try:
            with self._file.open() as raw, decompressed(raw, kind) if kind else nullcontext(raw) as stream:
                yield from self._decoded(iter(lambda: stream.read(CHUNK_BYTES), b""))
        except RemoteError:
            raise
        except damage_errors(kind) as error:
            raise DamageError(f"it cannot be read ({cause_of(error)})") from error
        except UnicodeError as error:
            raise ValueError(
                f"{self._file.name} is neither Parquet nor text in one known encoding ({error}); name it, "
                'as in encoding="cp1251". With encoding="utf-8", lines that are not UTF-8 are bad rows'
            ) from error

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """ASCII needs no decoder, so the file's first line that is not ASCII tells the encoding."""
        encoding = decoder = None
        for number, (chunk, following) in enumerate(pairwise(chain(chunks, [b""]))):
            if not encoding and (self._named or not chunk.isascii()):
                encoding = _encoding_of(next(_other_lines(chunk + following), b""), self._named)
                if encoding != "utf-8":
                    decoder, self.is_stored = codecs.getincrementaldecoder(encoding)(), False
            # Almost any bytes decode as Windows-1252, and would come out as the wrong letters.
            is_guess = encoding == "cp1252" and not self._named
            if is_guess and (_OTHER_SCRIPT.search(chunk) or any(map(is_utf8, _other_lines(chunk)))):
                raise UnicodeError("it is not all Windows-1252")
            text = decoder.decode(chunk, not following).encode() if decoder else chunk
            if number == 0 and b"\0" in text[:16]:
                raise UnicodeError("it has zero bytes")
            yield text


def _other_lines(text: bytes) -> Iterator[bytes]:
    return (line for line in text.splitlines() if not line.isascii())


def _encoding_of(line: bytes, named: str | None) -> str:
    """Only a byte-order mark overrules an encoding that the user has named."""
    line += b" " * (-len(line) % 4)  # Its end may lie within a character of UTF-16 or UTF-32.
    # Looks must not count, or UTF-8 with a typographic minus would pass for Windows-1252.
    found = from_bytes(
        line, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if not (encoding := found.encoding if found and (found.bom or not named) else named):
        raise UnicodeError("it is not UTF-8, UTF-16 with a byte-order mark, or Windows-1252")
    return codecs.lookup(encoding).name
