"""Finding the placeholders of a shell command, and what kind of place each stands in.

It follows quotes and `$(...)` as POSIX shells and bash do. Wherever shells differ, or text is read as code
a second time, it claims nothing: such a place has a `hazard`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

POSIX_SHELLS = frozenset(["sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"])

_EVALUATE = frozenset(["eval", "trap", "alias", "ssh", "su", "watch", "parallel"])
# In bash, these take `a[$(command)]` for an element of an array, and run the command.
_CALCULATE = frozenset(["let", "declare", "typeset", "local", "readonly", "unset", "read", "[["])
_OPAQUE = {
    "`": (re.compile(r"`(?:[^`\\'\"#$]|\$\w)*`"), "within backticks"),
    "$((": (re.compile(r"\$\(\((?:[^()'\"`\\]|\([^()'\"`\\]*\))*\)\)"), "in arithmetic"),
    "((": (re.compile(r"\(\((?:[^()'\"`\\]|\([^()'\"`\\]*\))*\)\)"), "in arithmetic"),
    "$[": (re.compile(r"\$\[[^][()'\"`\\]*\]"), "in arithmetic"),
    "${": (re.compile(r"\$\{(?:[^{}()'\"`\\]|\{\w+\})*\}"), "within ${...}"),
    "$'": (re.compile(r"\$'[^'\\]*(?:\\[^'][^'\\]*)*'"), "within $'...'"),
    "<<": (re.compile(r"(?!)"), "in a here-document"),
}
"""By how each starts: what all shells agree is the whole of it, and its name."""
_WITHIN_DOUBLE_QUOTES = ("`", "$((", "$[", "${")

Quote = Literal["", "'", '"']


@dataclass(frozen=True)
class Place:
    placeholder: re.Match[str]
    quote: Quote
    hazard: str | None = None
    """Why no quoting is sure to keep a value as text here, such as "within backticks"."""


@dataclass
class _Level:
    """The whole command, or what one pair of parentheses holds."""

    quote: Quote = ""
    words: list[str] = field(default_factory=lambda: [""])
    """Those of the current simple command, without quotes. The last is unfinished."""
    is_in_word: bool = False

    def add(self, text: str) -> None:
        self.words[-1] += text
        self.is_in_word = True

    def end_word(self) -> None:
        if self.is_in_word:
            self.words.append("")
        self.is_in_word = False

    def end_command(self) -> None:
        self.end_word()
        if "[[" not in self.words or "]]" in self.words:  # Within a test, && and || end nothing.
            self.words = [""]

    @property
    def hazard(self) -> str | None:
        *before, current = self.words
        names = [PurePosixPath(word).name for word in before]
        if found := next((name for name in names if name in _EVALUATE | _CALCULATE), None):
            return f"after `{found}`"
        shell = next((name for name in names if name in POSIX_SHELLS), None)
        options = [word for word in before[-2:] if word != "--"][-1:]
        if shell and any(word.startswith("-") for word in options) and any(map(_is_dash_c, before)):
            return f"in the script of `{shell} -c`"
        if before[-1:] == ["-v"] and {"printf", "test", "["} & set(names):
            return "as a variable's name"
        if re.fullmatch(r"\w*\[[^]]*", current) and not self.quote:
            return "within [...]"
        return "after >&" if ">&" in current or before[-1:] == [">&"] else None


def places(command: str, placeholder: re.Pattern[str]) -> Iterator[Place]:
    """Each match of `placeholder` that is not escaped, in a comment, or part of `${name}`."""
    levels, at = [_Level()], 0
    while at < len(command):
        level, character = levels[-1], command[at]
        if found := placeholder.match(command, at):
            hazard = next(filter(None, (each.hazard for each in levels)), None)
            yield Place(found, level.quote, hazard)
            level.add(found[0])
            at = found.end()
        elif level.quote == "'":
            if character == "'":
                level.quote = ""
            else:
                level.add(character)
            at += 1
        elif character == "\\":
            if command[at + 1 : at + 2] != "\n":
                level.add(command[at + 1 : at + 2])
            at += 2
        elif command.startswith(("$$", "<<<"), at):
            level.add("$")
            at += 2 if character == "$" else 3
        elif opening := _opaque_at(command, at, level.quote):
            whole, name = _OPAQUE[opening]
            found = whole.match(command, at)
            end = found.end() if found else len(command)
            hazard = name if found else f"{name}, or after that"
            yield from (Place(each, "", hazard) for each in placeholder.finditer(command, at, end))
            level.add("$")
            at = end
        elif command.startswith("$(", at):
            level.add("$")
            levels.append(_Level())
            at += 2
        elif level.quote or character in "'\"":
            if not level.quote:
                level.quote = '"' if character == '"' else "'"
            elif character == '"':
                level.quote = ""
            level.add("" if character == '"' or level.quote == "'" else character)
            at += 1
        elif character == "#" and not level.is_in_word:
            at = (command + "\n").index("\n", at)
        elif len(levels) > 1 and level.words[-1] == "case" and character.isspace():
            hazard = "after a `case` within parentheses"  # Its patterns end in a ) that closes nothing.
            yield from (Place(each, "", hazard) for each in placeholder.finditer(command, at))
            return
        else:
            _read_unquoted(command, at, levels)
            at += 1


def _read_unquoted(command: str, at: int, levels: list[_Level]) -> None:
    level, character = levels[-1], command[at]
    if character == "(":
        levels.append(_Level())
    elif character == ")" and len(levels) > 1:
        levels.pop()
    elif character == "&" and command[at - 1 : at] in ("<", ">"):
        level.add(">&")
    elif character in ";&|\n)":
        level.end_command()
    elif character in " \t<>":
        level.end_word()
    else:
        level.add(character)


def _opaque_at(command: str, at: int, quote: Quote) -> str | None:
    openings = _WITHIN_DOUBLE_QUOTES if quote else _OPAQUE
    return next((opening for opening in openings if command.startswith(opening, at)), None)


def _is_dash_c(word: str) -> bool:
    return bool(re.fullmatch("-[a-z]*c[a-z]*", word))
