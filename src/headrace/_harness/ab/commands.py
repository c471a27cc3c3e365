"""Running git and set-up commands, so that none outlives an interruption."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from headrace._harness.project import git_environment
from headrace._results.errors import InputError

_SECONDS_TO_STOP = 5.0
_SECONDS_BETWEEN_READS = 0.05


@dataclass(frozen=True)
class Finished:
    """A command's exit status, stdout and stderr."""

    status: int
    output: str
    errors: str

    @property
    def last_words(self) -> str:
        lines = (self.errors.strip() or self.output.strip()).splitlines()
        return lines[-1][-300:] if lines else "it printed nothing"


def git(*arguments: str | Path) -> Finished:
    """Run git in the current folder, without the repository's hooks."""
    try:
        return execute(["git", "-c", f"core.hooksPath={os.devnull}", *arguments])
    except FileNotFoundError:
        raise InputError("git is not installed; install it, or give --old and --new two folders") from None


def execute(
    command: Sequence[str | Path], folder: Path | None = None, show: Callable[[bytes], None] | None = None
) -> Finished:
    """Run a command to its end, and then end what it left running. `show` gets its output as it comes."""
    # Files and not pipes, which a child in the background would hold open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output if show else errors,
            start_new_session=True,
        )
        try:
            with if_killed('kill -s KILL -- "-$1"', str(process.pid)):
                status = _follow(process, output.fileno(), show) if show else process.wait()
        finally:
            _stop(process)
        output.seek(0)
        errors.seek(0)
        return Finished(status, os.fsdecode(output.read()).removesuffix("\n"), os.fsdecode(errors.read()))


def _follow(process: subprocess.Popen[bytes], output: int, show: Callable[[bytes], None]) -> int:
    shown = 0
    while True:
        status = process.poll()
        news = os.pread(output, os.fstat(output).st_size - shown, shown)
        show(news)
        shown += len(news)
        if status is not None:
            return status
        time.sleep(_SECONDS_BETWEEN_READS)


@contextmanager
def if_killed(script: str, argument: str | Path) -> Iterator[None]:
    """Have a shell run `script` if this process dies within the block, as by `kill -9`."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"read -r _ || {{ {script}; }}", "headrace", argument],
        env=git_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"\n")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End a command's process group, with SIGTERM first so that git can remove its locks."""
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_SECONDS_TO_STOP)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
