"""The table of contenders. Each has a module here that defines `FEED`, imported only by its own trials."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

from headrace._suites.installed import missing
from headrace._suites.loader.data.dataset import ALPHA_WEBP, CMYK_JPEG, JPEG, Dataset
from headrace._suites.loader.feed import Feed
from headrace._suites.loader.recipes import Recipe


@dataclass(frozen=True)
class Contender:
    """What the race must know of a library without importing it."""

    module: str
    needs: tuple[str, ...] = ()
    """The optional modules that it imports."""
    has_workers: bool = True
    recipes: tuple[Recipe, ...] = ("train", "eval", "autoaugment")
    formats: tuple[str, ...] | None = None
    """What it decodes to Pillow's picture; None for all that Pillow reads."""
    needs_tar: bool = False
    env: Mapping[str, str] = field(default_factory=dict)

    def missing(self) -> str | None:
        """What to install before it can run, if anything."""
        return missing(self.needs, extra="rivals")

    def cannot_read(self, dataset: Dataset) -> list[str]:
        return [name for name in dataset.formats if self.formats is not None and name not in self.formats]

    def load(self) -> type[Feed]:
        feed: type[Feed] = import_module(f"{__name__}.{self.module}").FEED
        return feed


_TORCH = ("torch", "torchvision")
_PLAIN: tuple[Recipe, ...] = ("train", "eval")  # For libraries that have no AutoAugment.
_USUAL = (JPEG, CMYK_JPEG, "PNG", "WEBP")
# Without the first two, TensorFlow looks for a cloud's metadata server.
_TENSORFLOW_ENV = {"NO_GCE_CHECK": "true", "AWS_EC2_METADATA_DISABLED": "true", "TF_CPP_MIN_LOG_LEVEL": "2"}

CONTENDERS = {
    "headrace": Contender("headrace"),
    "pillow": Contender("pillow", has_workers=False, recipes=_PLAIN),
    "pytorch-naive": Contender("pytorch_naive", _TORCH, has_workers=False),
    "pytorch": Contender("pytorch", _TORCH),
    "torchvision": Contender("torchvision", _TORCH, formats=(*_USUAL, ALPHA_WEBP)),
    "tensorflow": Contender(
        "tensorflow", ("tensorflow",), recipes=_PLAIN, formats=(*_USUAL, "BMP"), env=_TENSORFLOW_ENV
    ),
    "dali": Contender("dali", ("nvidia.dali",), formats=(*_USUAL, ALPHA_WEBP, "BMP")),
    "turboloader": Contender(
        "turboloader", ("turboloader",), recipes=("train",), formats=(JPEG,), needs_tar=True
    ),
}
