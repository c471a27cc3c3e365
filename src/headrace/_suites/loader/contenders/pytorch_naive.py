"""PyTorch as the tutorials write it: ImageFolder, PIL transforms, and a DataLoader with no workers."""

from collections.abc import Iterable
from typing import Any

import torch
from torchvision import datasets, transforms

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import MEAN, STD, shorter_side


def textbook_transform(config: LoaderConfig) -> Any:
    geometry = (
        [transforms.RandomResizedCrop(config.size), transforms.RandomHorizontalFlip()]
        if config.train
        else [transforms.Resize(shorter_side(config.size)), transforms.CenterCrop(config.size)]
    )
    policy = [transforms.AutoAugment()] if config.autoaugment else []
    return transforms.Compose([*geometry, *policy, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])


class NaivePyTorchFeed(Feed):
    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        torch.manual_seed(config.seed)
        images = datasets.ImageFolder(config.folder, textbook_transform(config), is_valid_file=lambda _: True)
        self._loader: Iterable[Batch] = torch.utils.data.DataLoader(
            images, config.batch_size, shuffle=config.train
        )

    def epoch(self, number: int) -> Iterable[Batch]:
        return self._loader


FEED = NaivePyTorchFeed
