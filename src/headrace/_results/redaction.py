"""Keeping secrets out of text that is stored or shown.

The value of a variable that `--env` gave, or whose name suggests a secret, becomes `$NAME`. A URL's password
or signature, and the value of a setting with a name such as `password`, become `***`. A variable's value
such as `1` or `false` is left alone: replacing it would garble every message, and so tell what it is.
That goes for up to two characters, and for three characters or five digits unless the name suggests a secret.
A secret is recognised as Python, JSON and URLs escape it.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from headrace._results.url_secrets import MASK, mask_urls, mask_whole_url, url_secrets

GIVEN = "_HEADRACE_GIVEN"
"""The variable of a worker's environment that lists, as JSON, the names that `--env` gave."""

_SHORT = 3  # A secret of this length is masked only in its place in a URL, or as a whole value.
_LONG = 8  # One of this length does not turn up by chance, so it is replaced even inside a word.
_FRAGMENT = 6  # So much of a secret, beside an ellipsis, is what a cut has left of it.
_ELLIPSIS = re.compile(r"(\.\.\.|…)")
_REPORTED_SETTING = "HEADRACE_ISA"  # The suites say which instruction set ran.
_SECRET_VARIABLE = re.compile(
    r"(token|key|key_id|secret|pass(word|wd|phrase)?|(\b|_)pin|auth|signature)$", re.I
)
# Narrower than for variables, since a benchmark may well sweep a `sort_key` or a `pad_token`.
_SETTING = (
    r"(?:pass(?:word|wd|phrase)|secret|authorization"
    r"|(?:api|access|account|secret)[_-]?key|(?:api|access|auth|session)[_-]?token)"
)
_SECRET_SETTING = re.compile(rf"{_SETTING}$", re.I)
_IN_CONNECTION_STRINGS = r"\bpwd|\bsig"  # ODBC's password, and Azure's signature.
_SECRET_ASSIGNMENT = re.compile(
    rf"""(?:{_SETTING}|{_IN_CONNECTION_STRINGS})(?:=|": *)(?:"([^"]+)"|'([^']+)'|([^\s;&"']+))""", re.I
)
_SWITCH = re.compile(r".{0,2}|true|false|yes|off|none|null|auto", re.I)
_SHORT_OR_SMALL = re.compile(r".{3}|[-+]?\d{1,5}(\.\d+)?")


