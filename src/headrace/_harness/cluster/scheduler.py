"""Every call that the client makes to Dask, once it is connected."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from headrace._harness.cluster import dask_task
from headrace._harness.cluster.connection import in_background
from headrace._harness.cluster.dask_task import WorkerInfo
from headrace._results.errors import InputError

_SECONDS_FOR_LAST_LINE = 2.0


class AgentLink:
    """Starts an agent on one Dask worker, and exchanges lines with it. No method waits for the host."""

    def __init__(self, client: Any, worker: str, key: str, on_line: Callable[[bytes], None]) -> None:
        self._client, self._worker, self._key, self._on_line = client, worker, key, on_line
        self._failure: str | None = None

    def open(self) -> None:
        self._task = self._client.submit(
            dask_task.run_agent, self._key, key=self._key, workers=[self._worker]
        )

    def send(self, line: bytes) -> None:
        in_background(lambda: self._call(dask_task.send, line))

    def receive(self, event: str | None) -> None:
        """Pass on the line of one of the agent's events. An empty event says that its line is withheld."""

        def collect() -> None:
            if line := self._call(dask_task.collect):
                self._on_line(line)

        if event is None:
            in_background(collect)
        else:
            self._on_line(event.encode())

    def failure(self) -> str | None:
        """Why the agent is out of reach, if it is."""
        if self._task.status == "error":
            return _one_line(self._task.exception())
        if not self._task.done():
            return self._failure
        with suppress(Exception):  # Its worker may be gone, and the result with it.
            if last_line := self._task.result(_SECONDS_FOR_LAST_LINE):
                return f"its agent ended: {last_line}"
        return "its agent ended"

    def close(self) -> None:
        """Have Dask cancel the task, which ends the agent."""
        self._task.release()

    def _call(self, function: Callable[..., Any], *arguments: bytes) -> Any:
        """Run a function of `dask_task` on the worker. They give something false once the agent is gone."""
        try:
            result = self._client.run(function, self._key, *arguments, workers=[self._worker])[self._worker]
        except BaseException:  # Cancellations too, when the client closes.
            self._failure = "it does not answer"
            return None
        if not result:
            self._failure = "its agent ended"
        return result


class Scheduler:
    """Lists Dask's workers, and links to agents on them."""

    def __init__(self, client: Any, address: str) -> None:
        self.address = address
        self._client = client
        self._links: dict[str, AgentLink] = {}
        client.subscribe_topic(dask_task.TOPIC, self._on_event)

    @contextmanager
    def still_connected(self) -> Iterator[None]:
        """Turn each of the ways in which Dask says that its connection has closed into one InputError."""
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
        """The addresses of the workers that are there now."""
        return set(self._client.nthreads())

    def identify(self, worker: str) -> Future[WorkerInfo | str]:
        """Ask a worker which host it is on. A text says why it cannot tell. A frozen one never answers."""

        def ask() -> WorkerInfo | str:
            try:
                return WorkerInfo(*self._client.run(dask_task.worker_info, workers=[worker])[worker])
            except BaseException as error:  # Cancellations too, when the client closes.
                return _one_line(error)

        return in_background(ask)

    def link(self, worker: str, on_line: Callable[[bytes], None]) -> AgentLink:
        """A link that is yet to be opened. `on_line` is called in another thread."""
        key = f"headrace-{uuid.uuid4().hex}"
        self._links[key] = AgentLink(self._client, worker, key, on_line)
        return self._links[key]

    def _on_event(self, event: tuple[float, Any]) -> None:
        _, (key, line) = event
        if key in self._links:  # Other runs on the cluster share the topic.
            self._links[key].receive(line)


def _one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())
    # Dask wraps an error that it cannot pickle, which leaves only its text.
    if isinstance(error, ImportError) or "No module named" in text or "deserializ" in text.lower():
        return "Headrace is missing there or on the scheduler; install the same one on all of them"
    return f"{type(error).__name__}: {text[:200]}"
