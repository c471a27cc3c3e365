"""The files that a URL stands for: one, those that braces spell out, or those under a prefix or wildcard."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from headrace._arguments import real_numbers, whole_number
from headrace._loading.paths.names import is_hidden
from headrace._loading.paths.patterns import expand_braces, is_literal
from headrace._loading.remote.answers import Version
from headrace._loading.remote.cache import Cache
from headrace._loading.remote.failures import RemoteNotFoundError
from headrace._loading.remote.file import Address, RemoteFile, Resources
from headrace._loading.remote.options import Options
from headrace._loading.remote.read_ahead import fetchers
from headrace._loading.remote.server import Server
from headrace._loading.remote.urls import Url, is_url
from headrace._loading.runtime import Runtime

DEFAULT_CACHE_SIZE = 10e9

_MOST_TO_LOOK_AT = 256
_PATTERN = re.compile(r"[*?\[{]")


class Remote:
    """A loader's access to remote files. Its threads end with `runtime`, or when it is collected."""

    def __init__(
        self,
        storage_options: Mapping[str, Any] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: float = DEFAULT_CACHE_SIZE,
        runtime: Runtime | None = None,
    ) -> None:
        self._options = Options(storage_options)
        if isinstance(cache_size, float):
            cache_size = int(real_numbers("cache_size", cache_size, 1)[0])
        limit = whole_number("cache_size", cache_size, 0)
        if cache_dir is not None and (not isinstance(cache_dir, str | os.PathLike) or cache_dir == ""):
            raise ValueError(f"cache_dir must be a folder, not {cache_dir!r}")
        cache = None if cache_dir is None else Cache(Path(cache_dir).expanduser().absolute(), limit)
        self.runtime = runtime or Runtime()
        self._resources = Resources(cache, self.runtime)
        self._servers: dict[Url, Server] = {}

    def admit(self, sources: Iterable[str]) -> None:
        """Raises ValueError if the options would send a secret to several of the sources' hosts."""
        self._options.admit(Url.parse(name) for name in sources if is_url(name))

    def find(self, url: str, wanted: Callable[[str], bool], what: str) -> list[RemoteFile]:
        """Prefixes and wildcards give only `wanted` names, which an error calls `what`."""
        return self.find_all([url], wanted, what)

    def find_manifest(self, url: str) -> RemoteFile:
        """It is no source, so on a host other than theirs it gets only the headers that name that host."""
        return next(self._matches(Url.parse(url), lambda path: path.endswith(".json"), "manifest"))

    def find_all(self, urls: Sequence[str], wanted: Callable[[str], bool], what: str) -> list[RemoteFile]:
        self.admit(urls)
        files: list[RemoteFile] = []
        for file in (file for url in urls for file in self._matches(Url.parse(url), wanted, what)):
            if not files and file.version is None:
                file.look()  # Before braces spell out a million more.
            files.append(file)
        self.look_at(files)
        return files

    def look_at(self, files: Iterable[RemoteFile]) -> None:
        """A missing file is an error at once, unless there are too many to ask after each."""
        unseen = [file for file in files if file.version is None]
        if unseen:
            unseen[0].look()
        if 1 < len(unseen) <= _MOST_TO_LOOK_AT:
            threads = fetchers(self.runtime)
            tasks = [threads.start(file.look) for file in unseen]
            try:
                for task in tasks:
                    threads.result(task)
            finally:
                for task in tasks:
                    threads.cancel(task)

    def objects_under(self, prefix: Url) -> dict[str, Version]:
        """A bucket's objects in that folder, at any depth, by key."""
        return self._server(prefix).list(prefix)

    def version_of(self, url: Url) -> Version | None:
        """None unless the bucket has an object of that key, with some content."""
        server = self._server(url)
        return server.persist(url, partial(server.head, url))

    def file(self, address: Address) -> RemoteFile:
        """Makes no request."""
        return RemoteFile(address.url, "", self._server(address.url), self._resources, address.version)

    def _server(self, url: Url) -> Server:
        root = Url(url.scheme, url.host, "", url.user)
        return self._servers.get(root) or self._servers.setdefault(root, Server(root, self._options))

    def _matches(self, url: Url, wanted: Callable[[str], bool], what: str) -> Iterator[RemoteFile]:
        server = self._server(url)
        pattern = _PATTERN.search(url.path)
        start = url.path.rfind("/", 0, pattern.start() if pattern else None) + 1
        for path in expand_braces(url.path):
            named = url.at(path)
            is_folder = not posixpath.basename(path) or not is_literal(path)
            if url.is_http and is_folder:
                raise ValueError(
                    f"{url}: HTTP cannot list files; spell them out, as in shard-{{000..127}}.tar"
                )
            # Spark writes folders whose names end in .parquet.
            if url.is_http or (not is_folder and wanted(path) and not path.endswith(".parquet")):
                yield RemoteFile(named, _key(path, start), server, self._resources, None)
            elif not is_folder and (version := server.persist(named, partial(server.head, named))):
                yield RemoteFile(named, _key(path, start), server, self._resources, version)
            else:
                yield from self._listed(named, server, start if pattern else None, wanted, what)

    def _listed(
        self, url: Url, server: Server, start: int | None, wanted: Callable[[str], bool], what: str
    ) -> list[RemoteFile]:
        parts = url.path.rstrip("/").split("/")
        prefix = "/".join(takewhile(is_literal, parts))
        start = len(prefix) + bool(prefix) if start is None else start
        listing = server.list(url.at(prefix))
        keys = {path: _key(path, start) for path in listing if wanted(path)}
        files = [
            RemoteFile(url.at(path), keys[path], server, self._resources, listing[path])
            for path in sorted(keys, key=lambda path: _place(keys[path]))
            if not any(map(is_hidden, keys[path].split("/")))
            and (is_literal(url.path) or _fits(_segments(path), _segments(url.path)))
        ]
        if not files:
            raise RemoteNotFoundError(f"{url}: no such file, and no {what} under it or matching it")
        return files


def _segments(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _key(path: str, start: int) -> str:
    """As in a local copy, where `a//b` is `a/b`. An empty name would otherwise become a class."""
    return "/".join(_segments(path[start:]))


def _place(key: str) -> tuple[str, str, str]:
    """As in a local folder: by class, then by folder, then by name."""
    folder, _, name = key.rpartition("/")
    return folder.partition("/")[0], folder, name


def _fits(parts: list[str], pattern: list[str]) -> bool:
    """Whether the pattern matches the path or a folder above it."""
    if not pattern or not parts:
        return not pattern or pattern == ["**"]
    if pattern[0] == "**":
        return any(_fits(parts[skipped:], pattern[1:]) for skipped in range(len(parts)))
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])
