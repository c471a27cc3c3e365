"""Finding and masking the passwords and signatures in URLs.

Any service may name its signature as it likes, so every value of a query counts as one, but for short plain
values such as `format=json`. The functions that take `rest` get what follows a URL's scheme.
"""

import re
from collections.abc import Iterator

MASK = "***"

_TOKEN_LENGTH = 16
_SECRET_PARAMETER = re.compile(r"token|key|secret|pass|pw|pin|auth|sig|cred|code|session|jwt|mac", re.I)
_PLAIN_PARAMETER = re.compile(r"[a-z0-9.,_-]{0,8}( \(\d+\))?")  # A masked URL may be numbered.
_SCHEME = re.compile(r"[\w+.-]+://")
# A URL that was taken for a path has only one of its slashes left.
_AFTER_SCHEME = re.compile(r"""(?:(?<=\w://)|(?<=\w:/)(?!/))[^\s"<>]*[^\s"<>'.,;:)\]}]""")
_HOST_AND_PORT = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+):\d+|\[[\w:.]+\](:\d+)?|[^:]*")


def mask_urls(text: str) -> str:
    """Masks the secrets of every URL in a message, in which a URL ends at a space."""
    return _AFTER_SCHEME.sub(lambda found: _masked(found[0]), text)


def mask_whole_url(text: str) -> str:
    """Masks the secrets of a text that may be one URL, whose password may then hold spaces."""
    scheme = _SCHEME.match(text)
    return scheme[0] + _masked(text[scheme.end() :]) if scheme else text


def url_secrets(text: str) -> Iterator[str]:
    """The secrets of every URL in a text, and the pieces into which a parser might cut them."""
    if ":/" in text:
        scheme = _SCHEME.match(text)
        for rest in _AFTER_SCHEME.findall(text) + ([text[scheme.end() :]] if scheme else []):
            user, address = _split_user(rest)
            before, colon, password = user.partition(":")
            yield password or before
            yield from re.split(r"[/?#@,]", password)
            yield from (found[2] for found in _secret_values(user, address))
            if colon and len(before) >= _TOKEN_LENGTH:  # A token may stand in the user's place.
                yield before


def _split_user(rest: str) -> tuple[str, str]:
    """The user with the password, and the address. A password may hold an unescaped `/`, `?`, `#` or `@`."""
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    if "@" not in authority and _HOST_AND_PORT.fullmatch(authority):
        return "", rest
    user, _, address = rest.rpartition("@")
    return user, address


def _secret_values(user: str, address: str) -> Iterator[re.Match[str]]:
    """The secret parameters of a query or a fragment, with their values as group 2."""
    query = re.search(r"[?#&]" if "?" in user else r"[?#]", address)  # The last @ may have been in the query.
    parameters = re.compile(r"[?#&](?:([^=&#]*)=)?([^&#]*)")
    for found in parameters.finditer(address, query.start()) if query else ():
        is_plain = _PLAIN_PARAMETER.fullmatch(found[2]) and not _SECRET_PARAMETER.search(found[1] or "")
        if found[2] and not found[2].startswith(MASK) and not is_plain:
            yield found


def _masked(rest: str) -> str:
    user, address = _split_user(rest)
    pieces, start = [f"{MASK}@" if user else ""], 0
    for found in _secret_values(user, address):
        pieces += [address[start : found.start(2)], MASK]
        start = found.end(2)
    return "".join(pieces) + address[start:]
