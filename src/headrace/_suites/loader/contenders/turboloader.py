"""TurboLoader's fused path, from a tar of the samples, with its own defaults where they are the faster."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig


def _import_without_torch() -> Any:
    """It imports PyTorch wherever that is installed. This path needs none of it, and must not pay for it."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("torch", None)  # Makes `import torch` fail, as if it were not installed.
    try:
        import turboloader
    finally:
        if modules["torch"] is None:
            del modules["torch"]
    return turboloader


class TurboLoaderFeed(Feed):
    shortcuts = "crops from a scaled-down decode with the fast IDCT, and does not antialias"

    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        self._labels = np.array(config.dataset.listing()[1])  # It gives positions in the tar, and no labels.
        turboloader = _import_without_torch()
        self._loader = turboloader.DataLoader(
            str(config.dataset.tar),
            batch_size=config.batch_size,
            num_workers=config.workers,  # Ignored on this path: only the pinning limits it.
            image_size=config.size,
            output_format="pytorch",
            transform=turboloader.ImageNetNormalize(),
            shuffle=True,
            seed=config.seed,
            train_aug=True,
        )

    def epoch(self, number: int) -> Iterator[Batch]:
        self._loader.set_epoch(number)  # Or it repeats its order and its crops.
        for images, details in self._loader:
            if details["decode_failures"]:
                raise RuntimeError("TurboLoader could not decode an image, and served zeros in its place")
            yield images, self._labels[details["indices"]]

    def close(self) -> None:
        self._loader.close()


FEED = TurboLoaderFeed
