"""What the commands put on record: the name of a new result file, and the command line."""

import shlex
import sys
from pathlib import Path

from headrace._results.errors import InputError
from headrace._results.file import new_file


def result_file(target: str, given: Path | None) -> Path:
    """The file that `-o` names, or else a new one."""
    if given and given.suffix == ".py":
        raise InputError(f"-o {given}: results are JSON and would replace this source file; name a .json")
    if given and given.suffix in (".csv", ".md"):
        raise InputError(f"-o {given}: results are JSON; name a .json, and redirect what --format prints")
    return given or new_file(target)


def command_line() -> str:
    """Without the values of --env, which may be secrets."""
    words = ["headrace", *sys.argv[1:]]
    for index, word in enumerate(words):
        if words[index - 1] == "--env" or word.startswith("--env="):
            words[index] = "=".join(word.split("=")[: 1 + word.startswith("--env=")])
    return shlex.join(words)
