"""A folder on disk and a prefix behind a URL, with one interface."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from headrace._loading.errors import SampleError
from headrace._loading.paths.names import is_hidden
from headrace._loading.paths.patterns import is_literal, is_pattern, split_pattern
from headrace._loading.paths.walking import Entries, Found, LocalTree
from headrace._loading.remote import Address, Remote, RemoteFile, is_url
from headrace._loading.remote.failures import RemoteNotFoundError
from headrace._loading.remote.urls import Url
from headrace._loading.samples.files import Bucket, Folder
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.listings.waiting import map_calls
from headrace._loading.samples.whole_files import LocalFile


class FolderTree(LocalTree):
    def __init__(self, root: str) -> None:
        super().__init__(root, map_calls)

    def file(self, name: str) -> LocalFile:
        status = self.status(name)
        return LocalFile(self.place(name), status.size, status.modified_ns)

    def listing(self, start: str, found: Found, is_selection: bool = False) -> Listing:
        """Of what was found from the folder `start`."""
        return Listing(
            Folder(self.root + start),
            self.place(start),
            found.files,
            np.empty((len(found.files), 0), np.int64),
            found.folders,
            damage=found.damage,
            is_selection=is_selection,
        )


class BucketTree:
    """Lists a folder, with all below it, when it is first entered. Over HTTP, every name is a file."""

    def __init__(self, root: Url, remote: Remote, is_file_name: Callable[[str], bool]) -> None:
        self.root, self.remote, self._is_file_name = root, remote, is_file_name
        self.listed: set[str] = set()
        self.keys: list[str] = []
        """All that the listed folders hold, hidden ones too."""
        self._files_in: defaultdict[str, list[str]] = defaultdict(list)
        self._folders_in: defaultdict[str, set[str]] = defaultdict(set)
        self._addresses: dict[str, Address] = {}
        self._doubles: dict[str, SampleError] = {}
        self.unlisted: dict[str, RemoteFile] = {}
        """Files that were spelt out, and are taken to exist."""

    def entries(self, folder: str) -> Entries:
        if not any(folder[:end] in self.listed for end in range(len(folder) + 1)):
            self._list(folder)
        return Entries(sorted(self._files_in.get(folder, ())), sorted(self._folders_in.get(folder, ())))

    def is_folder(self, name: str) -> bool:
        url, may_be_file = self._url(name), bool(name) and not name.endswith("/")
        if url.is_http or (may_be_file and self._is_file_name(name)):
            if len(self.unlisted) == 1:  # Before braces spell out a million more.
                self.remote.look_at(self.unlisted.values())
            self.unlisted.setdefault(name, self.remote.file(Address(url)))
            return False
        if may_be_file and (version := self.remote.version_of(url)):
            self.unlisted[name] = self.remote.file(Address(url, version))
            return False
        folder = f"{name}/" if may_be_file else name
        if not any(self.entries(folder)) and folder not in self._folders_in:
            raise RemoteNotFoundError(f"{url}: no such file, and no file under it")
        return True

    def place(self, name: str) -> str:
        return str(self._url(name)).rstrip("/")

    def expect_entries(self, folders: Sequence[str], enters: Callable[[str], bool] | None = None) -> None:
        """One listing has all that lies below a folder."""

    def expect_names(self, names: Sequence[str]) -> None:
        """Files are taken to exist, and are looked at together later."""

    def file(self, name: str) -> RemoteFile:
        return self.unlisted.get(name) or self.remote.file(self._addresses[name])

    def listing(self, start: str, found: Found, is_selection: bool = False) -> Listing:
        """Of what was found from the folder `start`."""
        names = [start + name for name in found.files]
        addresses = [self._addresses.get(name) or self.unlisted[name].address for name in names]
        if self._doubles:
            found.damage += [self._doubles[name] for name in names if name in self._doubles]
        return bucket_listing(self.place(start), addresses, found, is_selection)

    def _url(self, name: str) -> Url:
        return self.root.at(self.root.path + name)

    def _list(self, start: str) -> None:
        prefix = self.root.path + start
        for key, version in self.remote.objects_under(self.root.at(prefix.removesuffix("/"))).items():
            self.keys.append(key)
            # As in a local copy, `a//b` is `a/b`. A key that ends in a slash marks a folder.
            *folders, base = key[len(prefix) :].split("/")
            folder = start
            self._folders_in.setdefault(folder, set())
            for part in filter(None, folders):
                if is_hidden(part):
                    break
                self._folders_in[folder].add(part)
                folder += f"{part}/"
                self._folders_in.setdefault(folder, set())
            else:
                if base and not is_hidden(base):
                    self._add(folder, base, Address(self.root.at(key), version))
        self.listed.add(start)

    def _add(self, folder: str, base: str, address: Address) -> None:
        first = self._addresses.setdefault(folder + base, address)
        if first is address:
            self._files_in[folder].append(base)
        elif first.url != address.url:
            cause = f"it differs from {first} only by a doubled slash; remove one of them"
            self._doubles[folder + base] = SampleError(str(address), None, cause)


SourceTree = FolderTree | BucketTree


def tree_around(
    name: str, remote: Remote, is_file_name: Callable[[str], bool]
) -> tuple[SourceTree, str, bool]:
    """The folder in which a name starts, the rest of it, and whether that is a pattern.

    A bucket is not asked whether something is a folder if it passes `is_file_name`.
    """
    if not is_url(name):
        split = split_pattern(path := Path(name).expanduser().absolute())
        root, rest = split or (str(path.parent), path.name)
        return FolderTree(root), rest, split is not None
    url = Url.parse(name)
    if url.is_http and (url.path.endswith("/") or not url.path or not is_literal(url.path)):
        raise ValueError(f"{url}: HTTP cannot list files; spell them out, as in shard-{{000..127}}.tar")
    special = re.search(r"[*?\[{]", url.path)
    start = url.path.rfind("/", 0, special.start() if special else None) + 1
    return BucketTree(url.at(url.path[:start]), remote, is_file_name), url.path[start:], is_pattern(url.path)


def bucket_listing(place: str, addresses: Sequence[Address], found: Found, is_selection: bool) -> Listing:
    sizes = np.array([address.version.size if address.version else 0 for address in addresses], np.int64)
    extents = np.column_stack([np.arange(len(sizes)), sizes])
    return Listing(
        Bucket(addresses),
        place,
        found.files,
        extents,
        found.folders,
        damage=found.damage,
        is_selection=is_selection,
    )
