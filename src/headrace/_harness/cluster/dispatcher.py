"""Handing tasks to the hosts that are free, and a lost host's task to another."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from headrace._harness.cluster.host import Host, HostLostError
from headrace._harness.cluster.host_pool import HostPool
from headrace._results.errors import InputError

Work = Callable[[Host], None]

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_START = 10.0
_MOST_HOSTS = 10_000  # Threads start only as they are needed.


class Dispatcher:
    """Each task has a thread, while the caller's watches the cluster."""

    def __init__(self, pool: HostPool, address: str, patience: float, say: Callable[[str], None]) -> None:
        self._most_hosts = _MOST_HOSTS
        self._pool, self._address, self._patience, self._say = pool, address, patience, say
        self._next_look = 0.0
        self._latest: Host | None = None

    @property
    def hosts(self) -> list[Host]:
        """Those that may be given tasks. The latest to have had one comes first, as it is prepared."""
        return sorted(self._pool.hosts, key=lambda host: host is not self._latest)[: self._most_hosts]

    def use_one_host(self) -> None:
        if self._most_hosts > 1:
            self._say("one host runs all the trials, since they share something that is outside it")
        self._most_hosts = 1

    def share(self, tasks: Sequence[Work]) -> None:
        """Returns when each has run to its end on some host."""
        self._supervise(deque(tasks), [])

    def each(self, hosts: Sequence[Host], task: Work) -> None:
        """Run a task on each of these hosts that is still there."""
        self._supervise(deque(), [(host, task) for host in hosts])

    def _supervise(self, due: deque[Work], bound: list[tuple[Host, Work]]) -> None:
        running: dict[Future[None], tuple[Host, Work | None]] = {}
        with ThreadPoolExecutor(_MOST_HOSTS) as threads:
            try:
                for host, task in bound:
                    running[threads.submit(self._in_turn, host, task)] = host, None
                while due or running:
                    self._look()
                    if not running:
                        self._wait_for_a_host()
                    busy = {host for host, _ in running.values()}
                    for host in [host for host in self.hosts if host not in busy][: len(due)]:
                        task, self._latest = due.popleft(), host
                        running[threads.submit(self._in_turn, host, task)] = host, task
                    for ended in wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                        _, again = running.pop(ended)
                        if not isinstance(ended.exception(), HostLostError):
                            ended.result()
                        elif again:
                            due.appendleft(again)
            except BaseException:
                for host in [*self._pool.hosts, *(host for host, _ in running.values())]:
                    host.lose("the run has stopped")
                raise

    def _in_turn(self, host: Host, task: Work) -> None:
        with self._pool.shared.turn:
            task(host)

    def _look(self) -> None:
        if time.monotonic() >= self._next_look:
            self._pool.refresh()
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS

    def _wait_for_a_host(self) -> None:
        """An agent that is starting is waited for without a limit: it may be in line behind another run."""
        pool, began, said = self._pool, time.monotonic(), False
        while not self.hosts:
            waited = time.monotonic() - began
            if not pool.is_starting and (pool.none_will_do or waited > self._patience):
                raise InputError(f"--cluster {self._address}: no host to run on: {self._why_none()}")
            idle = f"waiting up to {self._patience:g} s for a worker"
            if not said and waited > (_SECONDS_TO_START if pool.is_starting else 0):
                self._say("waiting for a host that is busy or slow to start" if pool.is_starting else idle)
                said = True
            time.sleep(_SECONDS_BETWEEN_LOOKS / 5)
            pool.refresh()

    def _why_none(self) -> str:
        trouble, in_time = self._pool.trouble, f"within {self._patience:g} s; raise --timeout"
        if trouble and self._pool.none_will_do:
            return trouble
        return f"{trouble}, and no other worker came {in_time}" if trouble else f"no worker came {in_time}"
