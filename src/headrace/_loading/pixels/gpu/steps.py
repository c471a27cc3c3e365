"""Which steps can follow a GPU decoder, and the native planner's passes carried out on tensors."""

from typing import NamedTuple, Self

import torch

from headrace._loading import _native
from headrace._loading.pixels.gpu.device import Tensor
from headrace._loading.transforms import geometry, tensor
from headrace._loading.transforms.chain import Step, Transform

_STEPS = (
    geometry.Resize,
    geometry.CenterCrop,
    geometry.RandomCrop,
    geometry.RandomResizedCrop,
    geometry.RandomHorizontalFlip,
    geometry.RandomVerticalFlip,
    tensor.ToTensor,
    tensor.PILToTensor,
    tensor.ToImage,
    tensor.ToDtype,
    tensor.ChannelsLast,
    tensor.Normalize,
)
_FILTERS = ("bilinear", "bicubic")  # Those that PyTorch antialiases, as Pillow does.
_MAX_SHRINK = 32  # PyTorch's kernel keeps its weights in shared memory, and fails when they do not fit.
_MAX_SCALED_PIXELS = 2**24  # The GPU makes all of a resized image, and the CPU only what a crop keeps.


def check_step(step: Step) -> None:
    """Raises ValueError for one that cannot run on the GPU."""
    name = getattr(step, "__name__", type(step).__name__)
    if not isinstance(step, _STEPS) or type(step).__call__ is not Transform.__call__:
        raise _refusal(name, f"it runs only {', '.join(kind.__name__ for kind in _STEPS)}")
    if (interpolation := getattr(step, "interpolation", _FILTERS[0])) not in _FILTERS:
        raise _refusal(f"{name} with {interpolation} interpolation", f"it has only {' and '.join(_FILTERS)}")
    if isinstance(step, geometry.RandomCrop) and any(step.padding):
        raise _refusal(f"{name} with padding", "it does not pad")


def _refusal(step: str, cause: str) -> ValueError:
    return ValueError(
        f'decoder="nvjpeg" cannot run {step}: {cause}. Apply that step to the batch yourself, '
        'or leave out decoder: device="cuda" alone takes every step'
    )


class Axis(NamedTuple):
    """`length` pixels from `start` are resized to `scaled`, of which `kept` from `offset` are the output."""

    start: int
    length: int
    scaled: int
    offset: int
    kept: int
    flipped: bool


class Plan(NamedTuple):
    """One image's crops, resizes and flips."""

    passes: list[tuple[Axis, Axis, str]]
    """Each is x, y and a filter."""

    @classmethod
    def draw(
        cls, recipe: _native.Recipe, width: int, height: int, seed: int, epoch: int, key: int
    ) -> Self | None:
        """None if this image needs the CPU, such as one that is smaller than its crop."""
        drawn = _native.geometry(recipe, width, height, seed, epoch, key) or []
        passes = [(Axis(*x), Axis(*y), filter.name) for x, y, filter in drawn]
        return cls(passes) if passes and all(_is_moderate(x, y) for x, y, _ in passes) else None

    @property
    def size(self) -> tuple[int, int]:
        """The output's height and width."""
        x, y, _ = self.passes[-1]
        return y.kept, x.kept

    def apply(self, image: Tensor) -> Tensor:
        """CHW levels from CHW levels. The last rounding is left to `packed`, which does a batch at once."""
        for x, y, filter in self.passes:
            if image.is_floating_point():
                image = _whole_levels(image)
            image = image[:, y.start : y.start + y.length, x.start : x.start + x.length]
            if filter == "bicubic" and y.scaled != y.length:
                # It overshoots, so the CPU's clipping between the two directions shows.
                image = _whole_levels(_resized(image, (y.scaled, x.length), filter))
            image = _resized(image, (y.scaled, x.scaled), filter)
            image = image[:, y.offset : y.offset + y.kept, x.offset : x.offset + x.kept]
            if flipped := [dimension for dimension, axis in ((1, y), (2, x)) if axis.flipped]:
                image = image.flip(flipped)
        return image


def packed(levels: Tensor, layout: _native.Layout) -> Tensor:
    """A batch of uint8 in that layout, from float NCHW levels, which it overwrites."""
    order = torch.contiguous_format if layout == _native.Layout.chw else torch.channels_last
    images = _whole_levels(levels).to(torch.uint8, memory_format=order)
    return images.permute(0, 2, 3, 1) if layout == _native.Layout.hwc else images


def _is_moderate(x: Axis, y: Axis) -> bool:
    shrink = max(x.length / x.scaled, y.length / y.scaled)
    return shrink <= _MAX_SHRINK and x.scaled * y.scaled <= _MAX_SCALED_PIXELS


def _resized(image: Tensor, size: tuple[int, int], filter: str) -> Tensor:
    if image.shape[1:] == size:
        return image
    return torch.nn.functional.interpolate(image[None].float(), size, mode=filter, antialias=True)[0]


def _whole_levels(image: Tensor) -> Tensor:
    return image.round_().clamp_(0, 255)
