"""The kinds of file that a source is made of, told by name where a name tells."""

import re
from dataclasses import dataclass

from headrace._loading.errors import raise_unless_bad_data
from headrace._loading.paths.names import IMAGES, Medium, is_archive, is_delimited, is_parquet
from headrace._loading.samples.compression import HEAD_BYTES, ZIP_STARTS, compression_of, is_plain_tar
from headrace._loading.samples.whole_files import WholeFile

_PARQUET_START = (
    b"PAR1\x15"  # With the first byte of a page or footer, since a CSV file may have a column PAR1.
)
# These come by the million beside a table, and opening each would take long.
_NEVER_PARQUET = (".json", ".txt", ".xml", ".npy", ".wav", ".flac", ".mp3", ".mp4", ".avi", ".mkv", ".webm")
# Backups and unfinished downloads, whose rows the real file has too.
_COPY = re.compile(
    r"(?i)\.(parquet|pq)(?!\.(br|brotli|gz|gzip|lz4|snappy|zst|zstd)$)\W|(~|\.(bak|old|orig|part|tmp|_copying_))$"
)


@dataclass(frozen=True)
class ArchiveFile:
    file: WholeFile
    is_zip: bool


@dataclass(frozen=True)
class TableFile:
    file: WholeFile
    is_parquet: bool


def is_picture(name: str, medium: Medium) -> bool:
    """Or video, whether or not it can be decoded here."""
    return medium.matches(name) or ("." in name and name.rpartition(".")[2].lower() in medium.undecodable)


def is_zip(name: str) -> bool:
    return name[-4:].lower() == ".zip"


def is_tar_or_zip(name: str) -> bool:
    return is_archive(name) or is_zip(name)


def is_text_table(name: str) -> bool:
    return is_delimited(name) or name.lower().endswith(".jsonl")


def has_known_ending(name: str, medium: Medium) -> bool:
    """Whether it is surely a file. Spark writes folders whose names end in .parquet."""
    return is_picture(name, medium) or is_tar_or_zip(name) or is_text_table(name)


def may_be_parquet(name: str) -> bool:
    """Whether the file is worth opening, as Hive's `000000_0` is. `_metadata` is Parquet without its rows."""
    base = name.rpartition("/")[2]
    is_other = base.startswith("_") or has_known_ending(base, IMAGES) or base.lower().endswith(_NEVER_PARQUET)
    return is_parquet(name) or not (is_other or _COPY.search(base))


def holds_parquet(file: WholeFile) -> bool:
    """By its name, so that a damaged file is reported, or else by its content."""
    try:
        return is_parquet(file.name) or file.read(0, len(_PARQUET_START)) == _PARQUET_START
    except OSError as error:
        raise_unless_bad_data(error)
        return False


def part_by_name(file: WholeFile) -> ArchiveFile | TableFile | None:
    if is_tar_or_zip(file.name):
        return ArchiveFile(file, is_zip(file.name))
    if is_parquet(file.name) or is_text_table(file.name):
        return TableFile(file, is_parquet(file.name))
    return None


def part_by_content(file: WholeFile) -> ArchiveFile | TableFile | None:
    """Raises OSError."""
    head = file.read(0, HEAD_BYTES)
    if is_plain_tar(head):
        return ArchiveFile(file, is_zip=False)
    if head.startswith(_PARQUET_START):
        return TableFile(file, is_parquet=True)
    if head.startswith(ZIP_STARTS):
        return ArchiveFile(file, is_zip=True)
    if compression_of(head, file.name):
        return ArchiveFile(file, is_zip=False)
    return None
