"""Steps for `Loader(transform=[...])`, with torchvision's names, arguments and meaning on PIL images.

The loader fuses them: a crop, a resize, flips and normalisation are one pass over the pixels. Random steps
have torchvision's distributions, from another generator. The steps that come from timm do not need it.

`step(image, seed=None)` runs a step on one image, natively and without the GIL. It takes a PIL image, or
uint8 `(height, width)` or `(height, width, 3 or 1)`, and returns a new NumPy array. The same `seed`
gives the same choices, and without one they follow Python's `random`. Given an image from `open_image`, a
tensor, or a sample with masks and boxes, a step returns what torchvision v2 would.

`RandomApply`, `RandomChoice` and `RandomOrder` nest, and stay native. One runs in Python if it holds a
function, an erasing, or a step that changes the dtype, the layout or the number of channels.

A subclass of a step may override `__call__`, and then counts as a Python function. Overriding `forward` or
`get_params` is an error.

**Order of steps**

- Steps that change colours come before `Normalize`.
- Only flips and `Normalize` can follow a `RandomErasing` of floats.
- Only `Normalize`, `RandomErasing` and other functions can follow a function that returns floats.
- A geometric or colour step after `ToTensor` runs on the 8-bit levels, so its result is rounded to 1/255.
  Give its `fill` or `threshold` as a float, as in torchvision, between black and white.
"""

from headrace._loading.transforms.arguments import InterpolationMode
from headrace._loading.transforms.augment import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from headrace._loading.transforms.chain import Compose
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
from headrace._loading.transforms.conversion import convert
from headrace._loading.transforms.geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from headrace._loading.transforms.policies import AutoAugmentPolicy
from headrace._loading.transforms.scales import (
    AspectBuckets,
    RandomResize,
    RandomShortestSize,
    RandomZoomOut,
    ScaleJitter,
)
from headrace._loading.transforms.tensor import (
    ChannelsLast,
    ImageNetNormalize,
    Normalize,
    PILToTensor,
    RandomErasing,
    ToDtype,
    ToImage,
    ToTensor,
)
from headrace._loading.transforms.timm_augment import TimmRandAugment
from headrace._loading.transforms.timm_steps import RandomResizedCropAndInterpolation, TimmRandomErasing
from headrace._loading.transforms.views import Photometric, Views
from headrace._loading.transforms.warps import RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "AspectBuckets",
    "AugMix",
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ChannelsLast",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "ImageNetNormalize",
    "InterpolationMode",
    "Normalize",
    "PILToTensor",
    "Pad",
    "Photometric",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomResizedCropAndInterpolation",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "ScaleJitter",
    "TimmRandAugment",
    "TimmRandomErasing",
    "ToDtype",
    "ToImage",
    "ToTensor",
    "TrivialAugmentWide",
    "Views",
    "convert",
]
