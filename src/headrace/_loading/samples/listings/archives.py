"""Listing tars and zips, on disk or behind URLs."""

import os
import posixpath
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading._native import TarKind
from headrace._loading.errors import SampleError, cause_of
from headrace._loading.paths.names import path_bytes
from headrace._loading.paths.patterns import file_order
from headrace._loading.remote import Address, RemoteFile
from headrace._loading.samples.compression import ZIP_STARTS, is_plain_tar
from headrace._loading.samples.files import Archive
from headrace._loading.samples.listings.ahead import map_ahead
from headrace._loading.samples.listings.kinds import ArchiveFile
from headrace._loading.samples.listings.listing import MAX_LABEL_BYTES, Listing
from headrace._loading.samples.listings.tar_members import SPARSE, TarMembers, hidden_places, shown_folder
from headrace._loading.samples.listings.waiting import CALLS_AT_ONCE, WaitMeter
from headrace._loading.samples.listings.zips import ZIP_EXTENT, ZipDamageError, zip_members
from headrace._loading.samples.request import Request
from headrace._loading.samples.whole_files import LocalFile, WholeFile

_ARCHIVES_AT_ONCE = 4
_MAX_LINKS = 40  # In a row, as in Linux.
_DEAD_LINK = "it is a link to no file in the archive; pack the file itself, as `tar --dereference` does"


@dataclass
class _Directory:
    """All of an archive's members, hidden ones and folders too."""

    names: list[str]
    extents: NDArray[np.int64]
    others: dict[int, tuple[TarKind, str]] = field(default_factory=dict)
    """By place, the kind and link target of each that is no plain file."""
    heads: list[bytes | None] | None = None
    unreadable: dict[int, str] = field(default_factory=dict)
    damage: str | None = None


def list_archives(files: Sequence[ArchiveFile], request: Request) -> Iterator[Listing]:
    """In order. A few are read ahead, on threads that end with the iterator."""
    request.remote.runtime.check_open()
    is_slow = len(files) > _ARCHIVES_AT_ONCE and _reads_wait(files[-1].file)
    return map_ahead(list_archive, files, CALLS_AT_ONCE if is_slow else _ARCHIVES_AT_ONCE)


