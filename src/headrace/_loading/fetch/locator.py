"""From rows of a `FileList` to the places that its files are read from."""

from typing import NamedTuple

from headrace._loading.fetch.locations import Location
from headrace._loading.paths.names import path_bytes
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.files import Archive, Container, FileList, Folder


class Entry(NamedTuple):
    """One file of a list."""

    container: Container
    name: str
    extent: list[int]


def is_on_disk(container: Container) -> bool:
    return isinstance(container, Folder) or (
        isinstance(container, Archive) and isinstance(container.place, str)
    )


def entries(files: FileList, rows: Rows) -> list[Entry]:
    containers = map(files.containers.__getitem__, files.container_of.take(rows).tolist())
    return list(map(Entry, containers, files.names.take(rows), files.extents.take(rows, axis=0).tolist()))


def location(entry: Entry) -> Location:
    """Of a file on disk that is not in a compressed tar."""
    container, name, extent = entry
    if isinstance(container, Folder):
        return path_bytes(container.path + name), None
    assert isinstance(container, Archive)
    in_zip = extent[2:] if container.is_zip else ()
    return path_bytes(str(container.place)), (*extent[:2], container.stamp, *in_zip)


class Locator:
    """`location` for whole batches. It runs on the consumer's thread, so the usual cases take a short cut."""

    def __init__(self, files: FileList) -> None:
        self._files = files
        folders = [each for each in files.containers if isinstance(each, Folder)]
        tars = [each for each in files.containers if isinstance(each, Archive) and not each.is_zip]
        self._folders = [path_bytes(each.path) for each in folders if len(folders) == len(files.containers)]
        self._tars = [(path_bytes(str(e.place)), e.stamp) for e in tars if len(tars) == len(files.containers)]

    def __call__(self, rows: Rows) -> list[Location]:
        files = self._files
        numbers = files.container_of.take(rows).tolist()
        if folders := self._folders:
            return [
                (folders[n] + name, None) for n, name in zip(numbers, files.names.encoded(rows), strict=True)
            ]
        if self._tars:
            members = zip(
                map(self._tars.__getitem__, numbers), *files.extents[rows, :2].T.tolist(), strict=True
            )
            return [(path, (offset, size, stamp)) for (path, stamp), offset, size in members]
        return list(map(location, entries(files, rows)))
