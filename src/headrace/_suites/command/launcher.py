"""Running a program once. `native/launcher/launcher.cpp` starts it and takes its figures."""

import fcntl
import functools
import os
import select
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

NOT_FOUND = 127
"""The status with which a shell says that it found no such program."""

_LAUNCHER = f"{__package__}.headrace_launcher"  # No module, but installed and found as one is.
_CANNOT_EXECUTE = 126
_PIPE_BYTES = 1 << 20
_KEPT_BYTES = 1 << 16
_MILLISECONDS_BETWEEN_READS = 2


@dataclass(frozen=True)
class Execution:
    """One run of a program, with the children that it waited for."""

    seconds: float
    user: float
    system: float
    peak_memory: int
    """The most that any one of its processes had resident."""
    status: int
    """Negative for a signal."""
    errors: str
    """The end of its stderr."""
    group: int | None = None
    """Its process group, if it left something running in the background."""

    @property
    def ending(self) -> str:
        if self.status >= 0:
            return f"exited with status {self.status}"
        return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"


@functools.cache
def launcher() -> str:
    """Raises ValueError if it was not built."""
    spec = find_spec(_LAUNCHER)
    if not (spec and spec.origin):
        raise ValueError("the program that starts commands was not built; install Headrace again")
    return spec.origin


def execute(
    arguments: Sequence[str], environment: Mapping[str, str], stdin: str | None = None, stdout: str = "null"
) -> Execution:
    """`stdout` is "null", "pipe", "inherit" or a file's path. Raises OSError for a file it cannot open."""
    with ExitStack() as opened:
        source = opened.enter_context(Path(stdin or os.devnull).open("rb"))
        streams = {"null": subprocess.DEVNULL, "pipe": subprocess.PIPE, "inherit": None}
        sink = streams[stdout] if stdout in streams else opened.enter_context(Path(stdout).open("wb"))
        report, their_report = os.pipe()
        opened.callback(os.close, report)
        try:
            process = subprocess.Popen(
                [launcher(), str(their_report), *arguments],
                stdin=source,
                stdout=sink,
                stderr=subprocess.PIPE,
                pass_fds=[their_report],
                env=environment,
            )
        finally:
            os.close(their_report)
        with process:
            errors = _drain(process, report, shows_errors=stdout == "inherit")
        return _execution(os.read(report, 4096).decode().split(), arguments[0], errors, process.returncode)


def _drain(process: subprocess.Popen[bytes], report: int, shows_errors: bool) -> str:
    """Empties the program's pipes until the report comes, and returns the end of its stderr.

    The pipes' own end is no sign: a child in the background may hold them open.
    """
    assert process.stderr
    errors, kept = process.stderr.fileno(), b""
    with suppress(OSError):  # The system may allow less.
        fcntl.fcntl(errors, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    everything, urgent = select.poll(), select.poll()
    everything.register(errors, select.POLLIN)
    for pipe in [report, *([process.stdout.fileno()] if process.stdout else [])]:
        everything.register(pipe, select.POLLIN)
        urgent.register(pipe, select.POLLIN)
    with Path(os.devnull).open("wb") as nowhere:
        while True:
            ready = {pipe for pipe, _ in everything.poll()}
            for pipe in ready - {report, errors}:
                if not os.splice(pipe, nowhere.fileno(), _PIPE_BYTES):
                    everything.unregister(pipe)
                    urgent.unregister(pipe)
            if errors in ready:
                if not (data := os.read(errors, _PIPE_BYTES)):
                    everything.unregister(errors)
                if shows_errors:
                    sys.stderr.buffer.write(data)
                    sys.stderr.buffer.flush()
                kept = (kept + data)[-_KEPT_BYTES:]
                if len(data) < _KEPT_BYTES:  # Waking at each small write would slow the program.
                    urgent.poll(_MILLISECONDS_BETWEEN_READS)
            if report in ready:
                return _after_the_cut(kept).decode(errors="replace")


def _after_the_cut(kept: bytes) -> bytes:
    """Without the line that was cut, which may begin with half of a secret."""
    return kept if len(kept) < _KEPT_BYTES else kept.partition(b"\n")[2].strip()


def _if_alive(group: int) -> int | None:
    try:
        os.killpg(group, 0)
    except OSError:
        return None
    return group


def _execution(report: list[str], program: str, errors: str, own_status: int) -> Execution:
    match report:
        case ["ran", seconds, user, system, peak, status, group]:
            code = os.waitstatus_to_exitcode(int(status))
            return Execution(
                float(seconds), float(user), float(system), int(peak), code, errors, _if_alive(int(group))
            )
        case ["error", number, *_]:
            error = OSError(int(number), os.strerror(int(number)))
            code = NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_EXECUTE
            return Execution(0, 0, 0, 0, code, f"{program}: {error.strerror}")
    raise OSError(f"the program that starts commands ended with status {own_status} and no report")
