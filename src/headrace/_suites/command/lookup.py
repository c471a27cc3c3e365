"""Finding out, without running a command, that its program does not exist."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from headrace._suites.command.job import CommandError, Job
from headrace._suites.command.launcher import execute
from headrace._suites.command.shell import Shell, fill

_ASSIGNMENT = re.compile(r"\w+=")
_PLAIN_NAME = re.compile(r"(?!-)[\w.+/ -]+")


def what_is_missing(job: Job) -> str | None:
    """The message for a program or an input that is not there, even after the commands that may make it."""
    shell = Shell.named(job.shell)
    if shell.words and not _is_program(shell.words[0], job):
        return f"--shell: {shell.words[0]}: no such program; install it, or name another"
    first = job.setup or job.prepare
    if first and (missing := _missing_program(first, job)):
        return f"{'--setup' if job.setup else '--prepare'}: {missing}"
    if (missing := _missing_for_the_command(job)) and first:
        try:
            with job.set_up():
                job.run_untimed("--prepare", job.prepare)
                return _missing_for_the_command(job)
        except CommandError:  # A trial will report that.
            return None
    return missing


def _missing_for_the_command(job: Job) -> str | None:
    if job.stdin and not Path(job.stdin).exists():
        return f"--stdin: {job.stdin}: no such file"
    missing = _missing_program(job.command, job)
    return missing and f"--cmd: {missing}"


def _missing_program(command: str, job: Job) -> str | None:
    shell = Shell.named(job.shell)
    if not shell.words:
        lacking = [name for name in job.arguments(command)[:1] if not _is_program(name, job)]
    elif shell.is_posix:
        names = [fill(name, job.values) for name in _first_programs(command)]
        lacking = [name for name in names if _PLAIN_NAME.fullmatch(name) and not _is_known(name, shell, job)]
    else:
        return None
    if not lacking:
        return None
    remedy = (
        "correct the path, or build it with --setup" if "/" in lacking[0] else "install it, or give its path"
    )
    return f"{lacking[0]}: command not found; {remedy}"


def _first_programs(command: str) -> Iterator[str]:
    """Those of the first pipeline. What comes later may depend on it, as in `make && ./program`."""
    first_line = command.strip().partition("\n")[0]
    if re.search(r"[()`]|\$\{|\bPATH=|<<|['\"\\]\||\bcase\b", first_line):
        return
    words = shlex.shlex(first_line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    is_at_start = True
    with suppress(ValueError):  # A quote that goes on in the next line.
        for word in words:
            if word in (";", "&", "&&", "||", "{"):
                return
            if is_at_start and not _ASSIGNMENT.match(word) and not word.isdigit():
                yield word
            is_at_start = word == "|" or (is_at_start and bool(_ASSIGNMENT.match(word)))


def _is_program(name: str, job: Job) -> bool:
    if "/" in name:
        return Path(name).exists()
    return bool(shutil.which(name, path=job.environment.get("PATH", os.defpath)))


def _is_known(name: str, shell: Shell, job: Job) -> bool:
    """Only the shell knows its built-in commands."""
    if _is_program(name, job) or "/" in name:
        return _is_program(name, job)
    return execute([*shell.words, "-c", f"command -v {shlex.quote(name)}"], job.environment).status == 0
