"""Trials that are forks of a worker which has done their slow imports."""

import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from headrace._harness import linux

_LEFT_WELL = 77  # Not 0, with which a benchmark may exit before it has reported.


def is_safe_to_fork() -> bool:
    """Whether a fork would lose no thread. Some libraries, such as OpenBLAS, end theirs before a fork."""
    if linux.thread_count() > 1:
        with warnings.catch_warnings(action="ignore"):  # Python warns of just what this looks for.
            if (fork := os.fork()) == 0:
                os._exit(0)
        os.waitpid(fork, 0)
    return linux.thread_count() == 1


def fork_trial() -> bool:
    """Gives True in the fork, and False here once the fork has left well.

    If the fork dies in any other way, this process dies in the same way.
    """
    if (fork := os.fork()) == 0:
        os.setsid()
        linux.die_with_parent()
        return True
    os.waitid(os.P_PID, fork, os.WEXITED | os.WNOWAIT)  # Until it is reaped, its id cannot be another's.
    with suppress(ProcessLookupError):
        os.killpg(fork, signal.SIGKILL)  # What it left running would disturb the next trial.
    status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    if status == _LEFT_WELL:
        return False
    if status < 0:
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def leave_fork() -> NoReturn:
    """End a trial's fork without running the exit handlers, which belong to the worker."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(_LEFT_WELL)
