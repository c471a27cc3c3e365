"""Our own Loader with `decoder="nvjpeg"`: decodes, crops, resizes and normalises on the GPU."""

from headrace._suites.loader.contenders.headrace_cuda import HeadraceCudaFeed


class HeadraceNvjpegFeed(HeadraceCudaFeed):
    decoder = "nvjpeg"


FEED = HeadraceNvjpegFeed
