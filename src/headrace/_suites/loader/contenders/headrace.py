"""Our own Loader, through its public API and with its default settings."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

import headrace as hr
from headrace import transforms as T
from headrace._suites.loader.contenders.steps import dino_views, timm_transform
from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import shorter_side


class HeadraceFeed(Feed):
    decoder: ClassVar[Literal["native", "nvjpeg"]] = "native"
    options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        self._loader = hr.Loader(
            config.dataset.table if config.has_masks else config.folder,
            transform=_transform(config),
            fields=("image", hr.Mask("mask"), "label") if config.has_masks else ("image", "label"),
            batch_size=config.batch_size,
            shuffle=config.train,
            seed=config.seed,
            workers=config.workers,
            world_size=1,
            device="cuda" if self.on_gpu else "cpu",
            decoder=self.decoder,
            **self.options,
        )

    def epoch(self, number: int) -> Iterable[Batch]:
        if self.config.has_masks:
            return (([images, masks], labels) for images, masks, labels in self._loader)
        return ((images, labels) for images, labels in self._loader)

    def close(self) -> None:
        self._loader.close()

    @contextmanager
    def watch(self, state: hr.State, first_epoch: bool) -> Iterator[None]:
        before = self._loader.stats()
        yield
        after = self._loader.stats()
        if first_epoch:
            state.check(after.indexed == 0, "the first epoch was not cold: it used a seek index")
            if after.isa == "scalar":
                state.caveat("ran on its scalar kernels, without SIMD")
            return
        if self.decoder != "native":  # The workers see few of its images, if any.
            return
        kept = after.pixel_cache_hits - before.pixel_cache_hits
        state.check(self.keeps_pixels or not kept, "it kept pixels between epochs")
        if self.keeps_pixels and kept < after.samples - before.samples:
            state.note("not all of the images fitted in its pixel cache, and the others were decoded")
        # The workers run side by side, so an image costs the epoch a share of its own time.
        shares = (after.samples - before.samples) * self.config.workers
        state.phases(
            {
                "read": (after.read_seconds - before.read_seconds) / shares,
                "decode": (after.decode_seconds - before.decode_seconds) / shares,
                "transform": (after.transform_seconds - before.transform_seconds) / shares,
                "wait": (after.wait_seconds - before.wait_seconds) / shares,
            }
        )


def _transform(config: LoaderConfig) -> Any:
    floats = [T.ToTensor(), T.ImageNetNormalize()]
    if config.recipe == "timm":
        return timm_transform(config.size)
    if config.recipe == "dino":
        return T.Views([[*steps, *floats] for steps in dino_views(T, config.size)])
    if config.has_masks:
        return [
            T.Resize(shorter_side(config.size)),
            T.RandomCrop(config.size),
            T.RandomHorizontalFlip(),
            *floats,
        ]
    if not config.train:
        return [T.Resize(shorter_side(config.size)), T.CenterCrop(config.size), *floats]
    policy = [T.AutoAugment()] if config.autoaugment else []
    return [T.RandomResizedCrop(config.size), T.RandomHorizontalFlip(), *policy, *floats]


FEED = HeadraceFeed
