"""Open connections, through a proxy where one is set. This is the only module that calls urllib3.

A request goes to one host and is made once: redirects and retries are `Server`'s to decide.
"""

import http.client
import logging
import os
import ssl
import urllib.request
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from headrace._loading.extras import require
from headrace._loading.remote.failures import RequestError, connection_failure
from headrace._loading.remote.options import Options, is_true, one_line
from headrace._loading.remote.urls import Url
from headrace._loading.runtime.threads import is_on_network

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, HTTPConnectionPool

_IDLE_CONNECTIONS = 64
_LOGS_WITH_SECRETS = (
    *("urllib3.connection", "urllib3.connectionpool"),
    *("botocore.auth", "botocore.endpoint", "botocore.parsers"),
)


class Response:
    """Leaving its `with` frees the connection, or drops it if the body has not been read to its end."""

    def __init__(self, raw: "BaseHTTPResponse", errors: tuple[type[Exception], ...]) -> None:
        self.status, self.headers = raw.status, raw.headers
        self._raw, self._errors = raw, errors
        self._peeked = b""

    def peek(self) -> bytes:
        """The next byte, which `read` will give again."""
        self._peeked = self.read(1)
        return self._peeked

    def read(self, most: int) -> bytes:
        """Whatever has arrived, so that a slow server does not hold up a caller who wants to stop."""
        if self._peeked:
            peeked, self._peeked = self._peeked, b""
            return peeked
        try:
            return self._raw.read1(most, decode_content=False)
        except self._errors as error:
            raise connection_failure(error) from None

    def read_fully(self, count: int) -> bytes:
        """Fewer only at the body's end. It is cheaper than many `read`s, but a failure loses what came."""
        if self._peeked:
            return self.read(count)
        try:
            return self._raw.read(count, decode_content=False)
        except self._errors as error:
            raise connection_failure(error) from None

    def __enter__(self) -> "Response":
        return self

    def __exit__(self, *_: object) -> None:
        self._raw.close()
        self._raw.release_conn()


class Connections:
    def __init__(self, options: Options, user: str, trusted_file: str | None = None) -> None:
        """`user` is what needs them. `trusted_file` holds certificates to trust besides the system's."""
        self._urllib3 = require("urllib3", "remote", user)
        self._options, self._trusted_file = options, trusted_file
        self._errors = (self._urllib3.exceptions.HTTPError, http.client.HTTPException, OSError, ValueError)
        self._agent = one_line("user_agent", options.client.get("user_agent", "headrace"))
        self._routes: dict[tuple[int, str], tuple[HTTPConnectionPool, dict[str, str] | None]] = {}
        for name in _LOGS_WITH_SECRETS:
            logging.getLogger(name).addFilter(_is_about_anothers_request)

    def request(self, method: str, url: Url, headers: dict[str, str]) -> Response:
        if url.scheme == "http" and not self._options.allows_http:
            raise RequestError("plain HTTP is not allowed; set storage_options' allow_http")
        key = os.getpid(), url.origin  # A forked child must not talk on its parent's sockets.
        try:
            pool, for_proxy = self._routes.get(key) or self._routes.setdefault(key, self._route(url))
            raw = pool.urlopen(
                method,
                f"{'' if for_proxy is None else url.origin}/{url.path}{url.query}",
                headers={"user-agent": self._agent, **headers, **(for_proxy or {})},
                retries=False,
                redirect=False,
                assert_same_host=False,
                preload_content=method == "HEAD",
                decode_content=False,
            )
        except self._errors as error:
            raise connection_failure(error) from None
        return Response(raw, self._errors)

    def manager(self, url: Url) -> Any:
        """A new pool manager of urllib3's that reaches that host."""
        settings: dict[str, Any] = {"maxsize": _IDLE_CONNECTIONS, "timeout": self._options.timeout}
        proxy = self._proxy(url)
        if url.scheme == "https":
            settings |= {"ssl_context": self._tls, "cert_reqs": self._tls.verify_mode}
        if proxy is None:
            return self._urllib3.PoolManager(**settings)
        if proxy.scheme == "https":
            settings["proxy_ssl_context"] = self._tls
        login = self._urllib3.make_headers(proxy_basic_auth=unquote(proxy.user) or None)
        return self._urllib3.ProxyManager(proxy.origin, proxy_headers=login, **settings)

    def _route(self, url: Url) -> tuple["HTTPConnectionPool", dict[str, str] | None]:
        """The pool, and the headers for a proxy that forwards the request and does not tunnel it."""
        manager = self.manager(url)
        is_forwarded = manager.proxy is not None and url.scheme == "http"
        return manager.connection_from_url(url.origin), manager.proxy_headers if is_forwarded else None

    def _proxy(self, url: Url) -> Url | None:
        client, proxies = self._options.client, urllib.request.getproxies_environment()
        if "proxy_url" in client:
            proxies = {"all": client["proxy_url"], "no": client.get("proxy_excludes", "")}
        proxy = proxies.get(url.scheme) or proxies.get("all")
        if not proxy or urllib.request.proxy_bypass_environment(url.host, proxies):  # type: ignore[attr-defined]
            return None
        return Url.parse(proxy if "://" in proxy else f"http://{proxy}")

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        client, context = self._options.client, ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Many private authorities would fail it.
        try:
            if self._trusted_file:
                context.load_verify_locations(self._trusted_file)
            for pem in filter(None, map(client.get, ("root_certificate", "proxy_ca_certificate"))):
                context.load_verify_locations(cadata=pem.decode() if isinstance(pem, bytes) else pem)
        except (ssl.SSLError, FileNotFoundError, TypeError, ValueError):
            raise RequestError("root_certificate or AWS's ca_bundle holds no PEM certificate") from None
        if is_true(client.get("allow_invalid_certificates")):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def _is_about_anothers_request(_: logging.LogRecord) -> bool:
    """The libraries log each query and session token, so their records of our requests are dropped."""
    return not is_on_network()
