"""The kinds of file that a source is made of, told by name where a name tells."""

from dataclasses import dataclass

from headrace._loading.paths.names import Medium, is_archive, is_delimited, is_parquet
from headrace._loading.samples.compression import HEAD_BYTES, ZIP_STARTS, compression_of, is_plain_tar
from headrace._loading.samples.parquet_search import PARQUET_START
from headrace._loading.samples.whole_files import WholeFile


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
    if head.startswith(PARQUET_START):
        return TableFile(file, is_parquet=True)
    if head.startswith(ZIP_STARTS):
        return ArchiveFile(file, is_zip=True)
    if compression_of(head, file.name):
        return ArchiveFile(file, is_zip=False)
    return None
