"""A tuned DataLoader on PIL images.

Persistent workers send uint8, a quarter of the bytes of float32, and the consumer normalises into one
reused buffer.
"""

from collections.abc import Iterator
from typing import Any

import torch
from PIL import Image
from torchvision import datasets, transforms

from headrace._suites.loader.feed import Batch, Feed, Job
from headrace._suites.loader.recipes import OFFSET, SCALE, shorter_side


class PyTorchFeed(Feed):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        torch.manual_seed(job.seed)
        torch.set_num_threads(1)  # The cores belong to the workers; OpenMP would spin on them.
        images = datasets.ImageFolder(
            job.folder, self.transform(), loader=self.decode, is_valid_file=lambda _: True
        )
        self._loader = torch.utils.data.DataLoader(
            images, job.batch_size, shuffle=job.train, num_workers=job.workers, persistent_workers=True
        )
        self._batch = torch.empty(job.batch_size, 3, job.size, job.size)
        self._scale = torch.tensor(SCALE).view(3, 1, 1)
        self._offset = torch.tensor(OFFSET).view(3, 1, 1)

    @staticmethod
    def decode(file: str) -> Any:
        # ImageFolder's own loader converts always, which copies a picture that is RGB already.
        with Image.open(file) as image:
            image.load()
            return image if image.mode == "RGB" else image.convert("RGB")

    def transform(self) -> Any:
        """From what `decode` gives to a uint8 tensor of the output's size."""
        return transforms.Compose([*self.steps(transforms), transforms.PILToTensor()])

    def steps(self, api: Any) -> list[Any]:
        """The recipe's steps, from either of torchvision's transform modules."""
        size = self.job.size
        if self.job.train:
            policy = [api.AutoAugment()] if self.job.autoaugment else []
            return [api.RandomResizedCrop(size), api.RandomHorizontalFlip(), *policy]
        return [api.Resize(shorter_side(size)), api.CenterCrop(size)]

    def epoch(self, number: int) -> Iterator[Batch]:
        for images, labels in self._loader:
            # Image by image stays in the processor's cache, and beats three passes over the batch.
            for image, slot in zip(images, self._batch, strict=False):
                slot.copy_(image).mul_(self._scale).add_(self._offset)
            yield self._batch[: len(labels)], labels

    def close(self) -> None:
        del self._loader  # A DataLoader stops its workers when it is dropped.


FEED = PyTorchFeed
