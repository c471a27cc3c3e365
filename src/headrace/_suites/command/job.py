"""One command at one value of each parameter, with all that runs around it."""

import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

import headrace as hr
from headrace._suites.command.launcher import NOT_FOUND, Execution, execute
from headrace._suites.command.shell import Shell

_LINES_IN_A_REASON = 3
_LINES_KEPT = 40


class CommandError(Exception):
    """A command did not do its work. `detail` is the end of its stderr."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


@dataclass(frozen=True)
class Job:
    """It travels to trials as JSON. Commands keep their placeholders, and paths have theirs filled."""

    command: str
    values: dict[str, str] = field(default_factory=dict)
    shell: str = "default"
    prepare: str | None = None
    setup: str | None = None
    cleanup: str | None = None
    warmup: int = 0
    min_runs: int = 1
    max_runs: int | None = None
    stdin: str | None = None
    stdout: str = "null"
    ignore_failure: bool = False
    ok_statuses: list[int] = field(default_factory=list)
    results: str | None = None
    """The file whose cases are judged: a path, "stdout", or "{results}" for one of our own."""

    @cached_property
    def environment(self) -> Mapping[str, str]:
        return hr.user_environment()

    @cached_property
    def _groups(self) -> list[int]:
        return []

    def arguments(self, command: str) -> list[str]:
        """Raises ValueError if a value cannot be put into it."""
        return Shell.named(self.shell).arguments(command, self.values)

    @contextmanager
    def set_up(self) -> Iterator[None]:
        """The clean-up also follows a failure. After it, what commands left in the background is ended."""
        try:
            self.run_untimed("--setup", self.setup)
            yield
        except CommandError:
            with suppress(CommandError):
                self.run_untimed("--cleanup", self.cleanup)
            raise
        else:
            self.run_untimed("--cleanup", self.cleanup)
        finally:
            while self._groups:
                with suppress(OSError):
                    os.killpg(self._groups.pop(), signal.SIGKILL)

    def run(self) -> Execution:
        """Runs the command once. Raises CommandError unless its exit status is welcome."""
        done = self._execute(self.arguments(self.command), self.stdin, self.stdout)
        is_ignored = self.ignore_failure and done.status != NOT_FOUND  # That would time an error message.
        if done.status and not is_ignored and done.status not in self.ok_statuses:
            raise _failure("it", done)
        return done

    def run_untimed(self, flag: str, command: str | None) -> None:
        if command:
            done = self._execute(
                self.arguments(command), None, "inherit" if self.stdout == "inherit" else "null"
            )
            if done.status:
                raise _failure(f"its {flag} command", done)

    def run_empty_shell(self) -> Execution:
        """The shell with nothing to do but to take the parameters' values."""
        done = self._execute(Shell.named(self.shell).without_work(self.command, self.values), None, "null")
        if done.status:
            raise _failure("its shell, given nothing to do,", done)
        return done

    def _execute(self, arguments: list[str], stdin: str | None, stdout: str) -> Execution:
        try:
            done = execute(arguments, self.environment, stdin, stdout)
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            raise CommandError(f"{place}{error.strerror or error}") from None
        if done.group:
            self._groups.append(done.group)
        return done


def _failure(subject: str, done: Execution) -> CommandError:
    """It quotes whole lines, since half of a secret would not be recognised and masked."""
    lines = [line for line in done.errors.splitlines() if line.strip()]
    last_words = " / ".join(line.strip() for line in lines[-_LINES_IN_A_REASON:])
    reason = f"{subject} {done.ending}" + (f": {last_words}" if lines else "")
    return CommandError(reason, "\n".join(lines[-_LINES_KEPT:]))
