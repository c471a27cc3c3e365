"""NVIDIA DALI's mixed pipeline: the CPU's graph with nvJPEG as its decoder, and all after that on the GPU."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import torch

from headrace._suites.loader.contenders.dali import DaliFeed
from headrace._suites.loader.feed import Batch


class DaliMixedFeed(DaliFeed):
    on_gpu = True
    # The dynamic executor lets PyTorch take its outputs without a copy.
    executor: ClassVar[Mapping[str, Any]] = {"device_id": 0, "exec_dynamic": True}
    # The hints are for ImageNet's largest pictures, so that the hardware decoder need not allocate again.
    decoder: ClassVar[Mapping[str, Any]] = {
        "device": "mixed",
        "preallocate_width_hint": 5980,
        "preallocate_height_hint": 6430,
    }

    def epoch(self, number: int) -> Iterator[Batch]:
        yield from super().epoch(number)
        # `run` returns finished batches. Waiting for the whole device would wait for its prefetching too.
        torch.cuda.current_stream().synchronize()

    def _view(self, images: Any) -> Any:
        return torch.from_dlpack(images)


FEED = DaliMixedFeed
