"""From the paths, patterns and URLs that the user names to the parts of a source, with archives unlisted."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from headrace._loading.errors import unreadable
from headrace._loading.paths.names import is_parquet
from headrace._loading.paths.patterns import Matches, is_pattern, match, split_pattern
from headrace._loading.paths.walking import Found, entries_or_damage, walk
from headrace._loading.remote import Address, RemoteFile, is_url
from headrace._loading.remote.urls import Url
from headrace._loading.samples.kinds import (
    ArchiveFile,
    TableFile,
    is_picture,
    is_tar_or_zip,
    is_text_table,
    is_zip,
    part_by_content,
    part_by_name,
)
from headrace._loading.samples.listing import Listing
from headrace._loading.samples.mixed_folders import refuse_packed_pictures
from headrace._loading.samples.named_files import NamedFiles
from headrace._loading.samples.parquet_search import (
    find_with_parquet,
    holds_parquet,
    may_be_parquet,
    path_holds_parquet,
)
from headrace._loading.samples.request import Request
from headrace._loading.samples.trees import BucketTree, FolderTree, SourceTree
from headrace._loading.samples.whole_files import is_log

__all__ = ["ArchiveFile", "Part", "Source", "TableFile", "find_parts", "source_names"]

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Part = Listing | ArchiveFile | TableFile


def source_names(source: Source) -> list[str]:
    """Its paths, patterns and URLs."""
    names = list(source) if isinstance(source, Iterable) and not isinstance(source, str | bytes) else [source]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"source must be a path or a list of paths, not {name!r}")
        if not os.fspath(name):
            raise ValueError('source is an empty string; "." is the current folder')
    return [os.fspath(name) for name in names]


def find_parts(names: Sequence[str], request: Request) -> list[Part]:
    """In the source's order. All pictures that are named one by one stand where the first of them does.

    A folder with nothing to load gives its listing, so that the caller can say what it lacks.
    """
    request.remote.admit(names)
    finder, pictures, parts, place = _Finder(request), NamedFiles(request), list[Part](), 0
    for name in names:
        if not pictures:
            place = len(parts)
        if is_picture(name, request.medium) and pictures.add_if_plain(name):
            continue
        if (found := finder.parts_of(name)) is None:
            pictures.add(name)
        else:
            parts += found
    files = [part.file for part in parts if not isinstance(part, Listing)]
    request.remote.look_at(file for file in files if isinstance(file, RemoteFile))
    parts[place:place] = pictures.listings()
    return parts


class _Finder:
    def __init__(self, request: Request) -> None:
        self._request, self._medium = request, request.medium
        self._remote_example: ArchiveFile | TableFile | None = None

    def parts_of(self, name: str) -> list[Part] | None:
        """None for a single picture."""
        tree: SourceTree
        if is_url(name):
            url = Url.parse(name)
            tree, rest = BucketTree.around(url, self._request)
            if is_pattern(rest):
                return self._pattern(tree, rest)
            if is_picture(rest, self._medium):
                return None
            if url.is_http or is_tar_or_zip(rest):  # Without a request, since a list may have thousands.
                return [self._remote_file(self._request.remote.file(Address(url)))]
        elif split := split_pattern(path := Path(name).expanduser().absolute()):
            return self._pattern(FolderTree(split[0]), split[1])
        else:
            tree, rest = FolderTree(str(path.parent)), path.name
        if tree.is_folder(rest):
            return self._folder(tree, rest and f"{rest}/")
        part = self._file(tree, rest)
        return None if part is None else [part]

    def _file(self, tree: SourceTree, name: str) -> Part | None:
        """What a file is that has been named or matched. None for a picture."""
        if is_picture(name, self._medium):
            return None
        if isinstance(file := tree.file(name), RemoteFile):
            return self._remote_file(file)
        try:
            return part_by_name(file) or part_by_content(file)
        except OSError as error:
            return tree.listing("", Found(damage=[unreadable(file.name, error)]), is_selection=True)

    def _remote_file(self, file: RemoteFile) -> Part:
        """All URLs whose names do not tell are taken to be of the first one's kind, and never pictures."""
        if part := part_by_name(file):
            return part
        self._remote_example = self._remote_example or part_by_content(file) or ArchiveFile(file, False)
        return replace(self._remote_example, file=file)

    def _folder(self, tree: SourceTree, start: str) -> list[Part]:
        found = walk(tree, start)
        if any(is_picture(name, self._medium) for name in found.files):
            refuse_packed_pictures(tree, start, found, self._request)
            return [tree.listing(start, found)]
        parts: list[Part] = [
            ArchiveFile(tree.file(start + name), is_zip(name)) for name in filter(is_tar_or_zip, found.files)
        ]
        if not parts and self._has_parquet(tree, start, found.files):
            parts = self._parquet_files(tree.place(start))
        if not parts:
            return [tree.listing(start, found)]
        return [*self._damage(tree, found), *parts]

    def _pattern(self, tree: SourceTree, pattern: str) -> list[Part]:
        """Pictures, and folders of them, are seen from the pattern's root. All else is a part of its own."""
        matches = match(tree, pattern)
        if isinstance(tree, BucketTree):
            self._request.remote.look_at(tree.unlisted.values())
        chosen, in_classes = Found(damage=matches.damage), self._class_folders(tree, matches)
        parts, barren, others, place = list[Part](), list[Part](), list[str](), 0
        for name, (is_folder, spelt) in matches.by_name.items():
            is_named = name == spelt
            if not chosen.files:
                place = len(parts)
            if name in in_classes:
                chosen.files += in_classes[name]
                chosen.folders.add(name.partition("/")[0])
            elif is_folder:
                found = self._folder(tree, f"{name.rstrip('/')}/")
                (parts if is_named or self._has_samples(name, found) else barren).extend(found)
            elif is_picture(name, self._medium):
                chosen.files.append(name)
            elif is_named or is_tar_or_zip(name) or (is_text_table(name) and is_text_table(spelt)):
                if (part := self._file(tree, name)) is None:
                    chosen.files.append(name)
                else:
                    parts.append(part)
            else:
                others.append(name)

        only_tables = not chosen.files and all(isinstance(p, TableFile) and p.is_parquet for p in parts)
        if only_tables and self._has_parquet(tree, "", others):
            return [*self._damage(tree, chosen), *self._parquet_files(tree.place(pattern))]
        if chosen.files:
            if any("/" in name for name in chosen.files):
                chosen.folders |= matches.classes
            parts.insert(place, tree.listing("", chosen, is_selection=True))
        else:
            parts[:0] = self._damage(tree, chosen)
        if not parts and not barren:
            raise FileNotFoundError(
                f"{tree.place(pattern)}: no {self._medium.noun}, tar or folder matches this pattern"
            )
        return parts or barren

    def _class_folders(self, tree: SourceTree, matches: Matches) -> dict[str, list[str]]:
        """The pictures of each matched folder, if those folders are classes."""
        damage = list(matches.damage)
        pictures, flat, nested = {}, None, None
        for name in (name for name, (is_folder, _) in matches.by_name.items() if is_folder):
            folder = f"{name.rstrip('/')}/"
            files, folders = entries_or_damage(tree, folder, damage)
            pictures[name] = [folder + file for file in files if is_picture(file, self._medium)]
            if folders:
                nested = nested or name
            elif pictures[name]:
                flat = flat or name
                refuse_packed_pictures(tree, folder, Found(files, damage=damage), self._request)
        if flat is None:
            return {}
        if nested is not None:
            raise ValueError(
                f"the pattern matches {tree.place(flat)}, which looks like a class, and "
                f"{tree.place(nested)}, which has folders; "
                "name the folder above the classes, or end the pattern in /**"
            )
        matches.damage[:] = damage
        return pictures

    def _has_samples(self, folder: str, parts: list[Part]) -> bool:
        """Whether a folder that a wildcard has matched is more than a by-product."""
        match parts[-1]:
            case Listing(names=names, damage=damage):
                return bool(damage) or any(is_picture(name, self._medium) for name in names)
            case TableFile():
                return not is_log(folder.rpartition("/")[2])
        return True

    def _has_parquet(self, tree: SourceTree, start: str, names: list[str]) -> bool:
        def candidates() -> Iterator[str]:
            return (n for n in names if may_be_parquet(n) and not any(map(is_log, n.split("/")[:-1])))

        if any(map(is_parquet, candidates())):
            return True
        if isinstance(tree, FolderTree):
            return any(path_holds_parquet(Path(tree.place(start + name))) for name in candidates())
        return any(holds_parquet(tree.file(start + name)) for name in candidates())

    def _parquet_files(self, name: str) -> list[Part]:
        """As a TableLoader finds them, so that the files of Delta Lake and its like are refused."""
        files, _ = find_with_parquet([name], lambda _: False, "Parquet file", self._request.remote)
        return [TableFile(file, is_parquet=True) for file in files]

    def _damage(self, tree: SourceTree, found: Found) -> list[Part]:
        """A listing without files, which tells of the folders that could not be opened."""
        return [tree.listing("", Found(damage=found.damage), is_selection=True)] if found.damage else []
