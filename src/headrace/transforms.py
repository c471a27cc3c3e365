"""Steps for `Loader(transform=[...])`, with torchvision's names, arguments and meaning on PIL images.

Each can also be called on one array. The loader fuses them: a crop, a resize, flips and normalisation are
one pass over the pixels.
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
