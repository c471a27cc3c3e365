"""Connecting to Dask's scheduler, and failing in one line and in good time."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import distributed

from headrace._results.errors import InputError

_SECONDS_TO_CONNECT = 10.0
_SECONDS_TO_CLOSE = 2.0
_EXAMPLE = "give the address that the scheduler prints, such as tcp://node1:8786, or its scheduler file"

_Value = TypeVar("_Value")


class _Client(distributed.Client):
    def __del__(self) -> None:
        """Does nothing. Dask's holds up the exit for twice the timeout if the client never connected."""


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Gives Dask's client. Its log is silenced meanwhile: it has tracebacks for what a run says in a line."""
    found = _address_in(Path(address)) if address.endswith(".json") else address
    if not found.strip():
        raise InputError(f"--cluster {address}: no address; {_EXAMPLE}")
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        client: Any = _Client.__new__(_Client)  # In two steps, so that one that fails can be closed.
        stack.callback(_close, client)
        options = {"timeout": _SECONDS_TO_CONNECT, "set_as_default": False, "name": "headrace"}
        try:
            # Dask's own timeout does not cover a port that accepts the connection and then says nothing.
            in_background(lambda: client.__init__(found, **options)).result(_SECONDS_TO_CONNECT)
        except OSError:
            cause = f"no scheduler answered within {_SECONDS_TO_CONNECT:g} s"
            raise InputError(f"--cluster {address}: {cause}; {_EXAMPLE}") from None
        except Exception as error:
            cause = "that is a worker" if "Worker.identity" in str(error) else str(error) or repr(error)
            raise InputError(f"--cluster {address}: {cause}; {_EXAMPLE}") from None
        yield client


def in_background(call: Callable[[], _Value]) -> Future[_Value]:
    """Make a call that may never return, in a thread that, unlike a pool's, does not hold up the exit."""
    outcome: Future[_Value] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def _address_in(file: Path) -> str:
    try:
        return str(json.loads(file.read_bytes())["address"])
    except OSError as error:
        raise InputError(f"--cluster {file}: {str(error.strerror).lower()}; {_EXAMPLE}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"--cluster {file}: not a scheduler file; {_EXAMPLE}") from None


def _close(client: Any) -> None:
    with suppress(Exception):  # It may be only half made.
        client.close(timeout=_SECONDS_TO_CLOSE)
