"""Globs such as `train/*/*.jpg`, and brace patterns such as `shard-{000..127}.tar`."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import filter as fitting
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from headrace._loading.errors import SampleError
from headrace._loading.paths.walking import Tree, entries_or_damage

_MAX_NAMES = 1_000_000
_NAMES_AT_ONCE = 1024
_WILDCARD = re.compile(r"[*?]|\[.+\]")
_BRACES = re.compile(r"\{(?:([0-9]+)\.\.([0-9]+)|([^{}]*,[^{}]*))\}")


class Match(NamedTuple):
    is_folder: bool
    pattern: str
    """The one that matched, with its braces spelt out. It is the name itself unless it has wildcards."""


@dataclass
class Matches:
    by_name: dict[str, Match] = field(default_factory=dict)
    classes: set[str] = field(default_factory=set)
    """The folders in the root that the pattern enters, whether or not anything in them matches."""
    damage: list[SampleError] = field(default_factory=list)


def is_pattern(name: str) -> bool:
    return bool(_WILDCARD.search(name) or _BRACES.search(name))


def is_literal(name: str) -> bool:
    return not _WILDCARD.search(name)


def split_pattern(path: Path) -> tuple[str, str] | None:
    """The folder in which a local pattern starts, and the rest. A name that exists is never a pattern."""
    if not is_pattern(str(path)):
        return None
    root = next((folder for folder in (path, *path.parents) if os.path.lexists(folder)), path)
    pattern = "/".join(path.relative_to(root).parts)
    return (str(root), pattern) if is_pattern(pattern) else None


def match(tree: Tree, pattern: str) -> Matches:
    """All visible files and folders that match. What braces spell out must exist."""
    matches = Matches()
    for spelt in _announced(tree, expand_braces(pattern)):
        parts = spelt.split("/")
        if is_literal(spelt):
            found = [(spelt, tree.is_folder(spelt))]
        else:
            start = "".join(f"{part}/" for part in takewhile(is_literal, parts))
            _check_start(tree, start)
            rest = [part for part in parts[start.count("/") :] if part]
            found = sorted(_glob(tree, start, rest, matches.damage), key=lambda each: file_order(each[0]))
        as_file, as_folder = Match(False, spelt), Match(True, spelt)
        for name, is_folder in found:
            matches.by_name.setdefault(name, as_folder if is_folder else as_file)
        if len(parts) > 1 and is_literal(parts[0]):
            matches.classes.add(parts[0])
        elif len(parts) > 1 or spelt == "**":
            matches.classes.update(_fitting(entries_or_damage(tree, "", []).folders, parts[0]))
    return matches


def _announced(tree: Tree, patterns: Iterator[str]) -> Iterator[str]:
    """Lets the tree look at the plain names among them together."""
    while some := list(islice(patterns, _NAMES_AT_ONCE)):
        tree.expect_names(list(filter(is_literal, some)))
        yield from some


def expand_braces(pattern: str) -> Iterator[str]:
    """As a shell does. A range is padded with zeros if either end is."""
    if _count_names(pattern) > _MAX_NAMES:
        raise ValueError(f"{pattern} stands for more than {_MAX_NAMES:,} names")
    pending = [iter([pattern])]
    while pending:
        if (name := next(pending[-1], None)) is None:
            pending.pop()
        elif braces := _BRACES.search(name):
            pending.append(_spell_out(braces))
        else:
            yield name


def _count_names(pattern: str) -> int:
    count = 1
    while braces := _BRACES.search(pattern):
        first, last, listed = braces.groups()
        count *= listed.count(",") + 1 if listed else abs(int(last) - int(first)) + 1
        pattern = next(_spell_out(braces))
    return count


def _spell_out(braces: re.Match[str]) -> Iterator[str]:
    first, last, listed = braces.groups()
    before, after = braces.string[: braces.start()], braces.string[braces.end() :]
    return (before + option + after for option in (listed.split(",") if listed else _range(first, last)))


def _range(first: str, last: str) -> Iterator[str]:
    padded = any(len(end) > 1 and end.startswith("0") for end in (first, last))
    width, step = max(len(first), len(last)) if padded else 0, 1 if int(first) <= int(last) else -1
    return (str(number).zfill(width) for number in range(int(first), int(last) + step, step))


def _check_start(tree: Tree, start: str) -> None:
    try:
        if start:
            tree.is_folder(start)
    except FileNotFoundError as error:
        raise type(error)(f"{tree.place(start)}: no such folder") from None


def _glob(tree: Tree, start: str, parts: list[str], damage: list[SampleError]) -> Iterator[tuple[str, bool]]:
    """Enters each folder once, with the places in `parts` that may match its entries."""
    if parts[-1] == "**":
        parts = [*parts, "*"]
    last = len(parts) - 1
    matches_all = parts[-2:] == ["**", "*"]  # Then a folder's content is matched, and stands for it.
    pending = {start: {0}}
    while pending:
        folder, places = pending.popitem()
        files, folders = entries_or_damage(tree, folder, damage)
        for place in range(last):  # `**` may match no folder at all.
            if place in places and parts[place] == "**":
                places.add(place + 1)
        for place in places - {last}:
            following = place if parts[place] == "**" else place + 1
            entered = [f"{folder}{name}/" for name in _fitting(folders, parts[place])]
            tree.expect_entries(entered, (lambda _: True) if parts[following] == "**" else None)
            for each in entered:
                pending.setdefault(each, set()).add(following)
        if last in places:
            yield from ((folder + name, False) for name in _fitting(files, parts[last]))
            if not matches_all:
                yield from ((folder + name, True) for name in _fitting(folders, parts[last]))


def _fitting(names: list[str], part: str) -> list[str]:
    """Searches the sorted names by the part's plain start, since braces may spell out many parts."""
    start = re.split(r"[*?[]", part, maxsplit=1)[0]
    near = names[bisect_left(names, start) : bisect_left(names, start + "\U0010ffff")]
    return fitting(near, part) if near else []


def file_order(name: str) -> tuple[str, str, str]:
    """As in a folder: by class, then by folder, then by name."""
    folder, _, base = name.rpartition("/")
    return folder.partition("/")[0], folder, base
