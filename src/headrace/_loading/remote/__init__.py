"""Files behind URLs: finding them, and reading them in large blocks, with retries and a cache."""

from headrace._loading.remote.failures import RemoteError
from headrace._loading.remote.file import Address, RemoteFile
from headrace._loading.remote.finding import DEFAULT_CACHE_SIZE, Remote
from headrace._loading.remote.urls import is_url

__all__ = ["DEFAULT_CACHE_SIZE", "Address", "Remote", "RemoteError", "RemoteFile", "is_url"]
