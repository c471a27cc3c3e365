"""Folders that have both loose pictures and files that may hold pictures.

An archive is often what the folder was unpacked from, and Parquet often only describes the pictures. Where
they hold other pictures, the loose ones may be a logo or a preview, and only the user knows which are meant.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from importlib.util import find_spec
from itertools import accumulate

from headrace._loading.errors import SampleError, raise_unless_bad_data, unreadable
from headrace._loading.paths.names import is_parquet
from headrace._loading.paths.walking import Found
from headrace._loading.remote import RemoteFile
from headrace._loading.samples.listings.archives import list_archive
from headrace._loading.samples.listings.kinds import ArchiveFile, is_picture, is_tar_or_zip, is_zip
from headrace._loading.samples.listings.tar_members import TarMembers, is_shown
from headrace._loading.samples.listings.trees import SourceTree
from headrace._loading.samples.request import Request
from headrace._loading.samples.whole_files import WholeFile

_PICTURES_TO_PEEK_AT = 32
_MOST_BYTES_TO_DOWNLOAD = 256 << 20  # In search of a remote tar's first picture.
_LONGEST_HASH = 32  # No picture is this short.

_Picture = tuple[str, int]
"""Its name and size."""


def refuse_packed_pictures(tree: SourceTree, start: str, found: Found, request: Request) -> None:
    """Raises ValueError at the first file with pictures that do not also lie loose in the folder `start`.

    A file that is too damaged to tell is added to the folder's damage.
    """
    loose, table_kinds = _LoosePictures(tree, start, found.files, request), set[str]()
    for name in [name for name in found.files if is_tar_or_zip(name) or is_parquet(name)]:
        if is_parquet(name):
            if (kind := re.sub(r"[0-9]+", "", name)) in table_kinds:
                continue  # Numbered files have the same columns.
            table_kinds.add(kind)
        try:
            if not (file := tree.file(start + name)).size:
                continue
            if not is_parquet(name):
                packed = _in_archive(ArchiveFile(file, is_zip(name)), request, found.damage)
            elif find_spec("pyarrow"):
                packed = _in_parquet(file, found.damage)
            else:
                packed = [] if loose.outweigh(file.size) else [("", 0)]
        except OSError as error:
            found.damage.append(unreadable(tree.place(start + name), error))
            continue
        if not all(map(loose.include, packed)):
            raise _both(tree.place(start), loose.names[0], name, request.medium.noun)


class _LoosePictures:
    def __init__(self, tree: SourceTree, start: str, files: list[str], request: Request) -> None:
        self._tree, self._start, self._files, self._medium = tree, start, files, request.medium

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self._files if is_picture(name, self._medium)]

    @cached_property
    def _by_base(self) -> dict[str, list[str]]:
        by_base = defaultdict(list)
        for name in self.names:
            by_base[name.rpartition("/")[2]].append(name)
        return by_base

    def include(self, picture: _Picture) -> bool:
        """Unpacked pictures keep their base names. They may have been moved to classes, or else resized."""
        name, size = picture
        namesakes = self._by_base.get(name.rpartition("/")[2], [])
        if "/" in name:
            ending = "/" + "/".join(name.split("/")[-2:])
            if any(f"/{self._start}{each}".endswith(ending) for each in namesakes):
                return True
        return size in self._sizes(namesakes)

    def outweigh(self, size: int) -> bool:
        return any(total > size for total in accumulate(self._sizes(self.names)))

    def _sizes(self, names: list[str]) -> Iterator[int]:
        for name in names:
            with suppress(FileNotFoundError):
                yield self._tree.file(self._start + name).size


def _in_archive(archive: ArchiveFile, request: Request, damage: list[SampleError]) -> list[_Picture]:
    """Its first pictures."""
    file, medium = archive.file, request.medium
    if archive.is_zip:
        listing = list_archive(archive)
        damage += listing.damage
        files = zip(listing.names, listing.extents[:, 1].tolist(), strict=True)
        return [(name, size) for name, size in files if is_picture(name, medium)][:_PICTURES_TO_PEEK_AT]
    pictures: list[_Picture] = []
    with file.open() as opened:
        tar = TarMembers.of(opened, file, most_kept=0)
        with closing(tar.batches(_PICTURES_TO_PEEK_AT)) as batches:
            for batch in batches:
                pictures += [
                    (name, size)
                    for place, (name, size) in enumerate(zip(batch.names, batch.sizes(), strict=True))
                    if place not in batch.others and is_picture(name, medium) and is_shown(name)
                ]
                if len(pictures) >= _PICTURES_TO_PEEK_AT:
                    break
                if isinstance(file, RemoteFile) and opened.tell() > _MOST_BYTES_TO_DOWNLOAD:
                    return pictures or [("", 0)]
    if tar.damage and not pictures:
        damage.append(SampleError(file.name, None, tar.damage))
    return pictures


def _in_parquet(file: WholeFile, damage: list[SampleError]) -> list[_Picture]:
    """The files in its first rows. They have names only in Hugging Face's form, `{bytes, path}`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def holds_bytes(kind: pa.DataType) -> bool:
        if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
            kind = kind.field("bytes").type
        return kind in (pa.binary(), pa.large_binary(), pa.binary_view())

    try:
        with file.open() as opened:
            reader = pq.ParquetFile(opened, buffer_size=1 << 20, pre_buffer=False)
            columns = [field.name for field in reader.schema_arrow if holds_bytes(field.type)]
            batches = reader.iter_batches(_PICTURES_TO_PEEK_AT, columns=columns, use_threads=False)
            rows = next(batches, None) if columns else None
    except (OSError, pa.ArrowException) as error:
        raise_unless_bad_data(error)
        damage.append(SampleError(file.name, None, f"its Parquet data is damaged ({str(error).strip()})"))
        return []
    cells = [cell for column in (rows.columns if rows else []) for cell in column.to_pylist()]
    files = [(c.get("path"), c["bytes"]) if isinstance(c, dict) else ("", c) for c in cells]
    return [(name or "", len(content)) for name, content in files if len(content or b"") > _LONGEST_HASH]


def _both(place: str, picture: str, packed: str, noun: str) -> ValueError:
    kind = "Parquet files" if is_parquet(packed) else "zips" if is_zip(packed) else "tars"
    either = " or ".join(f'"{place}/**/*.{name.rpartition(".")[2]}"' for name in (packed, picture))
    return ValueError(
        f"{place} holds both {noun}s and {kind}, such as {packed} and {picture}; "
        f"name the ones to load with a pattern: {either}"
    )
