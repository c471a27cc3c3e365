"""AWS's Signature Version 4, for S3 requests that have no body.

botocore's signer gives the same result, but takes a quarter of the CPU time of fetching a photo.
"""

import hashlib
import hmac
import time
from functools import lru_cache

from headrace._loading.remote.aws_credentials import Keys
from headrace._loading.remote.urls import Url

_ALGORITHM = "AWS4-HMAC-SHA256"
_NO_BODY = hashlib.sha256().hexdigest()
_TOKEN_HEADERS = {"s3": "x-amz-security-token", "s3express": "x-amz-s3session-token"}


def signed(
    method: str, url: Url, headers: dict[str, str], keys: Keys, region: str, service: str
) -> dict[str, str]:
    """`headers`, whose names are in lower case, and the signature's. The URL is percent-encoded already."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = headers | {"x-amz-date": now, "x-amz-content-sha256": _NO_BODY}
    if keys.token:
        headers[_TOKEN_HEADERS[service]] = keys.token
    # Only those that S3 demands, since a proxy may change the others.
    covered = {"host": url.origin.partition("://")[2]} | {
        name: " ".join(value.split())
        for name, value in headers.items()
        if name.startswith("x-amz-") or name in ("host", "content-type", "content-md5")
    }
    names = sorted(covered)
    parameters = sorted(each.partition("=") for each in url.query[1:].split("&") if each)
    request = [
        method,
        f"/{url.path}",
        "&".join(f"{name}={value}" for name, _, value in parameters),
        "".join(f"{name}:{covered[name]}\n" for name in names),
        ";".join(names),
        _NO_BODY,
    ]
    scope = f"{now[:8]}/{region}/{service}/aws4_request"
    text = "\n".join([_ALGORITHM, now, scope, hashlib.sha256("\n".join(request).encode()).hexdigest()])
    signature = hmac.new(_signing_key(keys.secret_key, scope), text.encode(), "sha256").hexdigest()
    headers["authorization"] = (
        f"{_ALGORITHM} Credential={keys.access_key}/{scope}, "
        f"SignedHeaders={';'.join(names)}, Signature={signature}"
    )
    return headers


@lru_cache(maxsize=16)
def _signing_key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key
