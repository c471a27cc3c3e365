"""Reading what a server says: a file's version, the range that was sent, a refusal, a bucket's listing."""

import re
import time
from calendar import timegm
from collections.abc import Mapping
from email.utils import parsedate
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote_plus
from xml.etree import ElementTree

from headrace._loading.remote.failures import RequestError

_NUMBER = re.compile(r"[0-9]{1,19}")
_RANGE = re.compile(r"bytes ([0-9]{1,19})-([0-9]{1,19})/([0-9]{1,19})")
_CODE = re.compile(rb"<Code>([A-Za-z.]{1,40})</Code>")
_REGION = re.compile(r"[a-z0-9-]{1,30}")
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
# Times have whole seconds, so a file that was written just now can be written again under the same time.
_SETTLED_SECONDS = 2

OVERLONG = "the server sent more than the range that it named"

Headers = Mapping[str, str]


class Version(NamedTuple):
    """What tells one content of a file from another."""

    size: int
    tag: str
    """Its ETag, else its time of modification, else empty."""
    cache_tag: str
    """Empty unless the server vouches that other content would have another one."""


def length_of(headers: Headers) -> int | None:
    length = headers.get("content-length", "").strip()
    return int(length) if _NUMBER.fullmatch(length) else None


def span_of(status: int, headers: Headers, start: int, stop: int) -> tuple[int, int, int] | None:
    """Where an answer starts and stops, and the file's size. None unless it is the range asked for."""
    length = length_of(headers)
    if status == HTTPStatus.OK:
        span = (0, length, length) if length is not None and length < stop else None
    elif found := _RANGE.fullmatch(headers.get("content-range", "").strip()):
        span = int(found[1]), int(found[2]) + 1, int(found[3])
    else:
        span = None
    if span is None or span[:2] != (start, min(stop, span[2])):
        return None
    if length is not None and length > span[1] - start:
        raise RequestError(OVERLONG)
    return span


def version_of(headers: Headers, size: int) -> Version:
    etag = headers.get("etag", "").strip()
    tag = etag.removeprefix("W/").strip('"')
    if tag and not etag.startswith("W/"):
        return Version(size, tag, tag)
    modified = _time(headers.get("last-modified", ""))
    is_settled = modified and _now(headers) - modified >= _SETTLED_SECONDS
    return Version(size, tag or str(modified or ""), f"{tag} {modified}" if is_settled else "")


def refusal(status: int, headers: Headers, body: bytes) -> RequestError:
    """Of the body it keeps only a bucket's code for the error, such as `NoSuchKey`."""
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    cause = f"HTTP {status} {phrase}".strip()
    if code := _CODE.search(body):
        cause += f", {code[1].decode()}"
    region = headers.get("x-amz-bucket-region", "")
    if status in (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.BAD_REQUEST) and _REGION.fullmatch(region):
        cause += f"; the bucket is in {region}, so check AWS_REGION or storage_options' region"
    wait = _retry_after(headers)  # Some rate limits come as 403 with a Retry-After.
    passing = wait > 0 or status in _PASSING or (status >= 500 and status != HTTPStatus.NOT_IMPLEMENTED)
    return RequestError(cause, passing=passing, status=status, wait=wait)


def is_called_html(headers: Headers) -> bool:
    """That alone does not make it a web page, since some servers say so of all that they send."""
    return headers.get("content-type", "").lower().startswith("text/html")


def listing_page(body: bytes) -> tuple[dict[str, Version], str | None]:
    """The objects in one answer to ListObjectsV2, by key, and the token for the next page if there is one."""
    malformed = RequestError("the answer is not a bucket's listing; check storage_options' endpoint")
    try:
        page = ElementTree.fromstring(body)
    except (ElementTree.ParseError, LookupError, ValueError):
        raise malformed from None
    token = page.findtext("{*}NextContinuationToken") or None
    is_last = page.findtext("{*}IsTruncated") != "true"
    if not page.tag.endswith("ListBucketResult") or not (is_last or token):
        raise malformed
    is_encoded, objects = page.findtext("{*}EncodingType") == "url", {}
    for entry in page.iterfind("{*}Contents"):
        values = {child.tag.rpartition("}")[2]: child.text or "" for child in entry}
        key, size, tag = values.get("Key"), values.get("Size", ""), values.get("ETag", "").strip('"')
        if not key or not _NUMBER.fullmatch(size):
            raise malformed
        objects[unquote_plus(key) if is_encoded else key] = Version(int(size), tag, tag)
    return objects, token


def _retry_after(headers: Headers) -> float:
    """It is either seconds or a date."""
    text = headers.get("retry-after", "").strip()
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else max(_time(text) - _now(headers), 0)


def _now(headers: Headers) -> float:
    """By the server's clock, which may differ from ours."""
    return _time(headers.get("date", "")) or time.time()


def _time(date: str) -> int:
    """Seconds since 1970, or 0 for text that is no date."""
    try:
        return timegm(parts) if (parts := parsedate(date)) else 0
    except (ValueError, OverflowError):
        return 0
