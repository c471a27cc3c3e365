"""Our own Loader with `device="cuda"`: decodes on the CPU and copies each batch to the GPU."""

from collections.abc import Iterator

import torch

from headrace._suites.loader.contenders.headrace import HeadraceFeed
from headrace._suites.loader.feed import Batch


class HeadraceCudaFeed(HeadraceFeed):
    on_gpu = True

    def epoch(self, number: int) -> Iterator[Batch]:
        yield from super().epoch(number)
        torch.cuda.synchronize()


FEED = HeadraceCudaFeed
