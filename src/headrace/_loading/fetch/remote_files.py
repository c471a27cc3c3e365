"""Reading one listed file from a server: an object of a bucket, or a member of a remote archive."""

import posixpath
from collections.abc import Iterable

import numpy as np

from headrace._loading.errors import Content, Failure
from headrace._loading.fetch.locator import Entry, entries
from headrace._loading.remote import Address, Remote, RemoteFile
from headrace._loading.remote.failures import RemoteNotFoundError
from headrace._loading.samples.files import Archive, Bucket, Container, FileList
from headrace._loading.samples.listings.entries import MAX_BYTES, TOO_LARGE
from headrace._loading.samples.listings.zips import read_member

# A proxy whose server is down, or a bucket that is gone, answers 404 for every file.
_FILES_TO_ASK_AFTER = 8


class RemoteFiles:
    def __init__(self, images: FileList, remote: Remote) -> None:
        self._images, self.file = images, remote.file
        remote.admit({origin for container in images.containers for origin in _origins(container)})

    def read(self, entry: Entry) -> Content:
        """A file that is gone is a bad sample, as in a folder, unless the others are gone with it."""
        file = self._file_of(entry)
        if isinstance(entry.container, Archive):
            offset, size = entry.extent[:2]
            if size > MAX_BYTES:
                return TOO_LARGE
            return (
                read_member(file.read, entry.extent)
                if entry.container.is_zip
                else file.read(offset, offset + size)
            )
        try:
            return file.read(0, file.size) if file.size <= MAX_BYTES else TOO_LARGE
        except RemoteNotFoundError:
            rows = np.arange(0, len(self._images), -(-len(self._images) // _FILES_TO_ASK_AFTER))
            others = [each for each in entries(self._images, rows) if isinstance(each.container, Bucket)]
            if len(others) < len(rows) or any(self._file_of(other).exists() for other in others):
                return Failure(f"{file.name.rpartition('/')[2]}: no such file")
        raise RemoteNotFoundError(f"{file.name}: no such file, and others are gone too; check the server")

    def beside(self, image: Entry, ending: str) -> Entry:
        """The object that has the image's stem, whether or not there is one."""
        url = _address(image).url
        return Entry(Bucket([Address(url.at(f"{posixpath.splitext(url.path)[0]}.{ending}"))]), "", [0])

    def _file_of(self, entry: Entry) -> RemoteFile:
        return self.file(_address(entry))


def _origins(container: Container) -> Iterable[str]:
    """`Samples` bring URLs that the loader's own `Remote` has not seen."""
    if isinstance(container, Bucket):
        return container.origins or (address.url.origin for address in container.addresses or ())
    if isinstance(container, Archive) and isinstance(container.place, Address):
        return [container.place.url.origin]
    return ()


def _address(entry: Entry) -> Address:
    container = entry.container
    if isinstance(container, Bucket):
        return Address.of(entry.name) if container.addresses is None else container.addresses[entry.extent[0]]
    assert isinstance(container, Archive)
    assert isinstance(container.place, Address)
    return container.place
