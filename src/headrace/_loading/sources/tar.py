"""The samples of a tar: a WebDataset shard, or a packed folder. Their members are read later."""

import os
import posixpath
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from headrace._loading.errors import SampleError
from headrace._loading.fields import ENCODED
from headrace._loading.sources.builder import CatalogBuilder
from headrace._loading.sources.catalog import NO_LABEL, Container, Extent
from headrace._loading.sources.compression import compression_of
from headrace._loading.sources.names import Medium, is_archive
from headrace._loading.sources.tar_contents import MAX_LABEL_BYTES, Contents, read_contents

_ZSTD_OR_ZIP = (b"\x28\xb5\x2f\xfd", b"PK\x03\x04")
_LABEL = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")

_Files = list[tuple[str, Extent]]
_ByStem = dict[str, list[Extent]]


def is_tar(path: Path, medium: Medium) -> bool:
    """Raises ValueError for another kind of archive."""
    if medium.matches(path.name):
        return False
    with path.open("rb") as file:
        head = file.read(tarfile.BLOCKSIZE)
    if _is_plain(head) or compression_of(head):
        return True
    if head.startswith(_ZSTD_OR_ZIP):
        raise ValueError(f"{path}: a zip or Zstandard archive; unpack it to a folder or a tar")
    return is_archive(path.name)


def add_tar(path: Path, builder: CatalogBuilder, report: Callable[[SampleError], None]) -> None:
    with path.open("rb") as file:
        modified_ns = os.fstat(file.fileno()).st_mtime_ns
        head = file.peek(tarfile.BLOCKSIZE)
        compression = None if _is_plain(head) else compression_of(head)
        contents = read_contents(file, compression)
    if contents.damage:
        report(SampleError(str(path), None, contents.damage))
    for name in filter(builder.medium.matches, contents.sparse):
        report(SampleError(str(path), name, "it is stored as a sparse file; pack the tar without --sparse"))

    labels = _by_stem(contents.files, "cls")
    wanted = {extension: _by_stem(contents.files, extension) for extension in builder.extensions}
    samples, has_records = _samples(contents.files, wanted, builder.medium, builder.needs_images)
    builder.begin_archive(Container(os.fsencode(path), modified_ns, not (has_records or labels), compression))
    if not labels:
        builder.add_archive_folders(contents.folders)

    copies, seen = Counter(name for name, _ in samples), Counter[str]()
    for name, extent in samples:
        own = _companions(labels, name)
        seen[name] += 1
        # A lone image may be a shard's first record, so there too its label may have been cut off.
        if contents.damage and not own and (labels or len(samples) == 1):
            report(SampleError(str(path), name, "its label may be in the part of the tar that is lost"))
            continue
        try:
            label = _choose_label([_read_label(contents, place) for place in own], seen[name], copies[name])
        except ValueError as error:
            report(SampleError(str(path), name, str(error)))
            continue
        extents = {ENCODED: extent}
        for extension, by_stem in wanted.items():
            if found := _companions(by_stem, name):
                extents[extension] = found[seen[name] - 1 if len(found) == copies[name] else -1]
        builder.add_member(name, extents, label if labels else None)


def _is_plain(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _by_stem(files: _Files, extension: str) -> _ByStem:
    ending, found = f".{extension}", defaultdict(list)
    for name, extent in files:
        if name.lower().endswith(ending):
            found[name[: -len(ending)]].append(extent)
    return found


def _companions(by_stem: _ByStem, name: str) -> list[Extent]:
    return (by_stem and (by_stem.get(_stem(name)) or by_stem.get(_webdataset_key(name)))) or []


def _samples(
    files: _Files, wanted: dict[str, _ByStem], medium: Medium, needs_images: bool
) -> tuple[_Files, bool]:
    """The member that stands for each sample, and whether samples are WebDataset's records of several."""
    images = [(name, extent) for name, extent in files if medium.matches(name)]
    if not images and not needs_images:
        first: dict[str, str] = {}
        return [
            (f"{key}.{name.rpartition('.')[2]}", extent)
            for name, extent in files
            if (key := _webdataset_key(name)) != name and first.setdefault(key, name) == name
        ], True
    # Images with other members of the same stem are records. Without any, the tar is a packed folder.
    records = {_stem(name) for name, _ in images} & {
        _stem(name) for name, _ in files if not medium.matches(name)
    }
    for extension, by_stem in wanted.items():
        others = (_stem(name) for name, _ in images if not name.lower().endswith(f".{extension}"))
        records.update(stem for stem in others if stem in by_stem)
    return _one_image_per_record(images, records) if records else images, bool(records)


def _one_image_per_record(images: _Files, records: set[str]) -> _Files:
    """Beside `7.jpg` and `7.json`, `7.png` and `7.mask.png` are further fields and not samples."""
    chosen: dict[str, str] = {}
    return [
        (name, extent)
        for name, extent in images
        if (
            chosen.setdefault(_stem(name), name) == name
            if _stem(name) in records
            else _webdataset_key(name) not in records
        )
    ]


def _choose_label(labels: list[int], copy: int, copies: int) -> int:
    """A name comes more than once where shards were joined, and then each copy has its own label."""
    if len(labels) == copies:
        return labels[copy - 1]
    if len(set(labels)) > 1:
        raise ValueError(f"it has {len(labels)} .cls members that disagree")
    return labels[0] if labels else NO_LABEL


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _webdataset_key(name: str) -> str:
    folder, slash, base = name.rpartition("/")
    return folder + slash + base.partition(".")[0]


def _read_label(contents: Contents, extent: Extent) -> int:
    raw = contents.small.get(extent, b"")
    text = raw.decode(
        "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace"
    )
    if extent.size > MAX_LABEL_BYTES or not _LABEL.fullmatch(text):
        raise ValueError(f"its .cls member holds {text!r}, not a class number")
    return int(text)
