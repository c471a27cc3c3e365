"""What went wrong with a request, in our own words: those of libraries and servers may quote secrets."""

import errno
import http.client
import os
import socket
import ssl
from collections.abc import Iterator
from http import HTTPStatus

from headrace._loading.errors import is_shortage

# Past this, a server's Retry-After is reported and not waited for: the loader would seem to hang.
LONGEST_WAIT_SECONDS = 900


class RemoteError(OSError):
    """Never a bad sample: the data may be whole, so `on_error` does not skip it."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.errno = (
            self.errno or errno.EIO
        )  # By which `raise_unless_bad_data` knows that no file is to blame.


class RemoteNotFoundError(RemoteError, FileNotFoundError):
    pass


class RemoteDeniedError(RemoteError, PermissionError):
    pass


class RequestError(Exception):
    """One try has failed. `Server.recover` decides what follows.

    Attributes:
        passing: Whether to try again.
        wait: The seconds that the server asked for in its Retry-After.
        shortage: The system's error number, if this process ran out of memory or descriptors.
    """

    def __init__(
        self,
        cause: str,
        *,
        passing: bool = False,
        status: int | None = None,
        wait: float = 0,
        shortage: int | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause, self.passing, self.status = cause, passing, status
        self.wait, self.shortage = wait, shortage

    def final(self, name: object, tries: int, advice: str) -> RemoteError:
        """The error for the user. `advice` says where the credentials came from."""
        if self.shortage:
            return RemoteError(self.shortage, f"{name}: {self.cause}")
        if self.status == HTTPStatus.NOT_FOUND:
            return RemoteNotFoundError(f"{name}: no such file ({self.cause})")
        if self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return RemoteDeniedError(f"{name}: access denied ({self.cause}); {advice}")
        if self.wait > LONGEST_WAIT_SECONDS:
            return RemoteError(f"{name}: {self.cause}, with a wait of {self.wait:,.0f} s; try again then")
        if self.passing:
            remedy = 'check the server, or raise storage_options\' "retries" or "timeout"'
            return RemoteError(f"{name}: {self.cause}, {tries} time{'s' * (tries > 1)} in a row; {remedy}")
        return RemoteError(f"{name}: {self.cause}")


def connection_failure(error: Exception) -> RequestError:
    """Tells the failure from the system's error that the HTTP library has wrapped."""
    for reason in _reasons(error):
        if isinstance(reason, OSError) and reason.errno and is_shortage(reason):
            return RequestError(os.strerror(reason.errno), shortage=reason.errno)
        if isinstance(reason, ssl.SSLCertVerificationError):
            return RequestError("the server's certificate is not trusted")
        if isinstance(reason, ValueError | http.client.InvalidURL):
            return RequestError("the URL or the proxy's is malformed")
        if isinstance(reason, TimeoutError):
            return RequestError("the server stalled", passing=True)
        if isinstance(reason, ConnectionRefusedError):
            return RequestError("the connection was refused", passing=True)
        if isinstance(reason, socket.gaierror):
            return RequestError("the host's name is not known", passing=True)
    return RequestError("the connection failed", passing=True)


def _reasons(error: BaseException) -> Iterator[BaseException]:
    """The error and those that it was made from."""
    yield error
    for reason in (error.__cause__, *error.args):
        if isinstance(reason, BaseException):
            yield from _reasons(reason)
