"""Which hosts take part in a run: one station on each, and only hosts of one kind."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from headrace._harness.cluster.host import Host, Shared
from headrace._harness.cluster.likeness import Facts, code_digest, commonest
from headrace._harness.cluster.scheduler import Link, Scheduler
from headrace._harness.machine import difference
from headrace._results.run import Machine

_SECONDS_FOR_LATECOMERS = 5.0  # A worker that is busy with other tasks must not hold up the choice of a kind.
_MOST_STATIONS = 3  # On one worker: one whose stations keep ending is broken.


@dataclass
class _Post:
    """One host, and the worker that reaches it."""

    host: Host
    link: Link
    admitted: bool = False


class Roster:
    def __init__(self, scheduler: Scheduler, like: Machine | None, say: Callable[[str], None]) -> None:
        self.shared = Shared()
        self.kind: Facts | None = None
        """The facts of the host that all others must be like."""
        self.trouble: str | None = None
        """The latest reason for which a host is not in the run."""
        self._scheduler, self._like, self._say = scheduler, like, say
        self._code = code_digest()
        self._workers: dict[str, tuple[str, str, int] | None] = {}
        """Each one's host, its name and the worker's cores; None for a worker that is of no use."""
        self._posts: dict[str, _Post] = {}
        self._stations: Counter[str] = Counter()
        self._crowded: set[str] = set()
        self._choose_by = math.inf

    @property
    def hosts(self) -> list[Host]:
        return [post.host for post in self._posts.values() if post.admitted and not post.host.lost]

    @property
    def is_starting(self) -> bool:
        """Whether a station is on its way. It may have to wait for the tasks of others."""
        return any(not post.admitted for post in self._posts.values())

    def refresh(self) -> None:
        present = self._scheduler.workers()
        self._drop_lost(present)
        self._meet(present)
        self._open_stations(present)
        self._admit()

    def dismiss(self, host: Host, reason: str) -> None:
        """For good. Tasks call this too, so it leaves the rest to `refresh`."""
        host.lose(f"{host.name} is left out: {reason}")
        host.dismissed = True

    def _drop_lost(self, present: set[str]) -> None:
        for identity, post in list(self._posts.items()):
            host, worker = post.host, post.link.worker
            if failure := post.link.failure() if worker in present else "its worker is gone":
                cause = f"{failure}: {host.last_words}" if host.last_words else failure
                host.lose(f"{host.name} is lost: {cause}")
            if host.lost:
                self._report(host.lost)
                post.link.close()
                del self._posts[identity]
                for other, known in self._workers.items():
                    if host.dismissed and known and known[0] == identity:
                        self._workers[other] = None

    def _meet(self, present: set[str]) -> None:
        if new := present - self._workers.keys():
            for worker, answer in self._scheduler.identify(new).items():
                self._workers[worker] = None if isinstance(answer, str) else answer
                if isinstance(answer, str):
                    self._report(f"the worker at {worker} is left out: {answer}")

    def _open_stations(self, present: set[str]) -> None:
        usable = [(known, worker) for worker in present if (known := self._workers.get(worker))]
        for (identity, name, _), worker in sorted(usable, key=lambda each: (-each[0][2], each)):
            if post := self._posts.get(identity):
                if post.link.worker != worker and identity not in self._crowded:
                    self._crowded.add(identity)
                    self._say(f"{name} has several workers, but runs one trial at a time")
            elif self._stations[worker] < _MOST_STATIONS:
                self._stations[worker] += 1
                link = self._scheduler.link(worker)
                host = Host(name, link.tell, self.shared)
                self._scheduler.listen(link, host.hear)
                link.open()
                self._posts[identity] = _Post(host, link)

    def _admit(self) -> None:
        waiting = [post for post in self._posts.values() if not post.admitted and not post.host.lost]
        fit = []
        for post in waiting:
            if (facts := post.host.facts) and (reason := self._unfit(facts)):
                self.dismiss(post.host, reason)
            elif facts:
                fit.append((post, facts))
        if not fit:
            return
        self._choose_by = min(self._choose_by, time.monotonic() + _SECONDS_FOR_LATECOMERS)
        has_heard_all = all(post.host.facts for post in waiting)
        if not (self.kind or has_heard_all or time.monotonic() >= self._choose_by):
            return
        self.kind = self.kind or commonest([facts for _, facts in fit])
        for post, facts in fit:
            if reason := facts.unlike(self.kind):
                self.dismiss(post.host, f"it is unlike the run's other hosts, with {reason}")
            else:
                post.admitted = True
        if names := [post.host.name for post, _ in fit if post.admitted]:
            self._say(f"running on {', '.join(sorted(names))}")

    def _unfit(self, facts: Facts) -> str | None:
        if facts.code != self._code:
            return "its Headrace is not the same as this one; install the same on both"
        if self._like and (found := difference(facts.machine, self._like)):
            return f"it is unlike the machine on which the run began, with {found}"
        return None

    def _report(self, trouble: str) -> None:
        self.trouble = trouble
        self._say(trouble)
