"""An uncompressed tar of images: a WebDataset shard, or a packed folder. Images are read in place later."""

import os
import posixpath
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from headrace._loading.errors import SampleError
from headrace._loading.sources.catalog import NO_LABEL, CatalogBuilder
from headrace._loading.sources.names import is_image
from headrace._loading.sources.tar_contents import Extent, read_contents

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04")
_MAX_LABEL_BYTES = 64
_LABEL = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")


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
        modified_ns = os.fstat(file.fileno()).st_mtime_ns
        contents = read_contents(file)
        if contents.damage:
            report(SampleError(str(path), None, contents.damage))

        images = [(name, extent) for name, extent in contents.files if is_image(name)]
        labels: dict[str, list[Extent]] = defaultdict(list)
        for name, extent in contents.files:
            if name.lower().endswith(".cls"):
                labels[_stem(name)].append(extent)
        # Images with other members of the same stem are WebDataset's records. Without any, it is a folder.
        records = {_stem(name) for name, _ in images} & {
            _stem(name) for name, _ in contents.files if not is_image(name)
        }
        builder.begin_archive(path, modified_ns, keys_have_extensions=not (records or labels))
        if not labels:
            builder.add_archive_folders(contents.folders)

        samples = _one_image_per_record(images, records)
        copies, seen = Counter(name for name, _ in samples), Counter[str]()
        for name, extent in samples:
            own = labels.get(_stem(name)) or labels.get(_webdataset_key(name), [])
            seen[name] += 1
            if contents.damage and labels and not own and name == samples[-1][0]:
                continue  # Its label was cut off, and the damage has been reported.
            try:
                label = _choose_label([_read_label(file, place) for place in own], seen[name], copies[name])
            except ValueError as error:
                report(SampleError(str(path), name, str(error)))
                continue
            builder.add_member(name, *extent, label if labels else None)


def _one_image_per_record(images: list[tuple[str, Extent]], records: set[str]) -> list[tuple[str, Extent]]:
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


def _read_label(file: BinaryIO, extent: Extent) -> int:
    raw = os.pread(file.fileno(), min(extent.size, _MAX_LABEL_BYTES), extent.offset)
    text = raw.decode(
        "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace"
    )
    if extent.size > _MAX_LABEL_BYTES or not _LABEL.fullmatch(text):
        raise ValueError(f"its .cls member holds {text!r}, not a class number")
    return int(text)
