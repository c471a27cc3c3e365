"""One host or bucket. This is the only module that calls obstore."""

import os
import random
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from headrace._loading.extras import require
from headrace._loading.remote.failures import Fault, RemoteError, fault_of
from headrace._loading.remote.options import Options
from headrace._loading.remote.urls import Url
from headrace._loading.threads import interrupted, is_ending

_Result = TypeVar("_Result")
Stop = Callable[[], bool]

_FIRST_PAUSE, _LONGEST_PAUSE, _NAP = 0.05, 8.0, 0.05
_RETRIES_OF_A_STRANGER = 3  # A host that has never answered is more likely a typing error than an outage.
_UNKNOWN_KEY = re.compile(r"key: '(\w{1,60})' is not valid")
_PLAIN_PATH = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)
_RANGE_NOT_SATISFIABLE = 416
_OTHER_RANGE = re.compile(r"Requested [0-9]+\.\.[0-9]+, got ")

_users: set[int] = set()
"""The process that has made requests. In its forked child, obstore would wait for threads that are gone."""


class Version(NamedTuple):
    """What tells one content of a file from another."""

    size: int
    tag: str
    """Its ETag, else its time of modification, else empty."""


class Answer(NamedTuple):
    version: Version
    start: int
    """Where in the file `chunks` begin."""
    stop: int
    chunks: Iterator[bytes]


class Server:
    def __init__(self, url: Url, options: Options) -> None:
        self._obstore = require("obstore", "remote", f"{url.scheme}://")
        self._retries = options.retries
        self._arguments, self._credentials = options.for_store(url)
        self._root = self._make_store(url)
        self._has_answered = False
        self.has_ranges = True
        self.errors: tuple[type[Exception], ...] = (
            self._obstore.exceptions.BaseError,
            FileNotFoundError,
            EOFError,
        )
        """What a request or its answer may raise, for `recover`."""
        self.endpoint = "" if url.is_http else self._endpoint(self._root.config)

    def get(self, url: Url, start: int, stop: int | None, chunk_bytes: int) -> Answer:
        """That range, or from the file's start if the server cannot do that. None stands for no range."""
        store, path = self._store(url)
        result = None
        if self.has_ranges and stop is not None:
            try:
                result = self._obstore.get(store, path, options={"range": (start, stop)})
            except self._obstore.exceptions.NotSupportedError:
                self.has_ranges = False
            except self.errors as error:
                if _OTHER_RANGE.search(str(error)):
                    self.has_ranges = False
                # Else the file may be empty, or have changed its size, which the plain answer will show.
                elif fault_of(error).status != _RANGE_NOT_SATISFIABLE:
                    raise
        result = result or self._obstore.get(store, path)
        self._has_answered = True
        return Answer(_version(result.meta), result.range[0], result.range[1], result.stream(chunk_bytes))

    def head(self, url: Url) -> Version | None:
        """None where only a GET can tell, as with a signed URL. Call it through `persist`."""
        try:
            version = _version(self._obstore.head(*self._store(url)))
        except self.errors as error:
            if not url.is_http and fault_of(error).passing:  # Or a busy bucket would seem to lack the file.
                raise
            return None
        self._has_answered = True
        return version if version.size else None

    def list(self, prefix: Url) -> dict[str, Version]:
        """By path."""
        store, path = self._store(prefix)
        pages = self._obstore.list(store, path.rstrip("/") or None, chunk_size=1000)
        return {meta["path"]: _version(meta) for page in pages for meta in page}

    def persist(self, name: object, request: Callable[[], _Result]) -> _Result:
        failures = 0
        while True:
            try:
                return request()
            except self.errors as error:
                fault, failures = fault_of(error), failures + 1
            self.recover(name, fault, failures, lambda: False)

    def recover(self, name: object, fault: Fault, failures: int, stop: Stop) -> None:
        """Pauses after that many failures in a row, or gives up.

        Call it outside `except`, or the traceback would show obstore's message.
        """
        self._has_answered |= fault.status is not None
        retries = self._retries if self._has_answered else min(self._retries, _RETRIES_OF_A_STRANGER)
        if not fault.passing or failures > retries:
            raise fault.error(name, failures, self._credentials)
        pause = min(_FIRST_PAUSE * 2 ** min(failures - 1, 20), _LONGEST_PAUSE)
        until = time.monotonic() + pause * random.SystemRandom().uniform(0.5, 1)
        while (left := until - time.monotonic()) > 0 and not (stop() or is_ending()):
            time.sleep(min(left, _NAP))
        if is_ending():
            raise interrupted()

    def _store(self, url: Url) -> tuple[Any, str]:
        if _users and os.getpid() not in _users:
            raise RemoteError(
                f'{url}: a process cannot read URLs if it forked from one that has; start it with "spawn"'
            )
        _users.add(os.getpid())
        if url.is_http and (url.query or not _PLAIN_PATH.fullmatch(url.path)):
            return self._make_store(url), ""  # obstore would encode the path again.
        return self._root, url.path

    def _make_store(self, url: Url) -> Any:
        stores = self._obstore.store
        try:
            if url.is_http:
                return stores.HTTPStore(f"{url}{url.query}", **self._arguments)
            return (stores.S3Store if url.scheme == "s3" else stores.GCSStore)(url.host, **self._arguments)
        except Exception as error:  # Of many types, and none may be shown.
            unknown = _UNKNOWN_KEY.search(str(error))
        if unknown:
            raise ValueError(f"storage_options has no option {unknown[1]!r} for {url.scheme}://")
        raise ValueError(f"{url}: the URL, the options or the credentials are incomplete or malformed")

    @staticmethod
    def _endpoint(config: dict[str, Any]) -> str:
        return " ".join(str(v) for name, v in sorted(config.items()) if "endpoint" in name or "url" in name)


def _version(meta: dict[str, Any]) -> Version:
    modified = int(meta["last_modified"].timestamp())
    return Version(meta["size"], (meta["e_tag"] or "").removeprefix("W/").strip('"') or str(modified or ""))
