"""The recipes that several contenders spell alike. `api` is a module with torchvision's names for steps."""

from typing import Any

from headrace._suites.loader.recipes import (
    DINO_BLUR_KERNEL,
    DINO_GREY,
    DINO_JITTER,
    DINO_JITTER_AMOUNTS,
    DINO_VIEWS,
    TIMM_ERASING,
    TIMM_POLICY,
)


def dino_views(api: Any, size: int) -> list[list[Any]]:
    """Each view's steps, up to its last levels."""
    return [
        [
            api.RandomResizedCrop(view.side(size), view.area, interpolation=api.InterpolationMode.BICUBIC),
            api.RandomHorizontalFlip(),
            api.RandomApply([api.ColorJitter(*DINO_JITTER_AMOUNTS)], DINO_JITTER),
            api.RandomGrayscale(DINO_GREY),
            api.RandomApply([api.GaussianBlur(DINO_BLUR_KERNEL, (0.1, 2.0))], view.blur),
            *([api.RandomSolarize(128, view.solarize)] if view.solarize else []),
        ]
        for view in DINO_VIEWS
    ]


def timm_transform(size: int, **options: Any) -> Any:
    from timm.data.transforms_factory import create_transform

    return create_transform(
        size,
        is_training=True,
        auto_augment=TIMM_POLICY,
        interpolation="random",
        re_prob=TIMM_ERASING,
        re_mode="pixel",
        **options,
    )
