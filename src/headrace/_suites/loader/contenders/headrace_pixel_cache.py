"""Our own Loader with `pixel_cache`, which decodes each image only in the first epoch."""

from headrace._machine import usable_memory
from headrace._suites.loader.contenders.headrace import HeadraceFeed


class HeadracePixelCacheFeed(HeadraceFeed):
    keeps_pixels = True
    options = {"pixel_cache": min(8 * 10**9, usable_memory() // 2)}  # noqa: RUF012 (a ClassVar of the base)


FEED = HeadracePixelCacheFeed
