"""`storage_options`: checking them, and deciding which host may see its `headers`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from headrace._arguments import real_numbers, whole_number
from headrace._loading.remote.urls import Url, is_url

_RETRIES, _STALL_SECONDS = 10, 20.0
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

# The names that fsspec and boto3 use.
_ALIASES = {
    "key": "access_key_id",
    "secret": "secret_access_key",
    "anon": "skip_signature",
    "endpoint_url": "endpoint",
    "region_name": "region",
}
_CLIENT_OPTIONS = {
    *("allow_invalid_certificates", "root_certificate", "user_agent"),
    *("proxy_url", "proxy_ca_certificate", "proxy_excludes"),
}


class Options:
    def __init__(self, given: Mapping[str, Any] | None) -> None:
        given = _dictionary("storage_options", {} if given is None else given)
        names = {name: name.lower().removeprefix("aws_").removeprefix("google_") for name in given}
        rest = {_ALIASES.get(names[n], names[n]): value for n, value in given.items() if value is not None}
        self.retries = whole_number("storage_options' retries", rest.pop("retries", _RETRIES), 0)
        (self.timeout,) = real_numbers("storage_options' timeout", rest.pop("timeout", _STALL_SECONDS), 1)
        if self.timeout <= 0:
            raise ValueError(f"storage_options' timeout must be more than 0 seconds, not {self.timeout}")
        self.instance_credentials = is_true(rest.pop("instance_credentials", False))
        self.client = _dictionary("storage_options' client_options", rest.pop("client_options", {}))
        if unknown := self.client.keys() - _CLIENT_OPTIONS:
            raise ValueError(f"storage_options' client_options has no option {min(unknown)!r}")
        self.allows_http = is_true(rest.pop("allow_http", True))

        headers = _dictionary("storage_options' headers", rest.pop("headers", {}))
        self._headers_by_origin = {
            Url.parse(name).origin: _checked_headers(headers.pop(name)) for name in [*headers] if is_url(name)
        }
        self._headers = _checked_headers(headers)
        self._recipients: set[str] = set()
        self._settings = rest

    def admit(self, urls: Iterable[Url]) -> None:
        """Notes the sources' hosts, and refuses them if it is unclear which of them a secret is for."""
        self._recipients |= {_recipient(url) for url in urls}
        if self._headers and len(self._recipients) > 1:
            first, second, *_ = sorted(self._recipients)
            raise ValueError(
                f"storage_options' headers may be secret, and the sources are on both {first} and {second}; "
                'say whose they are, as in headers={"https://host": {"Authorization": ...}}'
            )
        if "endpoint" in self._settings and {"s3://", "gs://"} <= self._recipients:
            raise ValueError(
                "storage_options' endpoint would get the credentials of both s3:// and gs://; "
                "set AWS_ENDPOINT_URL or GOOGLE_BASE_URL instead"
            )

    def headers_for(self, url: Url) -> dict[str, str]:
        """The user's headers for that host or bucket, with names in lower case."""
        general = self._headers if _recipient(url) in self._recipients else {}
        return general | self._headers_by_origin.get(url.origin, {})

    def settings(self, scheme: str, known: Iterable[str]) -> dict[str, Any]:
        """The options that are particular to a kind of bucket. Any that is not `known` is an error."""
        if unknown := self._settings.keys() - set(known):
            raise ValueError(f"storage_options has no option {min(unknown)!r} for {scheme}://")
        return dict(self._settings)


def is_true(setting: object) -> bool:
    """Settings often come as text, in which "false" must not count as true."""
    return str(setting).lower() in ("true", "1", "yes", "on")


def one_line(name: str, value: object) -> str:
    """`value` as text that can stand in a header. The HTTP library's own error would quote it."""
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    if not isinstance(text, str):
        raise TypeError(f"{name} must be text, not a {type(value).__name__}")
    if not (text.isascii() and text.isprintable()):
        raise ValueError(f"{name} holds a line break or another character that a header cannot carry")
    return text


def _recipient(url: Url) -> str:
    """All buckets of one kind are served by one party."""
    return url.origin if url.is_http else f"{url.scheme}://"


def _dictionary(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise TypeError(f"{name} must be a dictionary, not a {type(value).__name__}")
    return dict(value)


def _checked_headers(given: object) -> dict[str, str]:
    headers = _dictionary("storage_options' headers", given)
    if not all(map(_HEADER_NAME.fullmatch, headers)):
        raise ValueError("a key of storage_options' headers is neither a header's name nor a URL")
    return {name.lower(): one_line(f"the header {name}", value) for name, value in headers.items()}
