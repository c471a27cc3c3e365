"""PyTorch as the tutorials write it: ImageFolder, PIL transforms, and a DataLoader with no workers."""

from collections.abc import Iterable
from typing import Any

import torch
from torchvision import datasets, transforms

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import MEAN, STD, shorter_side


def textbook_transform(job: LoaderConfig) -> Any:
    geometry = (
        [transforms.RandomResizedCrop(job.size), transforms.RandomHorizontalFlip()]
        if job.train
        else [transforms.Resize(shorter_side(job.size)), transforms.CenterCrop(job.size)]
    )
    policy = [transforms.AutoAugment()] if job.autoaugment else []
    return transforms.Compose([*geometry, *policy, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])


class NaivePyTorchFeed(Feed):
    def __init__(self, job: LoaderConfig) -> None:
        super().__init__(job)
        torch.manual_seed(job.seed)
        images = datasets.ImageFolder(job.folder, textbook_transform(job), is_valid_file=lambda _: True)
        self._loader: Iterable[Batch] = torch.utils.data.DataLoader(images, job.batch_size, shuffle=job.train)

    def epoch(self, number: int) -> Iterable[Batch]:
        return self._loader


FEED = NaivePyTorchFeed
