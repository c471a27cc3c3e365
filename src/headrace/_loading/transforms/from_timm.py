"""The native equivalents of the steps that `timm.data.create_transform` makes, read from their attributes."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from headrace._loading.transforms.arguments import per_channel, warp_filter_name
from headrace._loading.transforms.chain import Step
from headrace._loading.transforms.geometry import Pad, RandomCrop
from headrace._loading.transforms.tensor import PILToTensor, ToTensor
from headrace._loading.transforms.timm_augment import DrawnOperations, MixedOperations
from headrace._loading.transforms.timm_operations import GRADINGS, TimmOperation
from headrace._loading.transforms.timm_steps import (
    CenterCropOrPad,
    RandomResizedCropAndInterpolation,
    ResizeKeepRatio,
    TimmRandomErasing,
    filter_names,
)

_AUGMENT, _TRANSFORMS = "timm.data.auto_augment", "timm.data.transforms"
_SPAN_SETTINGS = {
    "TranslateX": "translate_const",
    "TranslateY": "translate_const",
    "TranslateXRel": "translate_pct",
    "TranslateYRel": "translate_pct",
}


def _is_timms_own(op: Any) -> bool:
    """Whether it is an `AugmentOp` whose functions are those that timm's tables give for its name."""
    if (type(op).__module__, type(op).__qualname__) != (_AUGMENT, "AugmentOp") or op.name not in GRADINGS:
        return False
    tables = sys.modules[_AUGMENT]
    return (
        op.aug_fn is tables.NAME_TO_OP[op.name]
        and op.level_fn is tables.LEVEL_TO_ARG[op.name]
        and op.aug_fn.__module__ == _AUGMENT
    )


def _operation(op: Any) -> TimmOperation:
    fill = op.kwargs["fillcolor"]
    return TimmOperation(
        name=op.name,
        probability=op.prob,
        magnitude=op.magnitude,
        deviation=max(op.magnitude_std, 0),
        max_magnitude=max(op.magnitude_max or 10, 0),
        filters=tuple(warp_filter_name(name) for name in filter_names(op.kwargs["resample"])),
        fill=per_channel("img_mean", fill),
        span=op.hparams.get(_SPAN_SETTINGS.get(op.name)),
    )


def _are_native(ops: Sequence[Any]) -> bool:
    """Pillow reads a fill of one number as a packed colour, which is left to it."""
    return len(ops) > 0 and all(_is_timms_own(op) and isinstance(op.kwargs["fillcolor"], tuple) for op in ops)


def _rand_augment(step: Any) -> Step | None:
    if not _are_native(step.ops):
        return None
    weights = None if step.choice_weights is None else [float(weight) for weight in step.choice_weights]
    return DrawnOperations([[_operation(op)] for op in step.ops], step.num_layers, weights)


def _auto_augment(step: Any) -> Step | None:
    if not _are_native([op for option in step.policy for op in option]):
        return None
    return DrawnOperations([[_operation(op) for op in option] for option in step.policy], 1)


def _augmix(step: Any) -> Step | None:
    if step.blended or not _are_native(step.ops):
        return None
    return MixedOperations([_operation(op) for op in step.ops], step.width, step.depth, step.alpha)


def _erasing(step: Any) -> Step:
    """`num_splits` concerns batches only."""
    mode: Any = "pixel" if step.per_pixel else "rand" if step.rand_color else "const"
    least, most = map(math.exp, step.log_aspect_ratio)
    areas = step.min_area, step.max_area
    return TimmRandomErasing(step.probability, *areas, least, most, mode, step.min_count, step.max_count)


def _resize_keep_ratio(step: Any) -> Step:
    scale = step.random_scale_prob, step.random_scale_range, step.random_scale_area
    aspect = step.random_aspect_prob, step.random_aspect_range
    return ResizeKeepRatio(step.size, step.longest, step.interpolation, *scale, *aspect)


# None stands for a step without an exact native equivalent, which runs as it is.
CONVERTERS: dict[str, Callable[[Any], Step | list[Step] | None]] = {
    f"{_AUGMENT}.RandAugment": _rand_augment,
    f"{_AUGMENT}.AutoAugment": _auto_augment,
    f"{_AUGMENT}.AugMixAugment": _augmix,
    "timm.data.random_erasing.RandomErasing": _erasing,
    f"{_TRANSFORMS}.RandomResizedCropAndInterpolation": lambda step: RandomResizedCropAndInterpolation(
        step.size, step.scale, step.ratio, step.interpolation
    ),
    f"{_TRANSFORMS}.ResizeKeepRatio": _resize_keep_ratio,
    f"{_TRANSFORMS}.CenterCropOrPad": lambda step: CenterCropOrPad(step.size, step.fill, step.padding_mode),
    f"{_TRANSFORMS}.RandomCropOrPad": lambda step: RandomCrop(
        step.size, None, True, step.fill, step.padding_mode
    ),
    f"{_TRANSFORMS}.TrimBorder": lambda step: Pad(-step.border_size),
    f"{_TRANSFORMS}.MaybeToTensor": lambda _: ToTensor(),
    f"{_TRANSFORMS}.MaybePILToTensor": lambda _: PILToTensor(),
    f"{_TRANSFORMS}.ToNumpy": lambda _: PILToTensor(),
}
