"""The data sets of the programs, for PyTorch and for Headrace. A photo's label is its number."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info
from torchvision import transforms
from torchvision.datasets import ImageFolder

import headrace as hr
from headrace import transforms as T

BATCH_SIZE = 4
FLOAT_SIZE, UINT8_SIZE = 80, 160  # So large that a worker sends even one image through shared memory.


@dataclass(frozen=True)
class Library:
    """The three names in which a program differs."""

    name: str
    loader: type
    open_image: Callable
    convert: Callable


def open_with_pillow(file):
    return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file).convert("RGB")


LIBRARIES = (
    Library("pytorch", DataLoader, open_with_pillow, lambda transform: transform),
    Library("headrace", hr.DataLoader, hr.open_image, T.convert),
)


def recipe():
    return transforms.Compose(
        [transforms.Resize(FLOAT_SIZE), transforms.CenterCrop(FLOAT_SIZE), transforms.ToTensor()]
    )


class Photos(Dataset):
    def __init__(self, files, library):
        self.files, self.open_image = files, library.open_image
        self.transform = library.convert(recipe())

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        image = self.transform(self.open_image(self.files[index]))
        return {"pixel_values": image, "labels": index, "deferred": type(image) is not torch.Tensor}


class Stream(IterableDataset):
    def __init__(self, photos):
        self.photos = photos

    def __iter__(self):
        worker = get_worker_info()
        for index in range(worker.id, len(self.photos), worker.num_workers):
            yield self.photos[index]


@dataclass(frozen=True)
class Setup:
    library: Library
    photos: Path
    scratch: Path  # The same for all ranks.
    processes: int

    @property
    def files(self):
        return sorted(self.photos.glob("*/*.jpg"))

    def image_folder(self):
        return ImageFolder(self.photos, recipe())

    def own_dataset(self):
        return Photos(self.files, self.library)

    def loader(self, dataset, num_workers=1, **options):
        return self.library.loader(dataset, batch_size=BATCH_SIZE, num_workers=num_workers, **options)


def images_and_labels(batch):
    return (batch["pixel_values"], batch["labels"]) if isinstance(batch, dict) else batch


def record(batch):
    """A batch as plain values. It was fast if no worker sent its pixels, and no step ran at once."""
    images, labels = images_and_labels(batch)
    deferred = "deferred" not in batch or batch["deferred"].all() if isinstance(batch, dict) else True
    fast = bool(deferred) and not images.is_shared()
    return {"images": images.numpy().copy(), "labels": labels.tolist(), "fast": fast}
