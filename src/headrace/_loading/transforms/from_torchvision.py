"""torchvision's steps, v1 and v2, by qualified class name. Ours have their names and arguments."""

import enum
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from headrace._loading.transforms.augment import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from headrace._loading.transforms.chain import Compose, NativeStep
from headrace._loading.transforms.choices import RandomApply, RandomChoice, RandomOrder
from headrace._loading.transforms.colour import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from headrace._loading.transforms.geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from headrace._loading.transforms.images import Wrapper
from headrace._loading.transforms.origins import NoEquivalentError, Place, class_name, is_a
from headrace._loading.transforms.recipe import RecipeBuilder
from headrace._loading.transforms.scales import RandomResize, RandomShortestSize, RandomZoomOut, ScaleJitter
from headrace._loading.transforms.tensor import (
    Normalize,
    PILToTensor,
    RandomErasing,
    ToDtype,
    ToImage,
    ToTensor,
)
from headrace._loading.transforms.warps import RandomAffine, RandomPerspective, RandomRotation

Converter = Callable[[Any], Any]
"""Gives a step or a list of steps. If there is none it gives None, or raises ValueError with the reason."""

_V1, _V2 = "torchvision.transforms.", "torchvision.transforms.v2."
# A pipeline that was written for arrays starts with one.
_TO_PIL_IMAGE = (f"{_V1}transforms.ToPILImage", f"{_V2}_type_conversion.ToPILImage")


class Unchanged(NativeStep):
    """Stands for a step that does nothing to the pixels of an RGB image."""

    def _add_to(self, recipe: RecipeBuilder) -> None:
        if recipe.channels != 3:
            raise ValueError("the image is grey")


def _arguments(ours: type, step: Any) -> dict[str, Any]:
    """Each argument of ours is an attribute of theirs."""
    arguments = {
        name: getattr(step, name) for name in inspect.signature(ours).parameters if hasattr(step, name)
    }
    if "antialias" in arguments:
        arguments["antialias"] = True  # It only counts on tensors: see `objections`.
    if isinstance(fills := getattr(step, "_fill", arguments.get("fill")), dict):
        arguments["fill"] = _by_type(fills)[0]
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in arguments.items()}


def _by_type(values: dict[Any, Any]) -> tuple[Any, list[Wrapper]]:
    """Of one of v2's dictionaries by type, the value for images, and the types of image that get another."""
    named = {class_name(key): value for key, value in values.items() if isinstance(key, type)}
    found = {each: named.get(each.value, values.get("others")) for each in Wrapper}
    chosen = next((found[each] for each in reversed(Wrapper) if each.value in named), values.get("others"))
    return chosen, [each for each, value in found.items() if value != chosen]


def mask_fill(step: Any) -> float:
    """What one of their steps puts outside a `tv_tensors.Mask`. A colour is only meant for images."""
    fills = getattr(step, "_fill", {}) if is_a(step, f"{_V2}_geometry.") else {}
    named = {class_name(key): value for key, value in fills.items() if isinstance(key, type)}
    fill = named.get("torchvision.tv_tensors._mask.Mask", fills.get("others"))
    return fill if isinstance(fill, int | float) else 0


def needs_boxes(step: object) -> bool:
    """Whether it is one of their steps that works on a sample's boxes or points, and not on its image."""
    return only_reads_boxes(step) or is_a(step, f"{_V2}_geometry.RandomIoUCrop")


def only_reads_boxes(step: object) -> bool:
    """Whether it is one of their steps that hands the image on untouched."""
    return is_a(step, f"{_V2}_misc.Sanitize", f"{_V2}_meta.")


def _alike(ours: type) -> Converter:
    return lambda step: ours(**_arguments(ours, step))


def _auto_augment(step: Any) -> AutoAugment:
    if getattr(step, "policies", getattr(step, "_policies", None)) != step._get_policies(step.policy):
        raise NoEquivalentError("its policies have been changed")
    return AutoAugment(**_arguments(AutoAugment, step))


def _random_crop_of_v2(step: Any) -> RandomCrop:
    left, right, top, bottom = step.padding or (0, 0, 0, 0)  # It keeps them in another order than it takes.
    arguments = _arguments(RandomCrop, step)
    arguments["padding"] = left, top, right, bottom
    return RandomCrop(**arguments)


def _erasing(step: Any) -> RandomErasing:
    return RandomErasing(step.p, step.scale, step.ratio, "random" if step.value is None else step.value)


def _to_dtype(step: Any) -> ToDtype:
    dtype = _by_type(step.dtype)[0] if isinstance(step.dtype, dict) else step.dtype
    if dtype is None:
        raise NoEquivalentError("it names no dtype for images")
    return ToDtype(dtype, getattr(step, "scale", True))


def _classification_preset(step: Any) -> list[NativeStep]:
    """What `weights.transforms()` gives."""
    resize = Resize(step.resize_size, step.interpolation)
    return [resize, CenterCrop(step.crop_size), ToTensor(), Normalize(step.mean, step.std)]


