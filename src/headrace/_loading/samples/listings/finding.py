"""From the paths, patterns and URLs that the user names to the parts of a source, with archives unlisted."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from headrace._loading.errors import SampleError, unreadable
from headrace._loading.paths.names import NoMatchError, is_parquet
from headrace._loading.paths.patterns import Match, Matches, match
from headrace._loading.paths.walking import Found, entries_or_damage, walk
from headrace._loading.remote import RemoteFile, is_url
from headrace._loading.samples.listings.kinds import (
    ArchiveFile,
    TableFile,
    has_known_ending,
    is_picture,
    is_tar_or_zip,
    is_text_table,
    is_zip,
    part_by_content,
    part_by_name,
)
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.listings.mixed_folders import refuse_packed_pictures
from headrace._loading.samples.listings.named_files import NamedFiles
from headrace._loading.samples.listings.table_search import matched_tables
from headrace._loading.samples.listings.trees import BucketTree, SourceTree, tree_around
from headrace._loading.samples.listings.waiting import map_calls
from headrace._loading.samples.request import Request

__all__ = ["ArchiveFile", "PathSource", "SourcePart", "TableFile", "find_parts", "source_names"]

PathSource = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
SourcePart = Listing | ArchiveFile | TableFile


def source_names(source: PathSource) -> list[str]:
    """Its paths, patterns and URLs."""
    names = list(source) if isinstance(source, Iterable) and not isinstance(source, str | bytes) else [source]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"source must be a path or a list of paths, not {name!r}")
        if not os.fspath(name):
            raise ValueError('source is an empty string; "." is the current folder')
    return [os.fspath(name) for name in names]


def find_parts(names: Sequence[str], request: Request) -> list[SourcePart]:
    """In the source's order. All pictures that are named one by one stand where the first of them does.

    A folder with nothing to load gives its listing, so that the caller can say what it lacks.
    """
    request.remote.admit(names)
    finder, pictures, parts, place = _Finder(request), NamedFiles(request), list[SourcePart](), 0
    plain_paths = pictures.plain_paths(names)
    finder.expect([name for name, path in zip(names, plain_paths, strict=True) if path is None])
    for name, path in zip(names, plain_paths, strict=True):
        if not pictures:
            place = len(parts)
        if path is not None:
            pictures.add_plain(path)
        elif (found := finder.parts_of(name)) is None:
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
        self._expected: dict[str, tuple[SourceTree, str, bool]] = {}

    def expect(self, names: list[str]) -> None:
        """Looks at the local archives and tables among them together."""
        files = [name for name in names if (is_tar_or_zip(name) or is_parquet(name)) and not is_url(name)]
        self._expected = dict(zip(files, map_calls(self._looked_at, files), strict=True))

    def _looked_at(self, name: str) -> tuple[SourceTree, str, bool]:
        is_file_name = partial(has_known_ending, medium=self._medium)
        tree, rest, is_pattern = tree_around(name, self._request.remote, is_file_name)
        tree.expect_names([] if is_pattern else [rest])
        return tree, rest, is_pattern

    def parts_of(self, name: str) -> list[SourcePart] | None:
        """None for a single picture."""
        tree, rest, is_pattern = self._expected.get(name) or self._looked_at(name)
        if is_pattern:
            return self._pattern(tree, rest)
        if not tree.is_folder(rest):
            part = self._file(tree, rest)
            return None if part is None else [part]
        parts = self._folder(tree, rest and f"{rest}/")
        if self._have_pictures_or_archives(parts) or not (
            tables := _parquet(tree, {rest: Match(True, rest)})
        ):
            return parts
        return tables

    def _file(self, tree: SourceTree, name: str) -> SourcePart | None:
        """What a file is that has been named or matched. None for a picture."""
        if is_picture(name, self._medium):
            return None
        if isinstance(file := tree.file(name), RemoteFile):
            return self._remote_file(file)
        try:
            return part_by_name(file) or part_by_content(file)
        except OSError as error:
            return tree.listing("", Found(damage=[unreadable(file.name, error)]), is_selection=True)

    def _remote_file(self, file: RemoteFile) -> SourcePart:
        """All URLs whose names do not tell are taken to be of the first one's kind, and never pictures."""
        if part := part_by_name(file):
            return part
        self._remote_example = self._remote_example or part_by_content(file) or ArchiveFile(file, False)
        return replace(self._remote_example, file=file)

    def _folder(self, tree: SourceTree, start: str) -> list[SourcePart]:
        """Its archives if it has some and no pictures, or else its listing."""
        found = walk(tree, start)
        if any(is_picture(name, self._medium) for name in found.files):
            refuse_packed_pictures(tree, start, found, self._request)
            return [tree.listing(start, found)]
        archives = [start + name for name in filter(is_tar_or_zip, found.files)]
        tree.expect_names(archives)
        parts: list[SourcePart] = [ArchiveFile(tree.file(name), is_zip(name)) for name in archives]
        return [*_damage(tree, found.damage), *parts] if parts else [tree.listing(start, found)]

    def _pattern(self, tree: SourceTree, pattern: str) -> list[SourcePart]:
        """Pictures, and folders of them, are seen from the pattern's root. All else is a part of its own."""
        matches = match(tree, pattern)
        if isinstance(tree, BucketTree):
            self._request.remote.look_at(tree.unlisted.values())
        tree.expect_names(list(filter(is_tar_or_zip, matches.by_name)))
        in_classes, chosen = self._class_folders(tree, matches), Found()
        parts, bare_folders, others, place = list[SourcePart](), list[SourcePart](), dict[str, Match](), 0
        for name, found in matches.by_name.items():
            is_named = name == found.pattern
            if not chosen.files:
                place = len(parts)
            if name in in_classes:
                chosen.files += in_classes[name]
                chosen.folders.add(name.partition("/")[0])
            elif found.is_folder:
                inside = self._folder(tree, f"{name.rstrip('/')}/")
                if self._have_pictures_or_archives(inside):
                    parts += inside
                else:
                    others[name] = found
                    bare_folders += (p for p in inside if is_named or (isinstance(p, Listing) and p.damage))
            elif is_picture(name, self._medium):
                chosen.files.append(name)
            elif is_tar_or_zip(name) or is_text_table(found.pattern) or (is_named and not is_parquet(name)):
                if (part := self._file(tree, name)) is None:
                    chosen.files.append(name)
                else:
                    parts.append(part)
            else:
                others[name] = found
        if chosen.files:
            if any("/" in name for name in chosen.files):
                chosen.folders |= matches.classes
            parts.insert(place, tree.listing("", chosen, is_selection=True))
        if self._have_pictures_or_archives(parts):  # Beside them, Parquet counts only if it is asked for.
            others = {n: m for n, m in others.items() if is_parquet(m.pattern) or m.pattern == n}
        parts = [*_damage(tree, matches.damage), *parts, *(_parquet(tree, others) or bare_folders)]
        if parts:
            return parts
        if any(found.is_folder for found in others.values()):
            raise self._medium.none_in(tree.place(pattern))
        raise NoMatchError(
            f"{tree.place(pattern)}: no {self._medium.noun}, tar or folder matches this pattern"
        )

    def _class_folders(self, tree: SourceTree, matches: Matches) -> dict[str, list[str]]:
        """The pictures of each matched folder, if those folders are classes."""
        damage = list(matches.damage)
        pictures, flat, nested = {}, None, None
        matched = {name: f"{name.rstrip('/')}/" for name, found in matches.by_name.items() if found.is_folder}
        tree.expect_entries(list(matched.values()))
        for name, folder in matched.items():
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

    def _have_pictures_or_archives(self, parts: list[SourcePart]) -> bool:
        return any(isinstance(part, ArchiveFile) for part in parts) or any(
            is_picture(name, self._medium)
            for part in parts
            if isinstance(part, Listing)
            for name in part.names
        )


def _parquet(tree: SourceTree, found: dict[str, Match]) -> list[SourcePart]:
    matches = Matches(found)
    tables = [TableFile(file, is_parquet=True) for file in matched_tables(tree, matches, lambda _: False)]
    return [*_damage(tree, matches.damage), *tables] if tables else []


def _damage(tree: SourceTree, damage: list[SampleError]) -> list[Listing]:
    """A listing without files, which tells of the folders that could not be opened."""
    return [tree.listing("", Found(damage=damage), is_selection=True)] if damage else []
