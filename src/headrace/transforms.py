"""Steps for `Loader(transform=[...])`, with torchvision's names, arguments and meaning on PIL images.

Each can also be called on one array. The loader fuses them: a crop, a resize, flips and normalisation are
one pass over the pixels.
"""

from headrace._loading.transforms.arguments import InterpolationMode
from headrace._loading.transforms.augment import AutoAugment, RandAugment, TrivialAugmentWide
from headrace._loading.transforms.chain import Compose
from headrace._loading.transforms.colour import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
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
from headrace._loading.transforms.policies import AutoAugmentPolicy
from headrace._loading.transforms.tensor import ImageNetNormalize, Normalize, RandomErasing, ToTensor
from headrace._loading.transforms.warps import RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "ImageNetNormalize",
    "InterpolationMode",
    "Normalize",
    "Pad",
    "RandAugment",
    "RandomAffine",
    "RandomCrop",
    "RandomErasing",
    "RandomHorizontalFlip",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "ToTensor",
    "TrivialAugmentWide",
]
