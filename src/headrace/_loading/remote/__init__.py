"""Files behind URLs: finding them, and reading them in large blocks, with retries and a cache.

A 404 for an image or member is a bad sample, unless eight from across the source are all gone. A login page
in a file's place, or a missing `Content-Length`, is an `OSError`. A change of the same size is missed if the
server sends no ETag or time. Where a server ignores ranges, shards stream whole, and Parquet is copied to a
temporary file.
"""

from headrace._loading.remote.failures import RemoteError
from headrace._loading.remote.file import Address, RemoteFile
from headrace._loading.remote.finding import DEFAULT_CACHE_SIZE, Remote
from headrace._loading.remote.urls import is_url

__all__ = ["DEFAULT_CACHE_SIZE", "Address", "Remote", "RemoteError", "RemoteFile", "is_url"]
