"""Pictures that the user names one by one, seen from the deepest folder that they share."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from headrace._loading.paths.walking import Found
from headrace._loading.remote import Address, RemoteFile, is_url
from headrace._loading.samples.listings.kinds import is_picture
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.listings.trees import FolderTree, bucket_listing
from headrace._loading.samples.listings.waiting import map_calls
from headrace._loading.samples.request import Request

# Once so many files of one folder are named, listing it is likely to be faster than asking after each.
_NAMES_BEFORE_LISTING = 32


class NamedFiles:
    def __init__(self, request: Request) -> None:
        self._remote, self._medium = request.remote, request.medium
        self._paths: list[str] = []
        self._by_origin: defaultdict[str, list[RemoteFile]] = defaultdict(list)
        self._absolute: dict[str, str] = {}  # By a folder as the user has written it.

    def __bool__(self) -> bool:
        return bool(self._paths or self._by_origin)

    def plain_paths(self, names: Sequence[str]) -> list[str | None]:
        """The quick way for a long list: the path of each that is a picture in a regular file on disk."""
        places_in, bases_in = defaultdict[str, list[int]](list), defaultdict[str, list[str]](list)
        for place, name in enumerate(names):
            if is_picture(name, self._medium):
                folder = name[: (cut := name.rfind("/") + 1)]
                places_in[folder].append(place)
                bases_in[folder].append(name[cut:])
        roots = {folder: self._absolute_folder(folder) for folder in places_in if not is_url(folder)}
        crowded = [folder for folder in roots if len(places_in[folder]) >= _NAMES_BEFORE_LISTING]
        listings = map_calls(lambda folder: _plain_names(roots[folder], bases_in[folder]), crowded)
        listed = dict(zip(crowded, listings, strict=True))

        paths: list[str | None] = [None] * len(names)
        unsure: dict[int, str] = {}
        for folder, root in roots.items():
            plain = listed.get(folder, ())
            for place, base in zip(places_in[folder], bases_in[folder], strict=True):
                (paths if base in plain else unsure)[place] = root + base
        for place, is_file in zip(unsure, map_calls(os.path.isfile, list(unsure.values())), strict=True):
            paths[place] = unsure[place] if is_file else None
        return paths

    def add_plain(self, path: str) -> None:
        self._paths.append(path)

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


def _plain_names(folder: str, names: list[str]) -> set[str]:
    """Those that the folder's listing shows to be regular files. Links are not among them."""
    try:
        with os.scandir(folder) as listing:
            return set(names).intersection(e.name for e in listing if e.is_file(follow_symlinks=False))
    except (OSError, ValueError):
        return set()


def _from_common_folder(paths: list[str]) -> tuple[str, Found]:
    first, last = min(paths), max(paths)  # All others share what these share.
    root = first[: first.rfind("/") + 1]
    while not last.startswith(root):
        root = root[: root.rfind("/", 0, -1) + 1]
    start = len(root)
    return root, Found([path[start:] for path in paths])
