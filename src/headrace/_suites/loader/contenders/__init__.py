"""The table of contenders. Each has a module here that defines `FEED`, imported only by its own trials."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import get_args

from headrace._machine import usable_cores
from headrace._suites.environments import NO_CLOUD_LOOKUP
from headrace._suites.installed import missing
from headrace._suites.interpreter import own_python, variable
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
    one_worker_a_core: bool = False
    """Whether it refuses more workers than there are cores."""
    recipes: tuple[Recipe, ...] = ("train", "eval", "autoaugment")
    formats: tuple[str, ...] | None = None
    """What it decodes to Pillow's picture; None for all that Pillow reads."""
    needs_tar: bool = False
    needs_beton: bool = False
    needs_gpu: bool = False
    needs_ffmpeg: bool = False
    extra: str | None = "rivals"
    """The extra that installs it; None if `make <name>` builds it an environment of its own."""
    env: Mapping[str, str] = field(default_factory=dict)
    usual_rate: float = 360
    """Images a second on one core, roughly, for the estimate."""
    start_seconds: float = 0.3
    """Its imports and set-up in a trial, likewise."""

    @property
    def name(self) -> str:
        return self.module.replace("_", "-")

    def missing(self, recipe: Recipe = "train") -> str | None:
        """What it lacks to run here, if anything."""
        if self.needs_gpu and not _has_gpu():
            return "needs an NVIDIA GPU, and this machine shows none"
        needs = (*self.needs, "timm") if recipe == "timm" else self.needs
        lack = missing(needs, self.extra or self.name, self.name)
        if lack and not self.extra:
            cause = lack if own_python(self.name) else f"needs {self.name}"
            setting = f"{variable(self.name)}=build/{self.name}/bin/python"
            return f"{cause}: in a checkout of Headrace, run `make {self.name}` and set {setting}"
        if not lack and self.needs_ffmpeg and not _has_ffmpeg():
            return "needs FFmpeg's shared libraries: run `apt-get install ffmpeg`"
        return lack

    def workers_used(self, asked: int) -> int | None:
        """How many workers it runs with in this process. None if it has no such setting."""
        if not self.has_workers:
            return None
        return min(asked, usable_cores()) if self.one_worker_a_core else asked

    def cannot_read(self, dataset: Dataset) -> list[str]:
        return [name for name in dataset.formats if self.formats is not None and name not in self.formats]

    def files(self, dataset: Dataset, with_masks: bool) -> tuple[Path, ...]:
        """All that it reads of the data."""
        if self.needs_tar or self.needs_beton:
            return (dataset.tar if self.needs_tar else dataset.beton,)
        images = dataset.listing()[0]
        return (*map(Path, images), *map(dataset.mask_of, images if with_masks else ()))

    def load(self) -> type[Feed]:
        feed: type[Feed] = import_module(f"{__name__}.{self.module}").FEED
        return feed


def _has_ffmpeg() -> bool:
    from ctypes.util import find_library

    return find_library("avdevice") is not None  # It depends on all the others.


def _has_gpu() -> bool:
    """Told by the driver's files, since starting CUDA would count against every trial."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and (
        any(Path("/dev").glob("nvidia[0-9]*")) or Path("/usr/lib/wsl/lib/libcuda.so").exists()
    )


_TORCH = ("torch", "torchvision")
_PLAIN: tuple[Recipe, ...] = ("train", "eval")  # For libraries that have no AutoAugment.
_ALL: tuple[Recipe, ...] = get_args(Recipe)
_OF_ONE_IMAGE: tuple[Recipe, ...] = ("train", "eval", "autoaugment", "timm")
_ON_TENSORS = tuple(recipe for recipe in _ALL if recipe != "timm")  # timm's RandAugment takes PIL images.
_USUAL = (JPEG, CMYK_JPEG, "PNG", "WEBP")
_DALI_FORMATS = (*_USUAL, ALPHA_WEBP, "BMP")
_TENSORFLOW_ENV = NO_CLOUD_LOOKUP | {"TF_CPP_MIN_LOG_LEVEL": "2"}

CONTENDERS = {
    contender.name: contender
    for contender in (
        Contender("headrace", recipes=_ALL, usual_rate=1600),
        Contender("headrace_dataloader", _TORCH, recipes=_OF_ONE_IMAGE, usual_rate=1400, start_seconds=4),
        Contender("headrace_pixel_cache", recipes=_ALL, usual_rate=3000),
        Contender("pillow", has_workers=False, recipes=_PLAIN),
        Contender("pytorch_naive", _TORCH, has_workers=False, usual_rate=210, start_seconds=4),
        Contender("pytorch", _TORCH, recipes=_ALL, usual_rate=240, start_seconds=4),
        Contender("torchvision", _TORCH, recipes=_ON_TENSORS, formats=(*_USUAL, ALPHA_WEBP), start_seconds=4),
        Contender(
            "tensorflow",
            ("tensorflow",),
            recipes=_PLAIN,
            formats=(*_USUAL, "BMP"),
            env=_TENSORFLOW_ENV,
            start_seconds=4,
        ),
        Contender("dali", ("nvidia.dali",), formats=_DALI_FORMATS, start_seconds=1),
        Contender("spdl", ("spdl.io",), recipes=_PLAIN, formats=_USUAL, needs_ffmpeg=True),
        Contender("turboloader", ("turboloader",), recipes=("train",), formats=(JPEG,), needs_tar=True),
        Contender(
            "ffcv",
            ("ffcv",),
            recipes=_PLAIN,
            one_worker_a_core=True,
            needs_beton=True,
            extra=None,
            start_seconds=26,
        ),
        Contender("headrace_cuda", ("torch",), needs_gpu=True, extra="gpu", usual_rate=1600, start_seconds=4),
        Contender(
            "headrace_nvjpeg",
            ("torch", "torchcodec"),
            recipes=_PLAIN,
            needs_gpu=True,
            extra="gpu",
            start_seconds=4,
        ),
        Contender(
            "dali_mixed", ("nvidia.dali", "torch"), formats=_DALI_FORMATS, needs_gpu=True, start_seconds=5
        ),
    )
}

MINE = "mine"
ENTRANTS = CONTENDERS | {MINE: Contender(MINE, recipes=_ALL, usual_rate=240, start_seconds=4)}
"""With the user's own loader, which has no module here, and is taken to be a DataLoader for the estimate."""

DEFAULT_CONTENDERS = [name for name, contender in CONTENDERS.items() if not contender.needs_gpu or _has_gpu()]
