"""Reading `--param`, `--scan` and `--race`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

_MOST_VALUES = 10_000
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NUMBER = r"-?[0-9]{1,18}(?:\.[0-9]{1,9})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::({_NUMBER}))?")

Value = int | float | str


@dataclass(frozen=True)
class Parameter:
    name: str
    values: dict[str, Value]
    """By the text that goes into commands, its value as an axis."""
    races: bool = False
    """Whether it is a knob and not a workload."""


def read_parameters(
    lists: Sequence[str], scans: Sequence[str], racing: Sequence[str], reserved: Collection[str]
) -> list[Parameter]:
    """Raises ValueError. `reserved` are the names that other axes have."""
    found: dict[str, Parameter] = {}
    for flag, texts, read in (("--param", lists, _list), ("--scan", scans, _scan)):
        for text in texts:
            name, has_values, values = text.partition("=")
            if not has_values or not _NAME.fullmatch(name):
                shape = "NAME=VALUE,VALUE" if read is _list else "NAME=FIRST..LAST"
                raise ValueError(
                    f"{flag}: got {text!r}, expected {shape} with a NAME of letters, digits and _"
                )
            if name in found or name in reserved:
                raise ValueError(f"{flag}: the name {name!r} is taken; choose another")
            found[name] = Parameter(name, read(values))
    if unknown := [name for name in racing if name not in found]:
        raise ValueError(f"--race: got {unknown[0]!r}, but no --param or --scan has that name")
    return [replace(parameter, races=name in racing) for name, parameter in found.items()]


def _list(text: str) -> dict[str, Value]:
    r"""Commas separate values. `\,` is a comma and `\\` a backslash."""
    texts = [""]
    for part in re.findall(r"\\[,\\]|.", text, re.DOTALL):
        if part == ",":
            texts.append("")
        else:
            texts[-1] += part[-1]
    numbers = {each: _number(each) for each in texts if re.fullmatch(_NUMBER, each)}
    # A number must spell its text: 007 and version 3.10 are not 7 and 3.1.
    are_numbers = all(str(numbers.get(each)) == each and each in numbers for each in texts)
    if are_numbers and len(set(numbers.values())) == len(numbers):
        return dict(numbers)
    return {each: each for each in texts}


def _scan(text: str) -> dict[str, Value]:
    if not (found := _RANGE.fullmatch(text)):
        raise ValueError(f"--scan: got {text!r}, expected a range such as 1..8 or 0.1..0.5:0.2")
    if "." in found[1] + found[2] and not found[3]:
        raise ValueError(f"--scan: {text} needs a step, as in {text}:0.1")
    first, last, step = (Decimal(number or 1) for number in found.groups())
    if step <= 0 or last < first:
        raise ValueError(f"--scan: {text} must rise, by a step above 0")
    if (last - first) / step >= _MOST_VALUES:
        raise ValueError(f"--scan: {text} has more than {_MOST_VALUES:,} values; give a larger step")
    texts = [f"{first + index * step:f}" for index in range(int((last - first) // step) + 1)]
    return {each: _number(each) for each in texts}


def _number(text: str) -> int | float:
    return float(text) if "." in text else int(text)
