"""From a command with `{name}` in it to a program's arguments, in which each value is only text.

A value is never pasted into a script. It is assigned to a shell variable at the script's start, where its
quoting is certain, and the placeholder becomes a quoted reference to that variable.
"""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from headrace._suites.command.places import POSIX_SHELLS, Place, places

DEFAULT_SHELL = "/bin/sh"

_REFERENCES = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}
_INTEGER = re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"[A-Za-z0-9_./+-]+")
_AFTER_A_VARIABLE = re.compile(r"\$\w*\Z")


def placeholders(names: Iterable[str]) -> re.Pattern[str]:
    """Matches `{name}` for these names alone, so that `awk '{print}'` and `${name}` stay as they are."""
    return re.compile(r"(?<!\$)\{(" + ("|".join(map(re.escape, names)) or "(?!)") + r")\}")


def fill(text: str, values: Mapping[str, str]) -> str:
    """For text that no shell reads, such as a name or a path."""
    return placeholders(values).sub(lambda found: values[found[1]], text)


@dataclass(frozen=True)
class Shell:
    words: tuple[str, ...]
    """What comes before `-c`. Empty if commands are started without a shell."""

    @classmethod
    def named(cls, text: str | None) -> Self:
        """Reads the value of `--shell`. Raises ValueError."""
        if text == "none":
            return cls(())
        return cls((DEFAULT_SHELL,) if text in (None, "default") else tuple(_split(text or "")))

    @property
    def is_posix(self) -> bool:
        return any(PurePosixPath(word).name in POSIX_SHELLS for word in self.words)

    def arguments(self, command: str, values: Mapping[str, str]) -> list[str]:
        """Raises ValueError if a value might not stay text where its placeholder stands."""
        if not self.words:
            return [fill(word, values) for word in _split(command)]
        return [*self.words, "-c", "".join(self._script(command, values))]

    def without_work(self, command: str, values: Mapping[str, str]) -> list[str]:
        """As `arguments`, but the shell ends where the command would begin."""
        return [*self.words, "-c", self._script(command, values)[0]]

    def _script(self, command: str, values: Mapping[str, str]) -> tuple[str, str]:
        """The assignments, and the command that refers to them."""
        pattern = placeholders(values)
        if self.is_posix:
            found = list(places(command, pattern))
        else:
            found = [
                Place(each, "", f"in a script for {self.words[0]}") for each in pattern.finditer(command)
            ]
        assignments, script, end = {}, "", 0
        for place in found:
            name = place.placeholder[1]
            script += command[end : place.placeholder.start()]
            end = place.placeholder.end()
            if place.hazard or _is_in_range(place, values[name]):
                script += _as_it_is(place, values[name])
            else:
                assignments[name] = f"_headrace_{name}={shlex.quote(values[name])}; "
                script += _REFERENCES[place.quote] % f"_headrace_{name}"
        return "".join(assignments.values()), script + command[end:]


def _is_in_range(place: Place, value: str) -> bool:
    """Whether it is an end of bash's `{1..9}`, which is expanded before variables are."""
    found = place.placeholder
    before, after = found.string[: found.start()], found.string[found.end() :]
    is_beside_dots = before.endswith("..") or (before.endswith("{") and after.startswith(".."))
    return is_beside_dots and bool(_INTEGER.fullmatch(value))


def _as_it_is(place: Place, value: str) -> str:
    """A value that needs no quoting, in a place where none could be trusted."""
    found = place.placeholder
    if _AFTER_A_VARIABLE.search(found.string, 0, found.start()):
        raise ValueError(f"{found[0]} would become part of the variable's name before it; write ${{NAME}}")
    allowed, words = _PLAIN, "letters, digits and _./+-"
    if "arithmetic" in (place.hazard or ""):  # A word would be a variable there.
        allowed, words = _INTEGER, "a whole number"
    if not allowed.fullmatch(value):
        raise ValueError(
            f"{found[0]} stands {place.hazard}, where its value {value!r} might not stay text; "
            f"move it out of there, or give it only {words}"
        )
    return value


def _split(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise ValueError(f"{text!r} cannot be split into words: {str(error).lower()}") from None
    if not words:
        raise ValueError("it is empty")
    return words
