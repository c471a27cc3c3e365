"""One host or bucket: its requests, redirects and retries."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import NamedTuple, TypeVar
from urllib.parse import quote, urlencode, urljoin

from headrace._loading.remote import answers
from headrace._loading.remote.answers import Version
from headrace._loading.remote.connections import Response
from headrace._loading.remote.failures import LONGEST_WAIT_SECONDS, RequestError
from headrace._loading.remote.gcs import GcsBucket
from headrace._loading.remote.options import Options
from headrace._loading.remote.s3 import S3Bucket
from headrace._loading.remote.service import Service, WebServer
from headrace._loading.remote.urls import Url
from headrace._loading.runtime.threads import interrupted, is_ending, on_network

_Result = TypeVar("_Result")
Stop = Callable[[], bool]

_SERVICES: dict[str, Callable[[Url, Options], Service]] = {
    "http": WebServer,
    "https": WebServer,
    "s3": S3Bucket,
    "gs": GcsBucket,
}
_FIRST_PAUSE, _LONGEST_PAUSE, _NAP = 0.05, 8.0, 0.05
_RETRIES_OF_A_STRANGER = 3  # A host that has never answered is more likely a typing error than an outage.
_REDIRECTS, _MOST_REDIRECTS = (301, 302, 303, 307, 308), 10
_TEXT_BYTES = 1 << 16
_KEYS_PER_PAGE = 1000


class Answer(NamedTuple):
    version: Version
    start: int
    """Where in the file the bytes begin."""
    stop: int
    read: Callable[[int], bytes]
    """At most that many bytes, and none at the end."""
    read_fully: Callable[[int], bytes]
    """The same, but it waits for all of them."""


class Server:
    """Its requests raise `RequestError`, so make them through `persist` or follow them with `recover`."""

    def __init__(self, url: Url, options: Options) -> None:
        self._options, self._service = options, _SERVICES[url.scheme](url, options)
        self._has_answered = False
        self._busy_until = 0.0
        self.has_ranges = True
        self.endpoint = str(self._service.locate(url))

    @contextmanager
    def get(self, url: Url, start: int, stop: int | None) -> Iterator[Answer]:
        """That range, or from the file's start if the server cannot do that. None stands for no range."""
        if self.has_ranges and stop is not None and (partial_answer := self._ranged(url, start, stop)):
            with partial_answer as response:
                if span := answers.span_of(response.status, response.headers, start, stop):
                    yield _answer(url, response, *span)
                    return
            self.has_ranges = False
        with self._ask("GET", url) as response:
            if response.status != HTTPStatus.OK or (size := answers.length_of(response.headers)) is None:
                raise RequestError("the server does not say how long the file is")
            yield _answer(url, response, 0, size, size)

    def look(self, url: Url) -> Version:
        if version := self.head(url):
            return version
        with self.get(url, 0, 1) as answer:
            if answer.stop == 1:
                answer.read(1)  # So that the connection can be used again.
            return answer.version

    def head(self, url: Url) -> Version | None:
        """None where only a GET can tell, as with a signed URL."""
        try:
            with self._ask("HEAD", url) as response:
                size = answers.length_of(response.headers)
                if not size or (url.is_http and answers.is_called_html(response.headers)):
                    return None
                return answers.version_of(response.headers, size)
        except RequestError as failure:
            # Or a busy bucket would seem to lack the file.
            if failure.wait or (not url.is_http and (failure.passing or failure.status is None)):
                raise
            return None

    def list(self, prefix: Url) -> dict[str, Version]:
        """The objects in that folder at any depth, by key. It retries each page by itself."""
        query = {"list-type": "2", "encoding-type": "url", "max-keys": str(_KEYS_PER_PAGE)}
        query["prefix"] = prefix.path and f"{prefix.path}/"
        objects: dict[str, Version] = {}
        while True:
            page, token = self.persist(prefix, partial(self._list_page, prefix, query))
            objects |= page
            if token is None:
                return objects
            query["continuation-token"] = token

    @on_network()
    def persist(self, name: object, request: Callable[[], _Result]) -> _Result:
        failures = 0
        while True:
            self.await_turn(lambda: False)
            try:
                return request()
            except RequestError as error:
                failure, failures = error.with_traceback(None), failures + 1
            self.recover(name, failure, failures, lambda: False)

    def recover(self, name: object, failure: RequestError, failures: int, stop: Stop) -> None:
        """Pauses after that many failures in a row, or gives up.

        Call it outside `except`, or the error would keep the HTTP library's, which quotes the URL.
        """
        retries = self._options.retries
        if not self._has_answered:
            retries = min(retries, _RETRIES_OF_A_STRANGER)
        if not failure.passing or failures > retries or failure.wait > LONGEST_WAIT_SECONDS:
            raise failure.final(name, failures, self._service.advice)
        self._busy_until = max(self._busy_until, time.monotonic() + failure.wait)
        pause = min(_FIRST_PAUSE * 2 ** min(failures - 1, 20), _LONGEST_PAUSE)
        until = time.monotonic() + pause * random.SystemRandom().uniform(0.5, 1)
        _sleep(lambda: until, stop)

    def await_turn(self, stop: Stop) -> None:
        """Call it before each try: one answer's Retry-After holds back all requests to this server."""
        _sleep(lambda: self._busy_until, stop)

    def _ranged(self, url: Url, start: int, stop: int) -> Response | None:
        """None if the file is empty or has become shorter, which a plain answer will show."""
        try:
            return self._ask("GET", url, {"range": f"bytes={start}-{stop - 1}"})
        except RequestError as failure:
            if failure.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            return None

    def _list_page(self, prefix: Url, query: dict[str, str]) -> tuple[dict[str, Version], str | None]:
        bucket = Url(prefix.scheme, prefix.host, "", query=f"?{urlencode(query, quote_via=quote)}")
        with self._ask("GET", bucket) as response:
            page, token = answers.listing_page(b"".join(iter(partial(response.read, _TEXT_BYTES), b"")))
        if token and token == query.get("continuation-token"):
            raise RequestError("the bucket's listing repeats itself")
        return page, token

    def _ask(self, method: str, url: Url, range_header: dict[str, str] | None = None) -> Response:
        """A successful answer. Once a redirect has left the first host, no credentials go along."""
        location, is_home = self._service.locate(url), True
        for _ in range(_MOST_REDIRECTS + 1):
            headers = self._options.headers_for(url if is_home else location)
            if is_home:
                headers = self._service.authorize(method, location, headers)
            response = self._service.connections.request(method, location, headers | (range_header or {}))
            self._has_answered = True
            if response.status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                return response
            with response:
                body = b""
                with suppress(RequestError):
                    body = response.read(_TEXT_BYTES)
            if response.status not in _REDIRECTS or "location" not in response.headers:
                raise answers.refusal(response.status, response.headers, body)
            previous, location = location, _redirected(location, response.headers["location"])
            is_home &= _is_same_party(previous, location)
        raise RequestError(f"more than {_MOST_REDIRECTS} redirects")


def _answer(url: Url, response: Response, start: int, stop: int, size: int) -> Answer:
    """A login or maintenance page in a file's place is refused, or it would be skipped as a damaged file."""
    is_suspect = url.is_http and start == 0 < size and answers.is_called_html(response.headers)
    if is_suspect and not url.path.endswith((".html", ".htm")) and response.peek().strip() in (b"<", b""):
        raise RequestError("a web page came in its place, such as a login or a notice of an outage")
    return Answer(answers.version_of(response.headers, size), start, stop, response.read, response.read_fully)


def _redirected(location: Url, target: str) -> Url:
    with suppress(ValueError):
        if (url := Url.parse(urljoin(str(location), target))).is_http:
            return url
    raise RequestError("redirected to something other than an http:// or https:// URL")


def _is_same_party(old: Url, new: Url) -> bool:
    """Moving to HTTPS on the same host counts as staying."""
    return new.origin in (old.origin, old.origin.replace("http://", "https://", 1))


def _sleep(until: Callable[[], float], stop: Stop) -> None:
    while not (stop() or is_ending()):
        if (left := until() - time.monotonic()) <= 0:
            return
        time.sleep(min(left, _NAP))
    raise interrupted()
