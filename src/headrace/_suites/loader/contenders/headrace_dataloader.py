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
    def __init__(self, job: LoaderConfig) -> None:
        super().__init__(job)
        torch.manual_seed(job.seed)
        transform = timm_transform(job.size) if job.recipe == "timm" else textbook_transform(job)
        images = datasets.ImageFolder(job.folder, transform, is_valid_file=lambda _: True)
        self._loader: Any = hr.DataLoader(
            images, job.batch_size, shuffle=job.train, num_workers=job.workers, persistent_workers=True
        )

    def epoch(self, number: int) -> Iterable[Batch]:
        return ((images, labels) for images, labels in self._loader)

    def close(self) -> None:
        del self._loader  # A DataLoader stops its workers when it is dropped.


FEED = HeadraceDataLoaderFeed
