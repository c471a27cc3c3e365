"""The types that an axis can have, and how each is read from a flag and from JSON."""

import json
import math
import os
import re
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headrace._sizes import parse_size

_URL = re.compile(r"(https?|s3|gs)://", re.IGNORECASE)
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Kind:
    """One type of value. Both conversions raise ValueError for what does not belong to it."""

    description: str
    parse: Callable[[str], Any]
    """From the text of a flag."""
    restore: Callable[[Any], Any]
    """From a Python value, or from the JSON that `to_json` made of one."""
    keeps_commas: bool = False
    """Whether a comma in a flag belongs to the value, instead of separating values."""
    members: tuple[Any, ...] | None = None
    """Every value, where there are few."""
    types: frozenset[type] = frozenset()
    """Those of its values, or of their parts if they are tuples. Of a `Literal`, only None counts."""


def kind_of(annotation: Any) -> Kind:
    """The kind for a parameter's annotation; TypeError if a flag could not express it."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is typing.Literal:
        return _literal(arguments)
    if origin in (typing.Union, types.UnionType):
        # Text parses as anything, so the types that take any text come last.
        return _union([kind_of(a) for a in sorted(arguments, key=lambda a: a in (str, Path))])
    if origin is tuple:
        return _tuple(arguments or (int, ...))
    if origin in (dict, list):
        return _json(origin)
    if origin in _SCALARS:
        return _SCALARS[origin]
    raise TypeError(
        f"{annotation!r} cannot be an axis; use int, float, bool, str, Path, Literal, tuple, dict, list "
        "or a union of them"
    )


def to_json(value: Any) -> Any:
    """A value as it travels to a trial and into the result file."""
    if isinstance(value, tuple):
        return [to_json(part) for part in value]
    return str(value) if isinstance(value, Path) else value


def _only(*accepted: type) -> Callable[[Any], Any]:
    def restore(value: Any) -> Any:
        if not isinstance(value, accepted) or (isinstance(value, bool) and bool not in accepted):
            raise ValueError
        return value

    return restore


def _finite(value: str | float) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number


def _integer(text: str) -> int:
    if (size := parse_size(text)) is not None:
        return size
    try:
        return int(text)
    except ValueError:
        if not (number := _finite(text)).is_integer():  # 1e6 is welcome.
            raise
        return int(number)


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError
    return _BOOLEANS[text.lower()]


def _path(value: Any) -> Path:
    text = os.fspath(_only(str, os.PathLike)(value))
    if not text or _URL.match(text):  # `Path | str` takes a URL as text.
        raise ValueError
    return Path(os.path.normpath(Path.cwd() / os.path.expanduser(value)))  # noqa: PTH111 (never raises)


def _literal(members: tuple[Any, ...]) -> Kind:
    names = {m if isinstance(m, str) else str(m).lower(): m for m in members}

    def parse(text: str) -> Any:
        for name, member in names.items():
            if name == (text if isinstance(member, str) else text.lower()):
                return member
        raise ValueError

    def restore(value: Any) -> Any:
        return members[members.index(value)]

    none = frozenset([types.NoneType] if None in members else [])
    return Kind(" | ".join(names), parse, restore, members=members, types=none)


def _union(kinds: list[Kind]) -> Kind:
    def first(conversions: list[Callable[[Any], Any]], value: Any) -> Any:
        failure = ValueError()
        for convert in conversions:
            try:
                return convert(value)
            except json.JSONDecodeError as error:  # It says where the mistake is.
                failure = error
            except ValueError:
                continue
        raise failure

    few = all(kind.members for kind in kinds)
    return Kind(
        " | ".join(sorted((kind.description for kind in kinds), key=lambda text: text == "none")),
        lambda text: first([kind.parse for kind in kinds], text),
        lambda value: first([kind.restore for kind in kinds], value),
        keeps_commas=any(kind.keeps_commas for kind in kinds),
        members=tuple(m for kind in kinds for m in kind.members or ()) if few else None,
        types=frozenset(each for kind in kinds for each in kind.types),
    )


def _tuple(arguments: tuple[Any, ...]) -> Kind:
    any_length = arguments[-1] is ...
    kinds = [kind_of(argument) for argument in arguments if argument is not ...]
    numeric = all(argument in (int, float, ...) for argument in arguments)

    def paired(parts: Any) -> list[tuple[Kind, Any]]:
        return list(zip(kinds * len(parts) if any_length else kinds, parts, strict=True))

    def parse(text: str) -> tuple[Any, ...]:
        parts = re.split("[,x×]" if numeric else ",", text.strip("()[] "))
        if numeric and len(parts) == 1:  # One number stands for each, as 5 does for 5x5.
            parts *= len(kinds)
        return tuple(kind.parse(part.strip()) for kind, part in paired(parts))

    def restore(value: Any) -> tuple[Any, ...]:
        return tuple(kind.restore(part) for kind, part in paired(_only(tuple, list)(value)))

    description = ",".join(kind.description for kind in kinds)
    if any_length:
        description += ",…"
    part_types = frozenset(each for kind in kinds for each in kind.types)
    return Kind(description, parse, restore, keeps_commas=True, types=part_types)


def _json(container: type) -> Kind:
    def restore(value: Any) -> Any:
        try:
            return json.loads(json.dumps(_only(container)(value), allow_nan=False))
        except TypeError as error:
            raise ValueError(str(error)) from None

    def parse(text: str) -> Any:
        return restore(json.loads(text))

    description = "JSON object" if container is dict else "JSON list"
    return Kind(description, parse, restore, keeps_commas=True, types=frozenset([container]))


_SCALARS: dict[Any, Kind] = {
    int: Kind("integer", _integer, _only(int), types=frozenset([int])),
    float: Kind("number", _finite, lambda value: _finite(_only(int, float)(value)), types=frozenset([float])),
    bool: Kind("true | false", _boolean, _only(bool), members=(False, True)),
    str: Kind("text", str, _only(str), types=frozenset([str])),
    Path: Kind("path", _path, _path, keeps_commas=True, types=frozenset([Path])),
    type(None): _literal((None,)),
}
