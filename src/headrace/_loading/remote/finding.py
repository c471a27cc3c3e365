"""A loader's way to remote files: their servers, and what those say of a file or a prefix."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from headrace._arguments import byte_count
from headrace._loading.remote.answers import Version
from headrace._loading.remote.cache import Cache
from headrace._loading.remote.file import Address, RemoteFile, Resources
from headrace._loading.remote.options import Options
from headrace._loading.remote.read_ahead import fetchers
from headrace._loading.remote.server import Server
from headrace._loading.remote.urls import Url, is_url
from headrace._loading.runtime import Runtime

DEFAULT_CACHE_SIZE = 10e9

_MOST_TO_LOOK_AT = 256


class Remote:
    """A loader's access to remote files. Its threads end with `runtime`, or when it is collected."""

    def __init__(
        self,
        storage_options: Mapping[str, Any] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: float | str = DEFAULT_CACHE_SIZE,
        runtime: Runtime | None = None,
    ) -> None:
        self._options = Options(storage_options)
        limit = byte_count("cache_size", cache_size, most=None)
        if cache_dir is not None and (not isinstance(cache_dir, str | os.PathLike) or cache_dir == ""):
            raise ValueError(f"cache_dir must be a folder, not {cache_dir!r}")
        cache = None if cache_dir is None else Cache(Path(cache_dir).expanduser().absolute(), limit)
        self.runtime = runtime or Runtime()
        self._resources = Resources(cache, self.runtime)
        self._servers: dict[Url, Server] = {}

    def admit(self, sources: Iterable[str]) -> None:
        """Raises ValueError if the options would send a secret to several of the sources' hosts."""
        self._options.admit(Url.parse(name) for name in sources if is_url(name))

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
        """Makes no request. On a host that was not admitted, it gets only the headers that name that host."""
        return RemoteFile(address.url, self._server(address.url), self._resources, address.version)

    def _server(self, url: Url) -> Server:
        root = Url(url.scheme, url.host, "", url.user)
        return self._servers.get(root) or self._servers.setdefault(root, Server(root, self._options))
