"""The base of `headrace.page`'s frozen values: their checks, and their form in JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from headrace._annotations import fits

# The metadata of a field that holds an axis's name, a list of them, or a mapping from them.
AXES = {"role": "either"}
KNOBS = {"role": "knob"}
WORKLOADS = {"role": "workload"}

_WORDS = {str: "a text", int: "a whole number", bool: "True or False", NoneType: "None"}


@dataclass(frozen=True)
class Declaration:
    """Refuses a field whose value does not have the annotated type."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if not fits(value := getattr(self, each.name), each.type):
                raise TypeError(
                    f"{type(self).__name__}: {each.name} must be {_in_words(each.type)}, not {value!r:.80}"
                )


def names_in(value: str | Sequence[str] | Mapping[str, str] | None) -> list[str]:
    """The names in a field that takes one, several or none."""
    return [value] if isinstance(value, str) else list(value or ())


def axes_named(declaration: Declaration) -> Iterator[tuple[str, str]]:
    """Each axis that it names, with the role that the axis must have."""
    for each in fields(declaration):
        if role := each.metadata.get("role"):
            yield from ((name, role) for name in names_in(getattr(declaration, each.name)))


def as_json(value: Any) -> Any:
    """A declaration becomes an object of its fields, with the name of its class as "kind"."""
    if isinstance(value, Declaration):
        own = {each.name: as_json(getattr(value, each.name)) for each in fields(value)}
        return {"kind": type(value).__name__} | own
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(map(as_json, value))
    return value


def _in_words(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return " or ".join(map(_in_words, arguments))
    if origin is Sequence:
        return "a list of names" if arguments[0] is str else "a list of parts, such as [Fastest(), Bars()]"
    return "a dictionary from text to text" if origin is Mapping else _WORDS[annotation]
