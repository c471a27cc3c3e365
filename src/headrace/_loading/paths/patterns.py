"""Globs such as `train/*/*.jpg`, and brace patterns such as `shard-{000..127}.tar`."""

import glob
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from headrace._loading.paths.names import is_hidden

_MAX_NAMES = 1_000_000
_WILDCARD = re.compile(r"[*?]|\[.+\]")
_BRACES = re.compile(r"\{(?:([0-9]+)\.\.([0-9]+)|([^{}]*,[^{}]*))\}")


@dataclass(frozen=True)
class Matches:
    root: Path
    """The folder in which the pattern starts. Matched images get the keys and labels that it would give."""
    paths: list[Path]
    classes: list[str]
    """The folders in the root that the pattern enters, whether or not anything in them matches."""


def find_matches(path: Path, wanted: Callable[[str], bool], what: str) -> Matches | None:
    """None if `path` is no pattern. A name that exists is never one, whatever its characters.

    Wildcards match folders and `wanted` files, which an error calls `what`.
    """
    root = next((folder for folder in (path, *path.parents) if os.path.lexists(folder)), path)
    parts = path.relative_to(root).parts
    pattern = "/".join(parts)
    if not _WILDCARD.search(pattern) and not _BRACES.search(pattern):
        return None
    paths: list[Path] = []
    classes: set[str] = set()
    for name in expand_braces(pattern):
        if is_literal(name):
            paths.append(root / name)  # It is named outright, so it is an error if it is missing.
            continue
        if not (start := root.joinpath(*takewhile(is_literal, name.split("/")))).exists():
            raise FileNotFoundError(f"{start}: no such folder")
        found = [n for n in _glob(name, root) if wanted(n) or _is_folder(root, n, name)]
        paths += (root / each for each in sorted(found, key=_as_in_a_folder))
        if "/" in name:
            classes.update(
                each.split("/")[0] for each in _glob(name.split("/")[0].replace("**", "*") + "/", root)
            )
    if not paths:
        raise FileNotFoundError(f"{path}: no {what} or folder matches this pattern")
    return Matches(root, list(dict.fromkeys(paths)), sorted(classes))


def is_literal(name: str) -> bool:
    return not _WILDCARD.search(name)


def expand_braces(pattern: str) -> list[str]:
    """As a shell does. A range is padded with zeros if either end is."""
    names, pending = [], [pattern]
    while pending:
        name = pending.pop()
        if not (braces := _BRACES.search(name)):
            names.append(name)
            continue
        first, last, listed = braces.groups()
        if len(names) + len(pending) + (0 if listed else abs(int(last) - int(first))) > _MAX_NAMES:
            raise ValueError(f"{pattern} stands for more than {_MAX_NAMES:,} names")
        options = listed.split(",") if listed else _range(first, last)
        pending += (name[: braces.start()] + option + name[braces.end() :] for option in reversed(options))
    return names


def _range(first: str, last: str) -> list[str]:
    padded = any(len(end) > 1 and end.startswith("0") for end in (first, last))
    width, step = max(len(first), len(last)) if padded else 0, 1 if int(first) <= int(last) else -1
    return [str(number).zfill(width) for number in range(int(first), int(last) + step, step)]


def _glob(pattern: str, root: Path) -> list[str]:
    names = glob.iglob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 (`**` must match files.)
    return [name for name in names if not any(map(is_hidden, name.split("/")))]


def _is_folder(root: Path, name: str, pattern: str) -> bool:
    """A pattern that ends by matching everything at any depth has matched the folder's content too."""
    return not pattern.endswith(("**", "**/*")) and (root / name).is_dir()


def _as_in_a_folder(name: str) -> tuple[str, str, str]:
    folder, _, base = name.rpartition("/")
    return folder.partition("/")[0], folder, base
