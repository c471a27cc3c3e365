"""Starts a supervisor and its worker as a fork of this process, for a benchmark that no file could import.

Whatever such a trial does to the objects that it inherits, the caller's own stay as they were.
"""

import gc
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress

from headrace._harness import linux
from headrace._harness.api.benchmark import Benchmark
from headrace._harness.worker import discovery
from headrace._harness.worker.serve import serve
from headrace._harness.worker.supervisor import fork_worker


class ForkedSupervisor:
    """A supervisor that is a fork of this process, with the `pid`, `poll` and `wait` of a `Popen`."""

    def __init__(
        self,
        benchmark: Benchmark,
        pipes: tuple[int, int, int],
        output: int,
        parents_ends: Iterable[int],
        env: Mapping[str, str],
        heartbeat: float,
    ) -> None:
        """`pipes` are the supervisor's ends for requests, replies and the lifeline."""
        self._status: int | None = None
        # Python warns of every fork beside other threads. A DataLoader's workers are such forks too.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.pid = os.fork()
        if self.pid:
            return
        try:
            gc.freeze()  # The caller's garbage may have finalisers that act on what the two share.
            os.setsid()
            for pipe in parents_ends:
                os.close(pipe)
            _streams = sys.stdout, sys.stderr  # Kept, since dropping them would write their buffers again.
            _detach(output)
            scratch = tempfile.tempdir = tempfile.mkdtemp(prefix="headrace-")
            os.environ.update(env, TMPDIR=scratch)
            discovery.inherited = benchmark
            fork_worker(*pipes, grace=0, scratch=scratch)
            serve(*pipes[:2], heartbeat)
        finally:
            os._exit(0)  # The caller's program and its exit handlers must not run here.

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int | None:
        return self._reap(0)

    def _reap(self, options: int) -> int | None:
        with suppress(ChildProcessError):  # The caller may reap all children itself.
            if self._status is None and (found := os.waitpid(self.pid, options))[0]:
                self._status = os.waitstatus_to_exitcode(found[1])
        return self._status


def _detach(output: int) -> None:
    """Let go of the caller's signal handlers, its terminal or notebook, and its places in open files."""
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for source, standard in ((nowhere, 0), (nowhere, 1), (output, 2)):
        os.dup2(source, standard)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1, closefd=False) for number in (1, 2))
    linux.unshare_file_positions()
