"""What differs between a web server, S3 and GCS: where a file is, and how a request shows its right to it."""

import asyncio
import inspect
import threading
from base64 import b64encode
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeVar
from urllib.parse import quote, unquote_to_bytes

from headrace._loading.errors import is_shortage
from headrace._loading.remote.connections import Connections
from headrace._loading.remote.failures import RequestError, connection_failure
from headrace._loading.remote.options import Options
from headrace._loading.remote.urls import Url, is_url

_Result = TypeVar("_Result")

UNSIGNED = "the request was unsigned: give credentials in storage_options or the environment"

_RENEWAL_MARGIN = timedelta(minutes=1)


class Service(Protocol):
    connections: Connections
    advice: str
    """What to say if access is denied."""

    def locate(self, url: Url) -> Url:
        """The http:// or https:// URL to ask."""

    def authorize(self, method: str, location: Url, headers: dict[str, str]) -> dict[str, str]:
        """`headers` and the credentials, unless the user's own `authorization` is among them."""


class WebServer:
    """Its only credentials are the user and password in the URL."""

    advice = "check the URL's signature, or storage_options' headers"

    def __init__(self, url: Url, options: Options) -> None:
        self.connections = Connections(options, f"{url.scheme}://")
        login = b64encode(unquote_to_bytes(url.user if ":" in url.user else f"{url.user}:")).decode()
        self._headers = {"authorization": f"Basic {login}"} if url.user else {}

    def locate(self, url: Url) -> Url:
        return url

    def authorize(self, method: str, location: Url, headers: dict[str, str]) -> dict[str, str]:
        return self._headers | headers


def parse_endpoint(text: object) -> Url:
    if not (isinstance(text, str) and is_url(text) and (url := Url.parse(text)).is_http):
        raise ValueError("a bucket's endpoint must start with https:// or http://")
    return url.at(url.path.strip("/"))


def in_bucket(bucket: Url, url: Url) -> Url:
    """Where an object is, given where its bucket is. With no key, it is the bucket itself."""
    path = "/".join(filter(None, (bucket.path, quote(url.path))))
    return Url(bucket.scheme, bucket.host, path, query=url.query)


def obtain(credentials: Callable[[], _Result], source: str) -> _Result:
    """Calls `credentials`. Of its error only the type is shown, since the message may hold a secret."""
    try:
        return credentials()
    except (MemoryError, RequestError):
        raise
    except Exception as error:
        if is_shortage(error):
            raise connection_failure(error) from None
        cause = f"{type(error).__name__} while getting the credentials from {source}; renew or correct them"
        raise RequestError(cause, passing=True) from None


class Renewing:
    """Calls a credential provider again shortly before the `expires_at` of its last answer."""

    def __init__(self, provider: Callable[[], Any]) -> None:
        self._provider = provider
        self._current: Mapping[str, Any] | None = None
        self._renewing = threading.Lock()

    def __call__(self) -> Mapping[str, Any]:
        with self._renewing:
            if self._current is None or _is_expiring(self._current.get("expires_at")):
                answer = self._provider()
                if inspect.iscoroutine(answer):
                    with ThreadPoolExecutor(1) as thread:  # This one may have an event loop already.
                        answer = thread.submit(asyncio.run, answer).result()
                self._current = dict(answer)
            return self._current


def _is_expiring(expiry: datetime | None) -> bool:
    return expiry is not None and expiry - datetime.now(UTC) < _RENEWAL_MARGIN
