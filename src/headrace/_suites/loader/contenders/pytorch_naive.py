"""PyTorch as the tutorials write it: ImageFolder, PIL transforms, and a DataLoader with no workers."""

from collections.abc import Iterable

import torch
from torchvision import datasets, transforms

from headrace._suites.loader.feed import Batch, Feed, Job
from headrace._suites.loader.recipes import MEAN, STD, shorter_side


class NaivePyTorchFeed(Feed):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        torch.manual_seed(job.seed)
        geometry = (
            [transforms.RandomResizedCrop(job.size), transforms.RandomHorizontalFlip()]
            if job.train
            else [transforms.Resize(shorter_side(job.size)), transforms.CenterCrop(job.size)]
        )
        policy = [transforms.AutoAugment()] if job.autoaugment else []
        transform = transforms.Compose(
            [*geometry, *policy, transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
        )
        images = datasets.ImageFolder(job.folder, transform, is_valid_file=lambda _: True)
        self._loader: Iterable[Batch] = torch.utils.data.DataLoader(images, job.batch_size, shuffle=job.train)

    def epoch(self, number: int) -> Iterable[Batch]:
        return self._loader


FEED = NaivePyTorchFeed