def _reads_wait(file: WholeFile) -> bool:
    """Only for a zip or a plain tar on disk. Listing others keeps cores, memory or the network busy."""
    if not (isinstance(file, LocalFile) and file.name.lower().endswith((".tar", ".zip"))):
        return False
    meter = WaitMeter()
    with suppress(OSError):  # Listing it names the cause.
        file.read(file.size // 2, file.size // 2 + 1)
    return meter.calls_waited(1)


def list_archive(archive: ArchiveFile) -> Listing:
    file, is_zip, stamp, compression = archive.file, archive.is_zip, 0, None
    try:
        with file.open() as opened:
            if not isinstance(file, RemoteFile):
                stamp, head = _native.file_stamp(opened.fileno()), opened.read(512)
                is_zip |= head.startswith(ZIP_STARTS) and not is_plain_tar(head)
                opened.seek(0)
            if is_zip:
                members = _Directory(*zip_members(file, opened))
            else:
                members, compression = _tar_members(file, opened)
    except (OSError, ZipDamageError) as error:
        members = _nothing(is_zip, cause_of(error))
    place: str | Address = file.address if isinstance(file, RemoteFile) else file.name
    digest = _digest(file, members) if isinstance(file, LocalFile) else 0
    return _listing(Archive(place, is_zip, compression, stamp, digest), members)


def renew_stamp(archive: Archive) -> None:
    """Gives a local archive the stamp that it has now, if it still lists the same.

    `chmod`, a new hard link, a copy that keeps times and some mounts all change a stamp and nothing else.
    """
    if not isinstance(archive.place, str) or not os.path.isfile(archive.place):  # noqa: PTH113
        return
    with suppress(FileNotFoundError, PermissionError), Path(archive.place).open("rb") as opened:
        stamp, status = _native.file_stamp(opened.fileno()), os.fstat(opened.fileno())
        if stamp in (archive.stamp, archive.refused_stamp):
            return
        file = LocalFile(archive.place, status.st_size, status.st_mtime_ns)
        now = list_archive(ArchiveFile(file, archive.is_zip)).container
        if isinstance(now, Archive) and now.digest == archive.digest:
            archive.stamp = now.stamp
        else:
            archive.refused_stamp = stamp


def _digest(file: LocalFile, members: _Directory) -> int:
    heads = b"\0".join(filter(None, members.heads or []))
    parts = b"%d %d" % (file.size, file.modified_ns), path_bytes("\0".join(members.names)), heads
    return reduce(lambda crc, part: zlib.crc32(part, crc), parts, zlib.crc32(members.extents.tobytes()))


def _nothing(is_zip: bool, damage: str) -> _Directory:
    extents = np.empty((0, ZIP_EXTENT if is_zip else 2), np.int64)
    return _Directory([], extents, heads=None if is_zip else [], damage=damage)


def _tar_members(file: WholeFile, opened: BinaryIO) -> tuple[_Directory, str | None]:
    tar = TarMembers.of(opened, file, MAX_LABEL_BYTES)
    names, extents, heads = list[str](), bytearray(), list[bytes | None]()
    others: dict[int, tuple[TarKind, str]] = {}
    for batch in tar.batches():
        if batch.others:
            others |= {len(names) + place: other for place, other in batch.others.items()}
        names += batch.names
        extents += batch.extents
        heads += batch.contents
    if names and (corruption := tar.corruption()):
        return _nothing(False, corruption), tar.compression
    sparse = {place: SPARSE for place, (kind, _) in others.items() if kind is TarKind.SPARSE}
    rows = np.frombuffer(extents, np.int64).reshape(-1, 2)
    return _Directory(names, rows, others, heads, sparse, tar.damage), tar.compression


def _listing(archive: Archive, members: _Directory) -> Listing:
    names, extents, heads = members.names, members.extents, members.heads
    _follow_links(members)
    unreadable, hidden = members.unreadable, hidden_places(names)
    folders = [place for place, (kind, _) in members.others.items() if kind is TarKind.FOLDER]
    devices = [place for place, (kind, _) in members.others.items() if kind is TarKind.OTHER]
    folder_names = {shown_folder(names[place]) for place in hidden + folders} - {""}
    if (left_out := hidden + folders + devices) or archive.is_zip:
        is_kept = np.ones(len(names), bool)
        is_kept[left_out] = False
        kept = np.flatnonzero(is_kept).tolist()
        if archive.is_zip:  # Its order is the chance one of the file system that it was made on.
            kept.sort(key=lambda place: file_order(names[place]))
        names, extents = [names[place] for place in kept], extents[kept]
        heads = None if heads is None else [heads[place] for place in kept]
        unreadable = {new: unreadable[old] for new, old in enumerate(kept) if old in unreadable}
    damage = [SampleError(str(archive.place), None, members.damage)] if members.damage else []
    return Listing(archive, str(archive.place), names, extents, folder_names, heads, unreadable, damage)


def _follow_links(members: _Directory) -> None:
    """Gives each link the extent of its file, or a reason why it cannot be read."""
    leads = _link_targets(members)
    for link in leads:
        place: int | None = link
        for _ in range(_MAX_LINKS):
            if place not in leads:
                break
            place = leads[place]
        if place is not None and place in members.unreadable and place not in leads:
            members.unreadable[link] = members.unreadable[place]
        elif place is None or place in members.others:
            members.unreadable[link] = _DEAD_LINK
        else:
            members.extents[link] = members.extents[place]
            if members.heads is not None:
                members.heads[link] = members.heads[place]


def _link_targets(members: _Directory) -> dict[int, int | None]:
    """A name may come twice. A hard link means the copy before it, and a symbolic link the last."""
    links = (TarKind.HARD_LINK, TarKind.SYMBOLIC_LINK)
    targets = {}
    for place, (kind, target) in members.others.items():
        if kind in links:
            start = posixpath.dirname(members.names[place]) if kind is TarKind.SYMBOLIC_LINK else "/"
            targets[place] = posixpath.normpath(posixpath.join(start, target)).lstrip("/")
    latest, earlier = dict[str, int](), dict[int, int]()
    for place, name in enumerate(members.names if targets else []):
        if place in targets and members.others[place][0] is TarKind.HARD_LINK and targets[place] in latest:
            earlier[place] = latest[targets[place]]
        latest[name] = place
    return {place: earlier.get(place, latest.get(target)) for place, target in targets.items()}
