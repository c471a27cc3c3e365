"""Pictures that the user names one by one, seen from the deepest folder that they share."""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from headrace._loading.paths.walking import Found
from headrace._loading.remote import Address, RemoteFile, is_url
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.listings.trees import FolderTree, bucket_listing
from headrace._loading.samples.request import Request

# Once so many files of one folder are named, listing it is likely to be faster than asking after each.
_NAMES_BEFORE_LISTING = 32


class NamedFiles:
    def __init__(self, request: Request) -> None:
        self._remote = request.remote
        self._paths: list[str] = []
        self._by_origin: defaultdict[str, list[RemoteFile]] = defaultdict(list)
        # All three go by a folder as the user has written it.
        self._absolute: dict[str, str] = {}
        self._named: Counter[str] = Counter()
        self._files_in: dict[str, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._paths or self._by_origin)

    def add_if_plain(self, name: str) -> bool:
        """The quick way for a long list. Adds it, and returns True, if it is a regular file on disk."""
        cut = name.rfind("/") + 1
        folder, base = name[:cut], name[cut:]
        if base in self._files_in.get(folder, ()):
            self._paths.append(self._absolute[folder] + base)
            return True
        if is_url(name) or not os.path.isfile(path := self._absolute_folder(folder) + base):  # noqa: PTH113
            return False
        self._paths.append(path)
        self._named[folder] += 1
        if self._named[folder] == _NAMES_BEFORE_LISTING:
            with suppress(OSError), os.scandir(self._absolute[folder]) as listing:
                self._files_in[folder] = {entry.name for entry in listing if entry.is_file()}
        return True

    def add(self, name: str) -> None:
        if is_url(name):
            address = Address.of(name)
            self._by_origin[address.url.origin].append(self._remote.file(address))
        else:
            path = Path(name)
            self._paths.append(self._absolute_folder(f"{path.parent}/") + path.name)

    def listings(self) -> list[Listing]:
        """One for the local files, and one for each host or bucket."""
        listings = []
        if self._paths:
            root, found = _from_common_folder(self._paths)
            listings.append(FolderTree(root).listing("", found, is_selection=True))
        for files in self._by_origin.values():
            self._remote.look_at(files)
            addresses = [file.address for file in files]
            paths = ["/".join(filter(None, address.url.path.split("/"))) for address in addresses]
            root, found = _from_common_folder(paths)
            place = str(addresses[0].url.at(root)).rstrip("/")
            listings.append(bucket_listing(place, addresses, found, is_selection=True))
        return listings

    def _absolute_folder(self, folder: str) -> str:
        """Without `..`, which would look like a class. Links are resolved only as far as that needs."""
        if folder not in self._absolute:
            path = os.path.expanduser(folder)  # noqa: PTH111 (A list may have a folder for each file.)
            before, up, after = f"/{path}".rpartition("/../")
            if up:
                path = f"{os.path.realpath((before + up)[1:])}/{after}"
            self._absolute[folder] = os.path.abspath(path).rstrip("/") + "/"  # noqa: PTH100
        return self._absolute[folder]


def _from_common_folder(paths: list[str]) -> tuple[str, Found]:
    first, last = min(paths), max(paths)  # All others share what these share.
    root = first[: first.rfind("/") + 1]
    while not last.startswith(root):
        root = root[: root.rfind("/", 0, -1) + 1]
    start = len(root)
    return root, Found([path[start:] for path in paths])
