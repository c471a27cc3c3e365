"""An uncompressed tar of images: a WebDataset shard, or a packed folder. Images are read in place later."""

import os
import posixpath
import re
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from headrace._loading.errors import SampleError
from headrace._loading.sources.catalog import CatalogBuilder
from headrace._loading.sources.names import is_hidden, is_image

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04")
_MAX_LABEL_BYTES = 64
_LABEL = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")


class _Extent(NamedTuple):
    offset: int
    size: int


def is_tar(path: Path) -> bool:
    """Raises ValueError for a compressed archive, whose members cannot be reached at random."""
    if is_image(path.name):
        return False
    with path.open("rb") as file:
        head = file.read(tarfile.BLOCKSIZE)
    if head[257:262] == b"ustar":
        return True
    if head.startswith(_COMPRESSED):
        raise ValueError(f"{path}: a compressed archive; unpack it to a folder or a plain tar")
    return path.suffix.lower() == ".tar"


def add_tar(path: Path, builder: CatalogBuilder, report: Callable[[SampleError], None]) -> None:
    with path.open("rb") as file:
        builder.begin_archive(path, os.fstat(file.fileno()).st_mtime_ns)
        members, damage = _read_members(file)
        if damage:
            report(SampleError(str(path), None, damage))

        images = [(name, extent) for name, extent in members if is_image(name)]
        labels = {name[:-4]: extent for name, extent in members if name.lower().endswith(".cls")}
        # Beside `7.jpg` and `7.json`, `7.mask.png` is a further field of that sample and not a sample itself.
        stems = {_stem(name) for name, _ in images}
        records = stems.intersection(_stem(name) for name, _ in members if not is_image(name))

        for name, extent in images:
            stem, key = _stem(name), _webdataset_key(name)
            if stem != key and key in records and stem not in records:
                continue
            label_extent = labels.get(stem) or labels.get(key)
            if damage and labels and not label_extent and name == images[-1][0]:
                continue  # Its label was cut off, and the damage has been reported.
            try:
                label = _read_label(file, label_extent) if label_extent else None
            except ValueError as error:
                report(SampleError(str(path), name, str(error)))
                continue
            builder.add_member(name, *extent, label)


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _webdataset_key(name: str) -> str:
    folder, slash, base = name.rpartition("/")
    return folder + slash + base.partition(".")[0]


def _clean(name: str) -> str:
    """Without a leading `./`, `../` or `/`."""
    return posixpath.normpath("/" + name).lstrip("/")


def _read_members(file: BinaryIO) -> tuple[list[tuple[str, _Extent]], str | None]:
    """The whole files of an archive, links resolved, and what is wrong with the archive if anything is."""
    length = os.fstat(file.fileno()).st_size
    extents: dict[str, _Extent] = {}
    members: list[tuple[str, _Extent | str]] = []
    damage = None
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            while member := archive.next():
                name = _clean(member.name)
                if member.isreg() and member.offset_data + member.size <= length:
                    extents[name] = _Extent(member.offset_data, member.size)
                    members.append((name, extents[name]))
                elif member.islnk() or member.issym():
                    start = posixpath.dirname(name) if member.issym() else ""
                    members.append((name, _clean(posixpath.join(start, member.linkname))))
            # tarfile takes a missing or unreadable header for the end.
            file.seek(archive.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError
    except (tarfile.TarError, ValueError, OverflowError):
        damage = (
            f"the tar is cut off or damaged after {members[-1][0]}" if members else "not a tar, or cut off"
        )

    # A link that leads out of the archive is an empty file, which fails when it is loaded.
    return [
        (name, extents.get(target, _Extent(0, 0)) if isinstance(target, str) else target)
        for name, target in members
        if not any(map(is_hidden, name.split("/")))
    ], damage


def _read_label(file: BinaryIO, extent: _Extent) -> int:
    raw = os.pread(file.fileno(), min(extent.size, _MAX_LABEL_BYTES), extent.offset)
    text = raw.decode(
        "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace"
    )
    if extent.size > _MAX_LABEL_BYTES or not _LABEL.fullmatch(text):
        raise ValueError(f"its .cls member holds {text!r}, not a class number")
    return int(text)
