"""URLs, whose user, password and query may be secrets."""

import re
from dataclasses import dataclass, field, replace

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_KINDS = {"http": "http", "https": "https", "s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs"}
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def is_url(name: str) -> bool:
    return _SCHEME.match(name) is not None


@dataclass(frozen=True)
class Url:
    """`str` and `repr` leave the secrets out."""

    scheme: str
    host: str
    """Or bucket."""
    path: str
    """Without a leading slash."""
    user: str = field(default="", repr=False)
    """With its password."""
    query: str = field(default="", repr=False)
    """With its question mark."""

    @classmethod
    def parse(cls, text: str) -> "Url":
        scheme, _, rest = text.partition("://")
        if scheme.lower() not in _KINDS:
            raise ValueError(f"{scheme}:// cannot be read; use a path, or http://, https://, s3:// or gs://")
        scheme, query = _KINDS[scheme.lower()], ""
        if scheme.startswith("http"):
            rest, mark, query = rest.partition("#")[0].partition("?")
            query = mark + query
        authority, _, path = rest.partition("/")
        user, at, host = authority.rpartition("@")
        # A slash in a password makes its start look like a port, and its end like a path.
        if not re.fullmatch(r"(\[[0-9A-Fa-f:.]+\]|[^:\s]+)(:[0-9]+)?", host):
            raise ValueError(
                f"the {scheme}:// URL has no valid host or bucket; percent-encode a password in it"
            )
        if at and not scheme.startswith("http"):
            raise ValueError(f"the {scheme}:// URL holds credentials; pass them in storage_options")
        return cls(scheme, host, path, user, query)

    @property
    def is_http(self) -> bool:
        return self.scheme.startswith("http")

    @property
    def origin(self) -> str:
        """Its scheme, host and port, spelt one way. A secret for one origin is kept from all others."""
        return f"{self.scheme}://{self.host.lower().removesuffix(_DEFAULT_PORTS.get(self.scheme, ''))}"

    def at(self, path: str) -> "Url":
        return replace(self, path=path)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}/{self.path}"