# Each class of ours, by the module of v2 that has its namesake.
_SHARED: dict[str, list[type]] = {
    "_geometry": [
        *(Resize, CenterCrop, RandomCrop, RandomResizedCrop, Pad, RandomHorizontalFlip, RandomVerticalFlip),
        *(RandomRotation, RandomAffine, RandomPerspective),
    ],
    "_color": [
        *(ColorJitter, Grayscale, RandomGrayscale, RandomPosterize, RandomSolarize, RandomInvert),
        *(RandomAutocontrast, RandomEqualize, RandomAdjustSharpness),
    ],
    "_misc": [GaussianBlur, Normalize],
    "_type_conversion": [PILToTensor],
    "_deprecated": [ToTensor],
}
_AUGMENTATIONS: list[type] = [RandAugment, TrivialAugmentWide, AugMix]
_ONLY_V2: dict[str, list[type]] = {
    "_geometry": [RandomResize, RandomShortestSize, ScaleJitter, RandomZoomOut],
    "_color": [RandomPhotometricDistort],
    "_type_conversion": [ToImage],
    "_auto_augment": _AUGMENTATIONS,
}

CONVERTERS: dict[str, Converter] = {
    **{f"{_V1}transforms.{ours.__name__}": _alike(ours) for group in _SHARED.values() for ours in group},
    **{f"{_V1}autoaugment.{ours.__name__}": _alike(ours) for ours in _AUGMENTATIONS},
    **{
        f"{_V2}{module}.{ours.__name__}": _alike(ours)
        for module, group in (*_SHARED.items(), *_ONLY_V2.items())
        for ours in group
    },
    f"{_V2}_geometry.RandomCrop": _random_crop_of_v2,
    f"{_V1}autoaugment.AutoAugment": _auto_augment,
    f"{_V2}_auto_augment.AutoAugment": _auto_augment,
    f"{_V1}transforms.RandomErasing": _erasing,
    f"{_V2}_augment.RandomErasing": _erasing,
    f"{_V1}transforms.ConvertImageDtype": _to_dtype,
    f"{_V2}_misc.ConvertImageDtype": _to_dtype,
    f"{_V2}_misc.ToDtype": _to_dtype,
    f"{_V2}_type_conversion.ToPureTensor": lambda _: Unchanged(),
    **dict.fromkeys(_TO_PIL_IMAGE, lambda step: Unchanged() if step.mode in (None, "RGB") else None),
    f"{_V2}_color.RGB": lambda _: Unchanged(),
    f"{_V1}_presets.ImageClassification": _classification_preset,
}

_CONTAINERS: dict[str, Callable[[Any, list[Compose]], NativeStep]] = {
    "RandomApply": lambda step, parts: RandomApply(Compose(parts).transforms or parts, step.p),
    "RandomChoice": lambda step, parts: RandomChoice(parts, step.p),
    "RandomOrder": lambda step, parts: RandomOrder(parts),
}
CONTAINERS = {
    f"{module}.{name}": make
    for name, make in _CONTAINERS.items()
    for module in (f"{_V1}transforms", f"{_V2}_container")
}
"""Each is also given its steps, converted."""

IDENTITIES = (f"{_V2}_misc.Identity", "torch.nn.modules.linear.Identity")


def objections(step: Any, ours: Sequence[object]) -> dict[enum.Enum, str]:
    """Where their step means something else than ours, which follow what torchvision does on PIL images."""
    found: dict[enum.Enum, str] = {}
    tensors = (Place.LEVELS, Place.FLOATS)
    interpolation = getattr(step, "interpolation", None)
    interpolation = getattr(interpolation, "value", interpolation)
    if hasattr(step, "antialias"):
        if interpolation == "nearest":
            found |= dict.fromkeys(tensors, "nearest resizing picks other pixels on tensors")
        elif not step.antialias and interpolation != "nearest-exact":
            found |= dict.fromkeys(tensors, "it resizes a tensor without antialiasing")
        elif interpolation not in ("bilinear", "nearest-exact"):
            found[Place.FLOATS] = "on floats its filter overshoots black and white"
    elif is_a(step, "torchvision.") and interpolation not in (None, "nearest"):
        found |= dict.fromkeys(tensors, "on tensors it blends the image's edge with the fill")
    for name in ("_fill", "dtype"):
        if isinstance(values := getattr(step, name, None), dict):
            found |= dict.fromkeys(
                _by_type(values)[1], f"its {name.lstrip('_')} is for another type of image"
            )
    for each in ours:
        if type(each) in (ToTensor, PILToTensor) or is_a(step, *_TO_PIL_IMAGE):
            found |= dict.fromkeys(tensors, "it is given a tensor")
        elif isinstance(each, ToDtype):
            found[Place.PIL] = "it is given a PIL image"
        elif isinstance(each, RandomErasing) and each.value == "random":
            found |= dict.fromkeys((Place.PIL, Place.LEVELS), "its noise is made for floats")
    return found
