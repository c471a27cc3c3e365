"""Workloads and knobs: the parameters of a benchmark that a run can sweep."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from headrace._harness.api.kinds import Kind

_MOST_LISTED = 50
_SEPARATOR = re.compile(r"(?<!\\),")
# No value is written with a leading zero, so 1,000 and 1,024 can only be one number each.
_THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(,0\d\d)+(?![\d.]|,\d)")
_MIXED_COMMAS = re.compile(r"(?<![\d.])[1-9]\d*,0\d\d(?!\d)")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,[1-9]\d\d)+")


@dataclass(frozen=True)
class AxisOptions:
    """What `workload` or `knob` was told, before the signature gives it a name and a type."""

    role: Literal["workload", "knob"]
    values: tuple[Any, ...]
    help: str = ""
    choices: tuple[Any, ...] | None = None
    minimum: float | None = None
    maximum: float | None = None
    groups: Mapping[str, Sequence[Any]] | None = None
    if_none: str | None = None
    runs_code: bool = False
    own_code: bool = False
    verbatim: bool = False


def workload(
    *values: Any,
    help: str = "",
    choices: Iterable[Any] | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    groups: Mapping[str, Sequence[Any]] | None = None,
    if_none: str | None = None,
    runs_code: bool = False,
    own_code: bool = False,
    verbatim: bool = False,
) -> Any:
    """Declare an axis that changes the work, such as a size. Cases are never ranked across workloads.

    Args:
        *values: What a run sweeps by default. With none, it sweeps every choice; with no choices either, the
            flag is required. One function makes a default that depends on other axes, as in
            `hr.workload(lambda layer: SIZES[layer])`, and returns a value or a list to sweep. If a parameter
            of that function has a default, it gets its axis only when a flag or a preset sets it.
        help: One line for `--help`.
        choices: The only values allowed. A `Literal` annotation does the same.
        minimum: The least number allowed, in a tuple too.
        maximum: The greatest number allowed.
        groups: Names that stand for several values in a flag, such as `{"all": [...]}`.
        if_none: What tables print for the value None, such as "synthetic". With "", a title omits the axis.
        runs_code: Its values are FILE.py:FUNCTION, which the benchmark imports. The dashboard then takes only
            its own values and those of `headrace serve --mine`.
        own_code: Its values name the project's own code, such as its tests. Each side of `ab` then takes a
            path from its own tree, the results belong to that project, and `--resume` refuses once the
            project's files have changed.
        verbatim: Each flag is one value, just as it is typed, such as a command with commas in it.
    """
    allowed = None if choices is None else tuple(choices)
    return AxisOptions(
        "workload",
        values,
        help,
        allowed,
        minimum,
        maximum,
        groups,
        if_none,
        runs_code,
        own_code,
        verbatim,
    )


def knob(
    *values: Any,
    help: str = "",
    choices: Iterable[Any] | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    groups: Mapping[str, Sequence[Any]] | None = None,
    if_none: str | None = None,
    runs_code: bool = False,
    own_code: bool = False,
    verbatim: bool = False,
) -> Any:
    """Declare an axis that changes only how the work is done, such as a library. Its values race.

    The arguments are those of `workload`.
    """
    allowed = None if choices is None else tuple(choices)
    return AxisOptions(
        "knob", values, help, allowed, minimum, maximum, groups, if_none, runs_code, own_code, verbatim
    )


@dataclass(frozen=True)
class Axis:
    """A named, typed parameter of a benchmark. Bad values raise ValueError with the whole message."""

    name: str
    kind: Kind
    declared: AxisOptions

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def choices(self) -> tuple[Any, ...] | None:
        return self.declared.choices or self.kind.members

    @property
    def derive(self) -> Callable[..., Any] | None:
        """The function that gives the default from other axes, if there is one."""
        values = self.declared.values
        return values[0] if len(values) == 1 and callable(values[0]) else None

    @property
    def defaults(self) -> list[Any]:
        """The values swept by default: none if they are derived or must be given."""
        return [] if self.derive else [self.accept(v) for v in self.declared.values or self.choices or ()]

    def accept(self, value: Any) -> Any:
        """Check a Python or JSON value, and return it in the axis's own type."""
        return self._convert(self.kind.restore, value)

    def sweep(self, values: Any) -> list[Any]:
        """Check what a preset or a derived default gave: one value, or a list of them."""
        several = (list, range) if self.kind.keeps_commas else (list, range, tuple)
        return [self.accept(value) for value in (values if isinstance(values, several) else [values])]

    def parse(self, text: str | None) -> list[Any]:
        r"""The values in one flag. Commas separate them, unless written `\,` or part of the type."""
        if text is None:  # The flag stood alone, as a switch does.
            if not any(member is True for member in self.kind.members or ()):
                raise ValueError(f"{self.flag}: needs a value ({self.kind.description})")
            return [True]
        try:
            return [value for part in self.split(text) for value in self._parse_one(part)]
        except ValueError as error:
            if self._is_numeric and _MAYBE_THOUSANDS.fullmatch(text):
                plain = text.replace(",", "")
                raise ValueError(
                    f"{error}; commas separate values, so for one number write {plain}"
                ) from None
            raise

    def split(self, text: str) -> list[str]:
        """The text of each value in a flag."""
        if self._is_numeric:
            text = self._without_thousands(text)
        return [text] if self.kind.keeps_commas else [part.strip() for part in _SEPARATOR.split(text)]

    @property
    def _is_numeric(self) -> bool:
        return bool(self.kind.types & {int, float}) and not self.kind.types & {str, Path, dict, list}

    def _without_thousands(self, text: str) -> str:
        """Removes separators of thousands where they can be nothing else, and refuses them elsewhere."""
        # Among decimals 1,050 may mean 1.05, and in a tuple it may be two numbers.
        is_clear = float not in self.kind.types and not self.kind.keeps_commas
        plain = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text) if is_clear else text
        if _MIXED_COMMAS.search(plain):
            raise ValueError(
                f"{self.flag}: got {text!r}, but commas separate values; write none within a number"
            )
        return plain

    def _parse_one(self, text: str) -> list[Any]:
        """One value, or all those of a group."""
        groups = self.declared.groups or {}
        if text in groups:
            return self.sweep(list(groups[text]))
        is_json = self.kind.keeps_commas and text.startswith(("{", "["))  # It has its own escapes.
        is_whole = is_json or self.declared.verbatim
        return [self._convert(self.kind.parse, text if is_whole else text.replace("\\,", ","))]

    def _convert(self, convert: Callable[[Any], Any], given: Any) -> Any:
        try:
            value = convert(given)
        except json.JSONDecodeError as error:
            raise ValueError(f"{self.flag}: {given!r} is not valid JSON: {error}") from None
        except ValueError:
            raise ValueError(f"{self.flag}: got {given!r}, expected {self.kind.description}") from None
        choices, low, high = self.declared.choices, self.declared.minimum, self.declared.maximum
        if choices is not None and value is not None and value not in choices:
            names = [*map(str, choices), *(self.declared.groups or ())]
            if len(names) > _MOST_LISTED:
                import difflib  # Every trial imports this module.

                close = difflib.get_close_matches(str(given), names, 5, cutoff=0)
                raise ValueError(f"{self.flag}: got {given!r}; the closest choices are {' | '.join(close)}")
            raise ValueError(f"{self.flag}: got {given!r}, expected {' | '.join(names)}")
        for number in value if isinstance(value, tuple) else [value]:
            if isinstance(number, int | float) and low is not None and number < low:
                raise ValueError(f"{self.flag}: got {given}, expected at least {low}")
            if isinstance(number, int | float) and high is not None and number > high:
                raise ValueError(f"{self.flag}: got {given}, expected at most {high}")
        return value
