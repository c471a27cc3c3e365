"""From the paths and URLs in a table to the files that they mean."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import RootNeededError
from headrace._loading.remote import Address, is_url
from headrace._loading.remote.urls import Url
from headrace._loading.samples.columns import Names, Rows
from headrace._loading.samples.files import Bucket, Container, FileList, Folder
from headrace._loading.samples.from_tables.columns import spread
from headrace._loading.samples.request import Request
from headrace._loading.samples.whole_files import LocalFile, WholeFile

_FILES_TO_TRY, _URLS_TO_TRY = 32, 8
_SERVER = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://[^/?#]*")


class Located(NamedTuple):
    files: FileList
    keys: Names
    """The paths as the table has them, and URLs without their secrets. Mostly `files.names` itself."""
    causes: Mapping[int, str]
    """By row, why its URL cannot be used."""


def fixed_root(root: Path | str) -> str:
    """A URL, or an absolute path that ends in a slash."""
    if isinstance(root, str) and is_url(root):
        return root
    return str(Path(root).expanduser().absolute()).rstrip("/") + "/"


def root_of(file: WholeFile, request: Request) -> str:
    """Where the paths in a table's file start from. The query of its URL signs only the file itself."""
    if request.root is not None:
        return fixed_root(request.root)
    if isinstance(file, LocalFile):
        return fixed_root(Path(file.name).parent)
    url = file.address.url
    return url_below(replace(url, path=url.path.rpartition("/")[0], query=""), "")


def url_below(root: Url, path: str) -> str:
    """It keeps the root's secrets. Even an absolute path stays below it."""
    path = path.replace("\\", "/").removeprefix("./").lstrip("/")
    folder = f"{root.path.rstrip('/')}/".lstrip("/")
    user = f"{root.user}@" if root.user else ""
    name = quote(path, errors="surrogateescape") if root.is_http else path
    return f"{root.scheme}://{user}{root.host}/{folder}{name}{root.query}"


def locate(table: str, paths: Names, is_named: NDArray[np.bool_], root: str, request: Request) -> Located:
    """Only the rows that are `is_named` need a file. Raises FileNotFoundError if they seem to have none."""
    urls = _Urls(paths, np.zeros(len(paths), bool), set(), {})
    if b"://" in paths.text:
        urls = _read_urls(paths, is_named)
    rows, names = np.flatnonzero(is_named & ~urls.is_url), paths
    is_below_url = bool(len(rows)) and is_url(root)
    origins = tuple(sorted(urls.origins | ({Url.parse(root).origin} if is_below_url else set())))
    request.remote.admit(origins)
    choices: list[Container] = [Folder(root), Folder(""), Bucket(None, origins)]
    choice = np.full(len(paths), 2 if origins else 0, np.uint32)
    if is_below_url:
        names = _below_url(table, paths, rows, root, request)
    elif len(rows):
        names = _with_slashes(paths, rows, root) if b"\\" in paths.text else paths
        _check_local(table, names.take(rows[spread(len(rows), _FILES_TO_TRY)]), root, request)
        choice[rows] = np.frombuffer(names.text, np.uint8)[names.bounds[rows]] == ord("/")
    choice[~is_named] = choice[is_named.argmax()]  # So that no container is there in vain.
    is_used = np.bincount(choice, minlength=len(choices)) > 0
    containers = [choices[number] for number in np.flatnonzero(is_used)]
    container_of = (is_used.cumsum() - 1).astype(np.uint32)[choice]
    files = FileList(containers, container_of, names, np.empty((len(paths), 0), np.int64))
    return Located(files, urls.keys, urls.causes)


class _Urls(NamedTuple):
    keys: Names
    is_url: NDArray[np.bool_]
    origins: set[str]
    causes: dict[int, str]


def _read_urls(paths: Names, is_named: NDArray[np.bool_]) -> _Urls:
    """Each server's name is parsed once."""
    keys = paths.take(np.arange(len(paths)))
    servers = [found[0] if found else "" for found in map(_SERVER.match, keys)]
    faults = {server: fault for server in set(servers) - {""} if (fault := _fault_of(server))}
    if any(mark in paths.text for mark in (b"@", b"?", b"#")):
        paths = Names.of(
            ["" if s in faults else _without_secrets(k, s) for k, s in zip(keys, servers, strict=True)]
        )
    are_urls = np.array(servers, object).astype(bool) & is_named
    used = set(compress(servers, are_urls.tolist()))
    rows = np.flatnonzero(are_urls).tolist() if faults else []
    causes = {row: faults[servers[row]] for row in rows if servers[row] in faults}
    return _Urls(paths, are_urls, {Url.parse(server).origin for server in used - faults.keys()}, causes)


def _without_secrets(path: str, server: str) -> str:
    """As `str(Url.parse(path))`, which is too slow for millions. In a bucket, ? and # are part of a name."""
    if "@" in server:
        return str(Url.parse(path))
    return path.partition("#")[0].partition("?")[0] if server.lower().startswith("http") else path


def _fault_of(url: str) -> str | None:
    try:
        Url.parse(url)
    except ValueError as error:
        return str(error)
    return None


def _below_url(table: str, paths: Names, rows: Rows, root: str, request: Request) -> Names:
    url, names = Url.parse(root), paths.take(np.arange(len(paths)))
    for row in rows.tolist():
        names[row] = url_below(url, names[row])
    tried = [Address.of(names[row]) for row in rows[spread(len(rows), _URLS_TO_TRY)]]
    if not any(request.remote.file(address).exists() for address in tried):
        [example] = paths.take(rows[:1])
        raise _none_exists(table, len(tried), str(tried[0]), str(url), example, request)
    return Names.of(names)


def _with_slashes(paths: Names, rows: Rows, root: str) -> Names:
    """Windows separates folders with backslashes. Here one may be part of a name, if such a file exists."""
    places = np.flatnonzero(np.frombuffer(paths.text, np.uint8) == ord("\\"))
    holders = np.intersect1d(paths.bounds.searchsorted(places, side="right") - 1, rows)
    if any(_exists(root, name) for name in paths.take(holders[spread(len(holders), _FILES_TO_TRY)])):
        return paths
    return Names(paths.text.replace(b"\\", b"/"), paths.bounds)


def _check_local(table: str, names: list[str], root: str, request: Request) -> None:
    if any(_exists(root, name) for name in names):
        return
    example = os.path.join(root, names[0])  # noqa: PTH118 (Path would tidy what the user wrote.)
    for extension in sorted(request.medium.extensions):
        for ending in (f".{extension}", f".{extension.upper()}"):
            if _exists(root, names[0] + ending):
                raise FileNotFoundError(
                    f"{table} names {example}, but the file is {names[0]}{ending}: "
                    f'its paths lack their extension, so add "{ending}" to each'
                )
    raise _none_exists(table, len(names), example, root, names[0], request)


def _exists(root: str, name: str) -> bool:
    return os.path.lexists(name if name.startswith("/") else root + name)


def _none_exists(
    table: str, count: int, place: str, root: str, path: str, request: Request
) -> FileNotFoundError:
    remedy = f"its paths start from {root}, so give root= the folder or URL that holds them"
    if path.startswith(("/", "~")) or re.match(r"[A-Za-z]:[/\\]", path):
        remedy = "make its paths relative, and give root= the folder or URL that holds them"
    if "." not in path.rpartition("/")[2]:
        remedy += ". They also lack an extension, which must be added if the files have one"
    return RootNeededError(
        f"{table} names {request.medium.noun}s that do not exist, such as {place} "
        f"(none of {count} that were tried); {remedy}"
    )
