"""torchvision's ImageFolder and transforms, with one line changed: `hr.DataLoader` in place of PyTorch's."""

from collections.abc import Iterable
from typing import Any

import torch
from torchvision import datasets

import headrace as hr
from headrace._suites.loader.contenders.pytorch_naive import textbook_transform
from headrace._suites.loader.contenders.steps import timm_transform
from headrace._suites.loader.feed import Batch, Feed, LoaderConfig


class HeadraceDataLoaderFeed(Feed):
    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        torch.manual_seed(config.seed)
        transform = timm_transform(config.size) if config.recipe == "timm" else textbook_transform(config)
        images = datasets.ImageFolder(config.folder, transform, is_valid_file=lambda _: True)
        self._loader: Any = hr.DataLoader(
            images,
            config.batch_size,
            shuffle=config.train,
            num_workers=config.workers,
            persistent_workers=True,
        )

    def epoch(self, number: int) -> Iterable[Batch]:
        return ((images, labels) for images, labels in self._loader)

    def close(self) -> None:
        del self._loader  # A DataLoader stops its workers when it is dropped.


FEED = HeadraceDataLoaderFeed
