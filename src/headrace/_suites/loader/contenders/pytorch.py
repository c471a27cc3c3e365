"""A tuned DataLoader on PIL images.

Persistent workers send uint8, a quarter of the bytes of float32, and the consumer normalises into one
reused buffer.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from PIL import Image
from torchvision import datasets, transforms
from torchvision.transforms import functional

from headrace._suites.loader.contenders.steps import dino_views, timm_transform
from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import OFFSET, SCALE, TIMM_ERASING, shorter_side


class PyTorchFeed(Feed):
    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        torch.manual_seed(config.seed)
        torch.set_num_threads(1)  # The cores belong to the workers; OpenMP would spin on them.
        load = self.decode_with_mask if config.has_masks else self.decode
        images = datasets.ImageFolder(
            config.folder, self.transform(), loader=load, is_valid_file=lambda _: True
        )
        self._loader = torch.utils.data.DataLoader(
            images,
            config.batch_size,
            shuffle=config.train,
            num_workers=config.workers,
            persistent_workers=True,
        )
        self._batches = [torch.empty(config.batch_size, 3, side, side) for side in config.sides]
        self._scale = torch.tensor(SCALE).view(3, 1, 1)
        self._offset = torch.tensor(OFFSET).view(3, 1, 1)
        self._erase: Callable[[Any], Any] = lambda batch: batch
        if config.recipe == "timm":  # As timm's own PrefetchLoader does, after it has normalised.
            from timm.data.random_erasing import RandomErasing

            self._erase = RandomErasing(TIMM_ERASING, mode="pixel", device="cpu")

    @staticmethod
    def decode(file: str) -> Any:
        # ImageFolder's own loader converts always, which copies a picture that is RGB already.
        with Image.open(file) as image:
            image.load()
            return image if image.mode == "RGB" else image.convert("RGB")

    def decode_with_mask(self, file: str) -> Any:
        with Image.open(self.config.dataset.mask_of(file)) as mask:
            mask.load()
            return self.decode(file), mask

    def transform(self) -> Any:
        """From what is decoded to a uint8 tensor of the output's size, or to several."""
        if self.config.recipe == "timm":
            return timm_transform(self.config.size, use_prefetcher=True)
        if self.config.has_masks:
            return self._segment
        return self.compose(transforms, transforms.PILToTensor())

    def compose(self, api: Any, *last: Any) -> Any:
        """The recipe, from either of torchvision's transform modules."""
        if self.config.recipe != "dino":
            return api.Compose([*self.steps(api), *last])
        views = [api.Compose([*steps, *last]) for steps in dino_views(api, self.config.size)]
        return lambda image: [view(image) for view in views]

    def steps(self, api: Any) -> list[Any]:
        size = self.config.size
        if self.config.has_masks:
            return [api.Resize(shorter_side(size)), api.RandomCrop(size), api.RandomHorizontalFlip()]
        if self.config.train:
            policy = [api.AutoAugment()] if self.config.autoaugment else []
            return [api.RandomResizedCrop(size), api.RandomHorizontalFlip(), *policy]
        return [api.Resize(shorter_side(size)), api.CenterCrop(size)]

    def _segment(self, pair: tuple[Image.Image, Image.Image]) -> list[Any]:
        """As torchvision's reference scripts do it: one draw, applied to the image and then to the mask."""
        size = self.config.size
        image = functional.resize(pair[0], shorter_side(size))
        mask = pair[1].resize(image.size, Image.Resampling.NEAREST)
        box = transforms.RandomCrop.get_params(image, (size, size))
        parts = [functional.crop(part, *box) for part in (image, mask)]
        if torch.rand(1) < 0.5:
            parts = [functional.hflip(part) for part in parts]
        return [functional.pil_to_tensor(part) for part in parts]

    def epoch(self, number: int) -> Iterator[Batch]:
        for images, labels in self._loader:
            if self.config.has_masks:
                yield [self._normalised(images[0], self._batches[0]), images[1][:, 0]], labels
            elif self.config.recipe == "dino":
                yield list(map(self._normalised, images, self._batches)), labels
            else:
                yield self._erase(self._normalised(images, self._batches[0])), labels

    def _normalised(self, images: Any, batch: Any) -> Any:
        # Image by image stays in the processor's cache, and beats three passes over the batch.
        for image, slot in zip(images, batch, strict=False):
            slot.copy_(image).mul_(self._scale).add_(self._offset)
        return batch[: len(images)]

    def close(self) -> None:
        del self._loader  # A DataLoader stops its workers when it is dropped.


FEED = PyTorchFeed
