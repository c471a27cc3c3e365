"""Reads the file that a table's cell names."""

from headrace._loading import _native
from headrace._loading.errors import Content, Failure
from headrace._loading.paths.names import path_bytes
from headrace._loading.remote import Address, Remote, is_url
from headrace._loading.remote.failures import RemoteNotFoundError
from headrace._loading.remote.urls import Url
from headrace._loading.samples.from_tables.paths import url_below


def read_named(path: str, root: str, remote: Remote) -> Content:
    """The file of a row that holds only its path or URL."""
    try:
        if not is_url(path) and not is_url(root):
            place = path_bytes(path if path.startswith("/") else root + path)
            [content], causes = _native.read_files([(place, None)])
            return (
                Failure(f"it holds only the path {path}, which cannot be read: {causes[0]}")
                if causes
                else content
            )
        file = remote.file(Address.of(path if is_url(path) else url_below(Url.parse(root), path)))
        path = file.name
        return file.read(0, file.size)
    except RemoteNotFoundError:
        return Failure(f"it holds only the URL {path}, and there is no such file")
    except ValueError as error:
        return Failure(f"it holds only a path, which cannot be used: {error}")
