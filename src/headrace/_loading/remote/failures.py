"""What went wrong with a request, in our own words: obstore's quote the URL, secrets and all."""

import re
from http import HTTPStatus
from typing import NamedTuple

_STATUS = re.compile(r"status code: ([0-9]{3})")
_CODE = re.compile(r"<Code>([A-Za-z.]{1,40})</Code>")
_PASSING = (408, 425, 429)
_NOT_IMPLEMENTED = 501
_FINAL_CAUSES = {
    "MissingContentLength": "the server does not say how long the file is",
    "InvalidCertificate": "the server's certificate is not trusted",
    "redirect without LOCATION": "the bucket is in another region; set AWS_REGION or storage_options' region",
    "BadScheme": "plain HTTP is not allowed; set storage_options' allow_http",
}
_PASSING_CAUSES = {
    "TimedOut": "the server stalled",
    "Timeout": "the server stalled",
    "ConnectionRefused": "the connection was refused",
    "dns error": "the host's name is not known",
}


class RemoteError(OSError):
    """Never a bad sample: the data may be whole, so `on_error` does not skip it."""


class RemoteNotFoundError(RemoteError, FileNotFoundError):
    pass


class RemoteDeniedError(RemoteError, PermissionError):
    pass


class Fault(NamedTuple):
    cause: str
    status: int | None
    passing: bool
    """Whether to try again."""

    def error(self, name: object, tries: int, credentials: str) -> RemoteError:
        """`credentials` says where they came from."""
        if self.status == HTTPStatus.NOT_FOUND:
            return RemoteNotFoundError(f"{name}: no such file ({self.cause})")
        if self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return RemoteDeniedError(f"{name}: access denied ({self.cause}); {credentials}")
        if self.passing:
            remedy = 'check the server, or raise storage_options\' "retries" or "timeout"'
            return RemoteError(f"{name}: {self.cause}, {tries} time{'s' * (tries > 1)} in a row; {remedy}")
        return RemoteError(f"{name}: {self.cause}")


def fault_of(error: Exception) -> Fault:
    text = str(error)
    if found := _STATUS.search(text):
        status = int(found[1])
        phrase = next((known.phrase for known in HTTPStatus if known == status), "")
        cause = f"HTTP {status} {phrase}".strip() + "".join(f", {code}" for code in _CODE.findall(text)[:1])
        return Fault(cause, status, status in _PASSING or (status >= 500 and status != _NOT_IMPLEMENTED))
    if final := next((cause for sign, cause in _FINAL_CAUSES.items() if sign in text), None):
        return Fault(final, None, False)
    cause = next((cause for sign, cause in _PASSING_CAUSES.items() if sign in text), "the connection failed")
    return Fault(cause, None, True)
