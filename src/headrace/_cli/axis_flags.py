"""The words of a command line that are not its options: the target, and flags for its axes."""

import re
from collections import deque
from collections.abc import Iterable

from headrace._results.errors import InputError
from headrace._suites import SUITES, axis_name

Flag = tuple[str, str | None]

_ONE_LETTER = re.compile("-([a-z])")


def target_and_flags(
    command: str, words: Iterable[str], assignments: Iterable[str] | None
) -> tuple[str, list[Flag]]:
    """As `split_words`, for a command that cannot do without a target."""
    target, flags = split_words(words, assignments or ())
    if target is None:
        raise InputError(f"{command} needs a TARGET: a suite ({', '.join(SUITES)}) or a FILE.py")
    return target, flags


def split_words(words: Iterable[str], assignments: Iterable[str] = ()) -> tuple[str | None, list[Flag]]:
    """The target and each flag's name and text. `assignments` are the values of `--axis`."""
    target, flags, queue = None, list[Flag](), deque(words)
    while queue:
        word = queue.popleft()
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            stands_alone = not queue or queue[0].startswith("--")
            flags.append((name, value if has_value else None if stands_alone else queue.popleft()))
        elif short := _ONE_LETTER.fullmatch(word):  # An axis of one letter, as in -k EXPRESSION.
            if not queue:
                raise InputError(f"{word}: needs a value")
            flags.append((short[1], queue.popleft()))
        elif word.startswith("-"):
            raise InputError(f"{word}: no such option; an axis takes two dashes, as in -{word}")
        elif target is None:
            target = word
        else:
            raise InputError(
                f"{word}: unexpected after the target {target}; "
                "put a value after its --flag, and join an axis's values with commas"
            )
    for assignment in assignments:
        name, has_value, value = assignment.partition("=")
        if not name or not has_value:
            raise InputError(f"--axis: got {assignment!r}, expected NAME=VALUES")
        flags.append((name, value))
    return target, [(axis_name(target, name), text) for name, text in flags]