class Redactor:
    """Hides the secrets of an environment, those within `given`, and those of any URL.

    `given` is any JSON value, such as axes. Its secrets are also found where they are quoted alone.
    """

    def __init__(self, environment: Mapping[str, str] | None = None, given: object = None) -> None:
        environment = environment or {}
        named = given_names(environment)
        self._masks: dict[str, str] = {}
        unmistakable: set[str] = set()
        for name, value in environment.items():
            is_secret = bool(_SECRET_VARIABLE.search(name))
            if is_secret or (name in named and name != _REPORTED_SETTING):
                for part in _parts(value, is_secret):
                    self._masks |= dict.fromkeys(_spellings(part), f"${name}")
                    if len(part) >= _LONG and (is_secret or not re.fullmatch("[a-z]+", part)):
                        unmistakable |= _spellings(part)
        for secret, is_named in set(_secrets_in([given, list(environment.values())])):
            if len(secret) > _SHORT and not secret.startswith(MASK):
                spellings = _spellings(secret) | _spellings(unquote(secret))
                self._masks |= dict.fromkeys(spellings, MASK)
                unmistakable |= spellings if is_named or len(secret) >= _LONG else set()
        self._in_texts, self._in_names = _any_of(self._masks), _any_of(unmistakable)
        self._unmistakable = sorted(unmistakable)

    def text(self, text: str) -> str:
        """Masks the secrets in a message."""
        return mask_urls(self._without_fragments(self._in_texts.sub(self._mask, text)))

    def name(self, text: str) -> str:
        """Masks an axis's value or a figure's name, where a word may be a variable's value by chance."""
        return mask_urls(self._in_names.sub(self._mask, mask_whole_url(text)))

    def value(self, value: Any, key: str = "") -> Any:
        """As `name`, for every text within a JSON value. `key` is what the value is called."""
        if isinstance(value, dict):
            return {name: self.value(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self.value(each, key) for each in value]
        if not isinstance(value, str):
            return value
        return MASK if _is_secret_setting(key, value) else self.name(value)

    def sentences(self, value: Any, key: str = "") -> Any:
        """As `text`, for every text within a JSON value, such as a note with its named values."""
        if isinstance(value, dict):
            return {name: self.sentences(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self.sentences(each, key) for each in value]
        if not isinstance(value, str):
            return value
        return MASK if _is_secret_setting(key, value) else self.text(value)

    def _mask(self, found: re.Match[str]) -> str:
        return self._masks[found[0]]

    def _without_fragments(self, text: str) -> str:
        """Masks the two ends of a secret whose middle was cut out, as pytest and reprlib do."""
        pieces = _ELLIPSIS.split(text)
        for at in range(1, len(pieces), 2):
            for secret in self._unmistakable:
                if length := _overlap(pieces[at - 1], secret):
                    pieces[at - 1] = pieces[at - 1][:-length] + self._masks[secret]
                if length := _overlap(secret, pieces[at + 1]):
                    pieces[at + 1] = self._masks[secret] + pieces[at + 1][length:]
        return "".join(pieces)


def given_names(environment: Mapping[str, str]) -> list[str]:
    """The names of the variables in a worker's environment that `--env` gave."""
    return list(json.loads(environment.get(GIVEN, "[]")))


def holds_secrets(value: object) -> bool:
    """Whether a JSON value has any secret that is not masked."""
    return any(secret and not secret.startswith(MASK) for secret, _ in _secrets_in(value))


def _overlap(first: str, second: str) -> int:
    """How much of the end of `first` is the start of `second`, or 0 if that is less than a fragment."""
    start = second[:_FRAGMENT]
    at = first.find(start, max(0, len(first) - len(second))) if len(start) == _FRAGMENT else -1
    while at >= 0 and not second.startswith(first[at:]):
        at = first.find(start, at + 1)
    return len(first) - at if at >= 0 else 0


def _secrets_in(value: object, key: str = "") -> Iterator[tuple[str, bool]]:
    """Each secret within a JSON value, and whether it is known by its setting's name, not by a URL."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _secrets_in(each, name)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _secrets_in(each, key)
    elif isinstance(value, str):
        yield from ((secret, False) for secret in url_secrets(value))
        named = [value] if _is_secret_setting(key, value) else map("".join, _SECRET_ASSIGNMENT.findall(value))
        yield from ((part, True) for secret in named for part in _parts(secret, is_secret=True))


def _is_secret_setting(name: str, value: str) -> bool:
    return bool(_SECRET_SETTING.search(name)) and not (_SWITCH.fullmatch(value) or value.startswith(MASK))


def _parts(value: str, is_secret: bool) -> Iterator[str]:
    """A value, its lines and its long words: a message may quote only the token of "Bearer TOKEN"."""
    for part in (value.strip(), *map(str.strip, value.splitlines())):
        if not _SWITCH.fullmatch(part) and (is_secret or not _SHORT_OR_SMALL.fullmatch(part)):
            yield part
    yield from (word for word in value.split() if len(word) >= _LONG)


def _spellings(secret: str) -> set[str]:
    """A secret as it is, and as Python, JSON and URLs escape it."""
    raw = secret.encode(errors="surrogateescape")
    escaped = (repr(secret)[1:-1], repr(raw)[2:-1], json.dumps(secret)[1:-1])
    return {secret, " ".join(secret.split()), *escaped, quote(raw), quote(raw, safe=""), quote_plus(raw)}


def _any_of(secrets: Iterable[str]) -> re.Pattern[str]:
    """A pattern that matches any of the secrets.

    The longest first. A short one must stand alone, and not be part of a word or a figure.
    """
    patterns = [
        re.escape(secret) if len(secret) >= _LONG else rf"(?<![^\W_]|\$){re.escape(secret)}(?![^\W_])"
        for secret in sorted(filter(None, secrets), key=len, reverse=True)
    ]
    return re.compile("|".join(patterns) or "(?!)")
