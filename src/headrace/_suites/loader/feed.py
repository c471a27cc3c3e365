"""What a contender is asked to do, and the shape of its answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import headrace as hr
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.recipes import DINO_VIEWS, Recipe

Batch = tuple[Any, Any]
"""Normalised float32 images and integer labels, each anything that `numpy.asarray` takes after `to_host`.

In place of the images, DINO has a list of its views, and segmentation a list of the images and the masks.
"""


def arrays_of(images: Any) -> list[Any]:
    """The first half of a batch, as a list whatever the recipe."""
    return images if isinstance(images, list) else [images]


@dataclass(frozen=True)
class LoaderConfig:
    dataset: Dataset
    recipe: Recipe
    size: int
    batch_size: int
    workers: int
    seed: int = 0

    @property
    def train(self) -> bool:
        """Whether to shuffle, crop at random and flip. Evaluation keeps the order and crops the centre."""
        return self.recipe != "eval"

    @property
    def autoaugment(self) -> bool:
        """Whether AutoAugment's ImageNet policy follows the flip."""
        return self.recipe == "autoaugment"

    @property
    def has_masks(self) -> bool:
        return self.recipe == "segmentation"

    @property
    def sides(self) -> list[int]:
        """Of each image that is made of a sample."""
        return [view.side(self.size) for view in DINO_VIEWS] if self.recipe == "dino" else [self.size]

    @property
    def folder(self) -> Path:
        return self.dataset.folder


class Feed(ABC):
    """One library, set up for one config."""

    channels_last: ClassVar[bool] = False
    """Whether its images are NHWC, where that is the framework's own layout, and not NCHW."""
    shortcuts: ClassVar[str | None] = None
    """How its pixels are known to differ from the recipe's."""
    other_policy: ClassVar[str | None] = None
    """How its AutoAugment is known to differ from torchvision's."""
    keeps_pixels: ClassVar[bool] = False
    """Whether its later epochs start from decoded images, and so cannot be ranked against the others'."""
    on_gpu: ClassVar[bool] = False
    """Whether its images are PyTorch tensors on the GPU."""

    def __init__(self, config: LoaderConfig) -> None:
        self.config = config

    @abstractmethod
    def epoch(self, number: int) -> Iterable[Batch]:
        """Every sample once. Epochs are asked for in order, and a batch need only last until the next.

        On a GPU it ends only once all its work there has, so that no window closes on unfinished batches.
        """

    def shapes(self) -> list[tuple[int, ...]]:
        """Of one sample, in each of the arrays that a batch must have besides its labels."""
        config = self.config
        images = [(side, side, 3) if self.channels_last else (3, side, side) for side in config.sides]
        return [*images, (config.size, config.size)] if config.has_masks else [*images]

    def to_host(self, images: Any) -> Any:
        """For the checks, which are not timed."""
        return images.cpu() if self.on_gpu else images

    def close(self) -> None:  # noqa: B027 (most libraries need only to be dropped)
        """Stop its threads and processes."""

    @contextmanager
    def watch(self, state: hr.State, first_epoch: bool) -> Iterator[None]:
        """Surround a measurement, to report what only this library can tell about it."""
        yield
