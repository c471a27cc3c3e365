"""Which hosts take part in a run: one agent on each, and only hosts of one kind."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait

from headrace._harness.cluster.dask_task import WorkerInfo
from headrace._harness.cluster.host import OTHER_HEADRACE, Host, SharedState
from headrace._harness.cluster.host_matching import HostProfile, commonest
from headrace._harness.cluster.scheduler import Scheduler
from headrace._harness.machine import difference
from headrace._harness.sources import code_digest
from headrace._results.run import Machine

_SECONDS_FOR_LATECOMERS = 5.0  # A worker that is busy or frozen must not hold up the choice of a kind.
_MOST_AGENTS = 3  # On one worker: one whose agents keep ending by themselves is broken.


class HostPool:
    """Follows Dask's workers as they come and go, whenever it is refreshed."""

    def __init__(self, scheduler: Scheduler, like: Machine | None, say: Callable[[str], None]) -> None:
        """Only hosts `like` that machine are admitted, if one is given. `say` hears who comes and goes."""
        self.shared = SharedState()
        self.kind: HostProfile | None = None
        """What the hosts have in common, and what a new one must be like."""
        self.trouble: str | None = None
        """The latest reason for which a host is not in the run."""
        self._scheduler, self._like, self._say = scheduler, like, say
        self._code = code_digest()
        self._workers: dict[str, WorkerInfo | None] = {}
        """By address. None for a worker that is of no use."""
        self._asked: dict[str, Future[WorkerInfo | str]] = {}
        self._failures: Counter[str] = Counter()
        self._hosts: dict[str, Host] = {}
        self._crowded: set[str] = set()
        """The hosts of which the user has been told that they have several workers."""
        self._choose_by = math.inf

    @property
    def hosts(self) -> list[Host]:
        """Those that are in the run now."""
        hosts = list(self._hosts.values())  # In one step, since tasks ask while `refresh` runs.
        return [host for host in hosts if host.admitted and not host.lost]

    @property
    def is_starting(self) -> bool:
        """Whether an agent is on its way. It may have to wait for the tasks of others."""
        return bool(self._asked) or any(not host.admitted for host in self._hosts.values())

    @property
    def none_will_do(self) -> bool:
        """Whether the run has found workers to begin on, and has had to leave out every one."""
        return not self.kind and bool(self._workers) and not any(self._workers.values())

    def refresh(self) -> None:
        with self._scheduler.still_connected():
            present = self._scheduler.workers()
            self._drop_lost_hosts(present)
            self._identify_new_workers(present)
            self._start_agents()
        self._admit_hosts()

    def _drop_lost_hosts(self, present: set[str]) -> None:
        for host_id, host in list(self._hosts.items()):
            failure = host.link.failure() if host.worker in present else "its worker is gone"
            if failure:
                host.lose(f"{host.name} is lost: {failure}")
            if not host.lost:
                continue
            if host.admitted or host.lost != self.trouble:  # Each try at a broken worker ends alike.
                self._report(host.lost)
            host.link.close()
            del self._hosts[host_id]
            if not host.runs_a_benchmark:
                self._failures[host.worker] += 1
            if self._failures[host.worker] >= _MOST_AGENTS:
                self._workers[host.worker] = None
            for worker, info in self._workers.items():
                if host.dismissed and info and info.host_id == host_id:
                    self._workers[worker] = None

    def _identify_new_workers(self, present: set[str]) -> None:
        for worker in (self._workers.keys() | self._asked.keys()) - present:  # Its address may be used again.
            for known in (self._workers, self._asked, self._failures):
                known.pop(worker, None)
        new = present - self._workers.keys() - self._asked.keys()
        self._asked |= {worker: self._scheduler.identify(worker) for worker in new}
        # A host's largest worker is known only when all have answered.
        wait([self._asked[worker] for worker in new], _SECONDS_FOR_LATECOMERS)
        for worker in [worker for worker, answer in self._asked.items() if answer.done()]:
            answer = self._asked.pop(worker).result()
            self._workers[worker] = None if isinstance(answer, str) else answer
            if isinstance(answer, str):
                self._report(f"the worker at {worker} is left out: {answer}")

    def _start_agents(self) -> None:
        """Start one on each host that has none, through its worker with the most cores."""
        usable = sorted((-info.cores, info, worker) for worker, info in self._workers.items() if info)
        for _, info, worker in usable:
            if info.host_id not in self._hosts:
                self._hosts[info.host_id] = Host(info.host_name, worker, self._scheduler, self.shared)
            elif self._hosts[info.host_id].worker != worker and info.host_id not in self._crowded:
                self._crowded.add(info.host_id)
                self._say(f"{info.host_name} has several workers, but runs one trial at a time")

    def _admit_hosts(self) -> None:
        """Let the hosts of the run's kind in, and dismiss the others. The first to answer choose the kind."""
        waiting = [host for host in self._hosts.values() if not host.admitted and not host.lost]
        fit: dict[Host, HostProfile] = {}
        for host in waiting:
            if (profile := host.profile) and (reason := self._why_unfit(profile)):
                host.dismiss(reason)
            elif profile:
                fit[host] = profile
        if not fit:
            return
        self._choose_by = min(self._choose_by, time.monotonic() + _SECONDS_FOR_LATECOMERS)
        has_heard_all = not self._asked and all(host.profile for host in waiting)
        if not (self.kind or has_heard_all or time.monotonic() >= self._choose_by):
            return
        self.kind = self.kind or commonest(list(fit.values()))
        for host, profile in fit.items():
            if reason := profile.unlike(self.kind):
                host.dismiss(f"it is unlike the run's other hosts, with {reason}")
            else:
                host.admitted, self.kind = True, self.kind.joined_by(profile)
        if names := [host.name for host in fit if host.admitted]:
            self._say(f"running on {', '.join(sorted(names))}")

    def _why_unfit(self, profile: HostProfile) -> str | None:
        if profile.code != self._code:
            return OTHER_HEADRACE
        if self._like and (found := difference(profile.machine, self._like)):
            return f"it is unlike the machine on which the run began, with {found}"
        return None

    def _report(self, trouble: str) -> None:
        self.trouble = trouble
        self._say(trouble)
