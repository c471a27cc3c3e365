"""The connection to Dask's scheduler: every call that the client makes to Dask."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import distributed

from headrace._harness.cluster import relay
from headrace._results.errors import InputError

_SECONDS_TO_CONNECT = 10
_EXAMPLE = "give the address that the scheduler prints, such as tcp://node1:8786, or its scheduler file"


class Link:
    """To the station on one worker."""

    def __init__(self, client: Any, worker: str) -> None:
        self.worker = worker
        self.key = f"headrace-{uuid.uuid4().hex}"
        self._client = client
        self._task: Any = None
        self._failure: str | None = None

    def open(self) -> None:
        self._task = self._client.submit(relay.hold, self.key, key=self.key, workers=[self.worker])

    def tell(self, line: str) -> None:
        """Returns at once, since a host that hangs must not hold up the others."""
        threading.Thread(target=self._deliver, args=[line], daemon=True).start()

    def failure(self) -> str | None:
        if self._task.status == "error":
            return _one_line(self._task.exception())
        return "its station ended" if self._task.done() else self._failure

    def close(self) -> None:
        self._task.release()

    def _deliver(self, line: str) -> None:
        try:
            self._client.run(relay.tell, self.key, line, workers=[self.worker])
        except BaseException:  # Cancellations too, when the client closes.
            self._failure = "it does not answer"


class Scheduler:
    def __init__(self, client: Any, address: str) -> None:
        self.address = address
        self._client = client
        self._listeners: dict[str, Callable[[str], None]] = {}
        client.subscribe_topic(relay.TOPIC, self._on_event)

    def workers(self) -> set[str]:
        try:
            if self._client.status != "running":
                raise OSError
            return set(self._client.nthreads())
        except (OSError, RuntimeError):
            raise InputError(f"--cluster: the scheduler at {self.address} is gone") from None

    def identify(self, workers: set[str]) -> dict[str, tuple[str, str, int] | str]:
        """What `relay.identify` gives on each worker, or why it cannot run there."""
        try:
            answers = self._client.run(relay.identify, workers=list(workers), on_error="return")
        except OSError:  # The next look at the workers says so, if it is the scheduler that has gone.
            return {}
        return {
            worker: _one_line(answer) if isinstance(answer, BaseException) else tuple(answer)
            for worker, answer in answers.items()
        }

    def link(self, worker: str) -> Link:
        return Link(self._client, worker)

    def listen(self, link: Link, hear: Callable[[str], None]) -> None:
        self._listeners[link.key] = hear

    def _on_event(self, event: tuple[float, Any]) -> None:
        key, line = event[1]
        if hear := self._listeners.get(key):  # Other runs on the cluster share the topic.
            hear(line)


@contextmanager
def connected(address: str) -> Iterator[Scheduler]:
    """Dask's own log is silenced meanwhile: it reports with tracebacks what the run says in a line."""
    is_file = address.endswith(".json")
    if not address.strip() or (is_file and not Path(address).is_file()):
        raise InputError(f"--cluster {address}: {'no such file' if is_file else 'no address'}; {_EXAMPLE}")
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        where = {"scheduler_file" if is_file else "address": address}
        yield Scheduler(stack.enter_context(_client(where, address)), address)


@contextmanager
def _client(where: dict[str, str], address: str) -> Iterator[Any]:
    make: Any = distributed.Client
    try:
        client = make(**where, timeout=_SECONDS_TO_CONNECT, set_as_default=False, name="headrace")
    except OSError:
        raise InputError(
            f"--cluster {address}: no scheduler answered within {_SECONDS_TO_CONNECT} s; {_EXAMPLE}"
        ) from None
    except (ValueError, TypeError, KeyError, RuntimeError) as error:
        raise InputError(f"--cluster {address}: {error}; {_EXAMPLE}") from None
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=2)


def _one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, ImportError) or "deserializ" in text.lower():
        return "Headrace is missing there or on the scheduler; install the same one on all of them"
    return f"{type(error).__name__}: {text[:200]}"
