"""What the commands put on record: the name of a new result file, and the command line."""

import os
import shlex
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from headrace._harness.environment import named_variables
from headrace._results.errors import InputError
from headrace._results.file import new_file
from headrace._results.redaction import Redactor


def result_file(target: str, given: Path | None) -> Path:
    """The file that `-o` names, or else a new one."""
    if given and given.suffix == ".py":
        raise InputError(f"-o {given}: results are JSON and would replace this source file; name a .json")
    if given and given.suffix in (".csv", ".md"):
        raise InputError(f"-o {given}: results are JSON; name a .json, and redirect what --format prints")
    return given or new_file(target)


def command_line() -> str:
    return without_values(["headrace", *sys.argv[1:]])


def without_values(command: Sequence[str]) -> str:
    """A command as text, without the values of --env, which may be secrets."""
    words = list(command)
    for index, word in enumerate(words):
        if words[index - 1] == "--env" or word.startswith("--env="):
            words[index] = "=".join(word.split("=")[: 1 + word.startswith("--env=")])
    return shlex.join(words)


def redactor_for(arguments: Sequence[str]) -> Redactor:
    """For messages about a command line, which may be too wrong to parse."""
    entries = [word for flag, word in pairwise(arguments) if flag == "--env"]
    entries += [word.removeprefix("--env=") for word in arguments if word.startswith("--env=")]
    usable = [entry for entry in entries if entry.find("=") > 0 or entry in os.environ]
    return Redactor(named_variables(usable), [list(arguments), dict(pairwise(arguments))])
