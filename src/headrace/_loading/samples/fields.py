"""What a batch can hold. Any field but the built-in ones is the extension of a WebDataset member."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from headrace._loading.paths.names import Medium

ENCODED = "encoded"
"""The bytes of the image's file, whatever its extension."""

_PARSERS: dict[str, Callable[[bytes], Any]] = {"txt": lambda raw: raw.decode("utf-8-sig"), "json": json.loads}


def checked_fields(fields: Sequence[str], medium: Medium) -> tuple[str, ...]:
    names = () if isinstance(fields, str) else tuple(fields or ())
    if not names or not all(isinstance(name, str) and name.strip(".") for name in names):
        raise fields_error(f"not {fields!r}", medium)
    return tuple(name.lower().removeprefix(".") for name in names)


def fields_error(problem: str, medium: Medium) -> ValueError:
    return ValueError(
        f'fields must be a tuple of "{medium.field}", "label", "key", "{ENCODED}" or extensions of members, '
        f"{problem}"
    )


def member_fields(fields: Sequence[str], medium: Medium) -> tuple[str, ...]:
    """Those whose values are read from the source, each once."""
    return tuple(field for field in dict.fromkeys(fields) if field not in (medium.field, "label", "key"))


def parser_of(field: str) -> Callable[[bytes], Any] | None:
    """None for a field that stays bytes. A parser raises ValueError or RecursionError."""
    return _PARSERS.get(field.rpartition(".")[2])
