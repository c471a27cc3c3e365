"""Which hosts take part in a run: one agent on each, and only hosts of one kind."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from headrace._harness.cluster.dask_task import Identity
from headrace._harness.cluster.host import OTHER_HEADRACE, Host, Shared
from headrace._harness.cluster.host_matching import HostProfile, code_digest, commonest
from headrace._harness.cluster.scheduler import Link, Scheduler
from headrace._harness.machine import difference
from headrace._results.run import Machine

_SECONDS_FOR_LATECOMERS = 5.0  # A worker that is busy or frozen must not hold up the choice of a kind.
_MOST_AGENTS = 3  # On one worker: one whose agents keep ending by themselves is broken.


@dataclass
class _Post:
    """One host, and the worker that reaches it."""

    host: Host
    link: Link
    admitted: bool = False


class HostPool:
    def __init__(self, scheduler: Scheduler, like: Machine | None, say: Callable[[str], None]) -> None:
        self.shared = Shared()
        self.kind: HostProfile | None = None
        """What the hosts have in common, and what a new one must be like."""
        self.trouble: str | None = None
        """The latest reason for which a host is not in the run."""
        self._scheduler, self._like, self._say = scheduler, like, say
        self._code = code_digest()
        self._workers: dict[str, Identity | None] = {}
        """Each one's host, its name and the worker's cores; None for a worker that is of no use."""
        self._asked: dict[str, Future[Identity | str]] = {}
        self._posts: dict[str, _Post] = {}
        self._failures: Counter[str] = Counter()
        self._crowded: set[str] = set()
        self._choose_by = math.inf

    @property
    def hosts(self) -> list[Host]:
        posts = list(self._posts.values())  # In one step, since tasks ask while `refresh` runs.
        return [post.host for post in posts if post.admitted and not post.host.lost]

    @property
    def is_starting(self) -> bool:
        """Whether an agent is on its way. It may have to wait for the tasks of others."""
        return bool(self._asked) or any(not post.admitted for post in self._posts.values())

    @property
    def none_will_do(self) -> bool:
        """Whether the run has found workers to begin on, and has had to leave out every one."""
        return not self.kind and bool(self._workers) and not any(self._workers.values())

    def refresh(self) -> None:
        with self._scheduler.in_touch():
            present = self._scheduler.workers()
            self._drop_lost(present)
            self._meet(present)
            self._open_agents(present)
        self._admit()

    def _drop_lost(self, present: set[str]) -> None:
        for identity, post in list(self._posts.items()):
            host, worker = post.host, post.link.worker
            if failure := post.link.failure() if worker in present else "its worker is gone":
                cause = f"{failure}: {host.last_words}" if host.last_words else failure
                host.lose(f"{host.name} is lost: {cause}")
            if host.lost:
                if post.admitted or host.lost != self.trouble:  # Each try at a broken worker ends alike.
                    self._report(host.lost)
                post.link.close()
                del self._posts[identity]
                self._failures[worker] += not host.runs_a_benchmark
                if self._failures[worker] >= _MOST_AGENTS:
                    self._workers[worker] = None
                for other, known in self._workers.items():
                    if host.dismissed and known and known[0] == identity:
                        self._workers[other] = None

    def _meet(self, present: set[str]) -> None:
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

    def _open_agents(self, present: set[str]) -> None:
        usable = [(known, worker) for worker in present if (known := self._workers.get(worker))]
        for (identity, name, _), worker in sorted(usable, key=lambda each: (-each[0][2], each)):
            if post := self._posts.get(identity):
                if post.link.worker != worker and identity not in self._crowded:
                    self._crowded.add(identity)
                    self._say(f"{name} has several workers, but runs one trial at a time")
            else:
                link = self._scheduler.link(worker)
                host = Host(name, link.tell, self.shared)
                self._scheduler.listen(link, host.hear)
                link.open()
                self._posts[identity] = _Post(host, link)

    def _admit(self) -> None:
        waiting = [post for post in self._posts.values() if not post.admitted and not post.host.lost]
        fit = []
        for post in waiting:
            if (profile := post.host.profile) and (reason := self._unfit(profile)):
                post.host.dismiss(reason)
            elif profile:
                fit.append((post, profile))
        if not fit:
            return
        self._choose_by = min(self._choose_by, time.monotonic() + _SECONDS_FOR_LATECOMERS)
        has_heard_all = not self._asked and all(post.host.profile for post in waiting)
        if not (self.kind or has_heard_all or time.monotonic() >= self._choose_by):
            return
        self.kind = self.kind or commonest([profile for _, profile in fit])
        for post, profile in fit:
            if reason := profile.unlike(self.kind):
                post.host.dismiss(f"it is unlike the run's other hosts, with {reason}")
            else:
                post.admitted, self.kind = True, self.kind.joined_by(profile)
        if names := [post.host.name for post, _ in fit if post.admitted]:
            self._say(f"running on {', '.join(sorted(names))}")

    def _unfit(self, profile: HostProfile) -> str | None:
        if profile.code != self._code:
            return OTHER_HEADRACE
        if self._like and (found := difference(profile.machine, self._like)):
            return f"it is unlike the machine on which the run began, with {found}"
        return None

    def _report(self, trouble: str) -> None:
        self.trouble = trouble
        self._say(trouble)
