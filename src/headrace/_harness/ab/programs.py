"""Making a side run its own programs and libraries, as `own_tree` does for its imports."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from headrace._harness.ab.trees import Trees
from headrace._results.errors import InputError

_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "CLASSPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def own_search_paths(environment: Mapping[str, str], side: str, trees: Trees) -> dict[str, str]:
    """The search paths that lead into a copy of the code, with the side's own places where it has them.

    Those that a worker does not inherit count too, since a command gets them from `user_environment`.
    """
    variables, found = {**os.environ, **environment}, {}
    for name in _SEARCH_PATHS:
        entries = variables.get(name, "").split(os.pathsep)
        if any(_counterpart(entry, each, trees) for entry in entries for each in trees.sides):
            found[name] = os.pathsep.join(_counterpart(entry, side, trees) or entry for entry in entries)
    return found


def _counterpart(entry: str, side: str, trees: Trees) -> str | None:
    """What the side has in place of an entry that lies in another copy of the code."""
    place = Path(os.path.realpath(entry))
    moved = trees.counterpart(place, side)
    exists = os.path.exists(moved.parent if moved.name == "*" else moved)  # noqa: PTH110 (never raises)
    return str(moved) if Path(entry).is_absolute() and moved != place and exists else None


def check_own_programs(axis: str, commands: Iterable[str], path: str, side: str, trees: Trees) -> None:
    """Refuse a command that leads a side into another copy of the code: both would time the same program.

    `path` is the side's PATH. Data that the side lacks may be named in this way, and so may installed tools.
    """
    for word in (word for command in commands for word in _words(command)):
        named = os.path.expanduser(word) if os.sep in word else shutil.which(word, path=path)  # noqa: PTH111
        if not (named and Path(named).is_absolute() and os.path.exists(named)):  # noqa: PTH110 (never raises)
            continue
        place = Path(named).resolve()
        own = trees.counterpart(place, side)
        is_program = place.is_file() and os.access(place, os.X_OK)
        if own != place and (is_program or own.exists()) and not _is_installed(place, trees):
            relative = os.path.relpath(own, trees.sides[side].folder)
            remedy = relative if relative.partition(os.sep)[0] in (".", "..") else f"./{relative}"
            remedy += "" if own.exists() else ", and build it with --setup"
            raise InputError(
                f"--{axis}: {word} leads out of this side, so both would use the same copy; write {remedy}"
            )


def _words(command: str) -> Iterator[str]:
    """A command's words, and the paths within them, as in `--input=/a` or `sh -c 'cd /a'`."""
    command = re.sub(r"\$HOME\b|\$\{HOME\}", "~", command)
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    with suppress(ValueError):  # The shell will report an open quote.
        for word in words:
            yield word
            yield from re.findall(r"(?<=[\s=:])~?/[^\s=:;&|)'\"]+", f" {word}")


def _is_installed(place: Path, trees: Trees) -> bool:
    """Whether it is in an environment that lies within a copy of the code."""
    inside = (up for up in place.parents if any(root in up.parents for root in trees.roots))
    return any(
        up.name == "node_modules" or any((up / mark).exists() for mark in _ENVIRONMENT_MARKS) for up in inside
    )
