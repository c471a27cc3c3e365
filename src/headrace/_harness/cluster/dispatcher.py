"""Handing tasks to the hosts that are free, and a lost host's task to another.

Dask's own retries will not do: they count tasks, and not trials.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from headrace._harness.cluster.host import Host, HostLostError
from headrace._harness.cluster.host_pool import HostPool
from headrace._results.errors import InputError

HostTask = Callable[[Host], object]

_SECONDS_BETWEEN_REFRESHES = 0.25
_SECONDS_TO_START = 10.0
_MOST_HOSTS = 10_000  # Threads start only as they are needed.


class Dispatcher:
    """Runs each task in a thread of its own, while the calling thread watches the cluster."""

    def __init__(self, pool: HostPool, address: str, patience: float, say: Callable[[str], None]) -> None:
        self._most_hosts = _MOST_HOSTS
        self._pool, self._address, self._patience, self._say = pool, address, patience, say
        self._next_refresh = 0.0
        self._latest: Host | None = None

    @property
    def hosts(self) -> list[Host]:
        """Those that may be given tasks. The latest to have had one comes first, as it is prepared."""
        return sorted(self._pool.hosts, key=lambda host: host is not self._latest)[: self._most_hosts]

    def use_one_host(self) -> None:
        """Give all further tasks to one host, for as long as it lasts."""
        if self._most_hosts > 1:
            self._say("one host runs all the trials, since they share something that is outside it")
        self._most_hosts = 1

    def share(self, tasks: Sequence[HostTask]) -> None:
        """Run each task to its end on some host."""
        self._run(deque(tasks), [])

    def run_on_each(self, hosts: Sequence[Host], task: HostTask) -> None:
        """Run a task on each of these hosts that is still there."""
        self._run(deque(), [(host, task) for host in hosts])

    def _run(self, due: deque[HostTask], bound: list[tuple[Host, HostTask]]) -> None:
        """Give the `due` tasks to free hosts. Those that are `bound` to a host are lost with it."""
        running: dict[Future[None], tuple[Host, HostTask | None]] = {}
        with ThreadPoolExecutor(_MOST_HOSTS) as threads:
            try:
                for host, task in bound:
                    running[threads.submit(self._in_turn, host, task)] = host, None
                while due or running:
                    self._refresh_if_due()
                    if not running:
                        self._wait_for_a_host()
                    busy = {host for host, _ in running.values()}
                    free = [host for host in self.hosts if host not in busy]
                    for host in free[: len(due)]:
                        task, self._latest = due.popleft(), host
                        running[threads.submit(self._in_turn, host, task)] = host, task
                    for ended in wait(running, _SECONDS_BETWEEN_REFRESHES, FIRST_COMPLETED).done:
                        _, again = running.pop(ended)
                        if not isinstance(ended.exception(), HostLostError):
                            ended.result()
                        elif again:
                            due.appendleft(again)
            except BaseException:
                for host in [*self._pool.hosts, *(host for host, _ in running.values())]:
                    host.lose("the run has stopped")
                raise

    def _in_turn(self, host: Host, task: HostTask) -> None:
        with self._pool.shared.turn:
            task(host)

    def _refresh_if_due(self) -> None:
        if time.monotonic() >= self._next_refresh:
            self._pool.refresh()
            self._next_refresh = time.monotonic() + _SECONDS_BETWEEN_REFRESHES

    def _wait_for_a_host(self) -> None:
        """An agent that is starting is waited for without a limit: it may be in line behind another run."""
        pool, began, said = self._pool, time.monotonic(), False
        while not self.hosts:
            waited = time.monotonic() - began
            if not pool.is_starting and (pool.none_will_do or waited > self._patience):
                raise InputError(f"--cluster {self._address}: no host to run on: {self._why_none()}")
            if not said and not pool.is_starting:
                self._say(f"waiting up to {self._patience:g} s for a worker")
                said = True
            elif not said and waited > _SECONDS_TO_START:
                self._say("waiting for a host that is busy or slow to start")
                said = True
            time.sleep(_SECONDS_BETWEEN_REFRESHES / 5)
            pool.refresh()

    def _why_none(self) -> str:
        trouble, in_time = self._pool.trouble, f"within {self._patience:g} s; raise --timeout"
        if trouble and self._pool.none_will_do:
            return trouble
        return f"{trouble}, and no other worker came {in_time}" if trouble else f"no worker came {in_time}"
