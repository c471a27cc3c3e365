"""Every call that the client makes to Dask, once it is connected."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from headrace._harness.cluster import dask_task
from headrace._harness.cluster.connection import in_background
from headrace._results.errors import InputError


class Link:
    """To the agent on one worker."""

    def __init__(self, client: Any, worker: str) -> None:
        self.worker = worker
        self.key = f"headrace-{uuid.uuid4().hex}"
        self._client = client
        self._task: Any = None
        self._failure: str | None = None

    def open(self) -> None:
        self._task = self._client.submit(dask_task.hold, self.key, key=self.key, workers=[self.worker])

    def tell(self, line: str) -> None:
        """Returns at once, since a host that hangs must not hold up the others."""
        in_background(lambda: self._call(dask_task.tell, line))

    def collect(self, hear: Callable[[str], None]) -> None:
        """Fetch the agent's answer, after which it says nothing until the next order. Returns at once."""

        def fetch() -> None:
            if line := self._call(dask_task.collect):
                hear(line)

        in_background(fetch)

    def failure(self) -> str | None:
        if self._task.status == "error":
            return _one_line(self._task.exception())
        return "its agent ended" if self._task.done() else self._failure

    def close(self) -> None:
        self._task.release()

    def _call(self, function: Callable[..., Any], *arguments: str) -> Any:
        """One of the dask_task's functions, which give something false once the agent is gone."""
        try:
            result = self._client.run(function, self.key, *arguments, workers=[self.worker])[self.worker]
        except BaseException:  # Cancellations too, when the client closes.
            self._failure = "it does not answer"
            return None
        if not result:
            self._failure = "its agent ended"
        return result


class Scheduler:
    def __init__(self, client: Any, address: str) -> None:
        self.address = address
        self._client = client
        self._listeners: dict[str, tuple[Link, Callable[[str], None]]] = {}
        client.subscribe_topic(dask_task.TOPIC, self._on_event)

    @contextmanager
    def in_touch(self) -> Iterator[None]:
        """Around calls to Dask, which has many ways to say that its connection has closed."""
        gone = InputError(f"--cluster: the scheduler at {self.address} is gone")
        if self._client.status != "running":
            raise gone
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise gone from None
            raise

    def workers(self) -> set[str]:
        return set(self._client.nthreads())

    def identify(self, worker: str) -> Future[dask_task.Identity | str]:
        """What `dask_task.identify` gives there, or why it cannot run. A frozen worker never answers."""

        def ask() -> dask_task.Identity | str:
            try:
                return tuple(self._client.run(dask_task.identify, workers=[worker])[worker])
            except BaseException as error:  # Cancellations too, when the client closes.
                return _one_line(error)

        return in_background(ask)

    def link(self, worker: str) -> Link:
        return Link(self._client, worker)

    def listen(self, link: Link, hear: Callable[[str], None]) -> None:
        self._listeners[link.key] = link, hear

    def _on_event(self, event: tuple[float, Any]) -> None:
        key, line = event[1]
        if key in self._listeners:  # Other runs on the cluster share the topic.
            link, hear = self._listeners[key]
            if line is None:
                link.collect(hear)
            else:
                hear(line)


def _one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())
    # Dask wraps an error that it cannot pickle, which leaves only its text.
    if isinstance(error, ImportError) or "No module named" in text or "deserializ" in text.lower():
        return "Headrace is missing there or on the scheduler; install the same one on all of them"
    return f"{type(error).__name__}: {text[:200]}"
