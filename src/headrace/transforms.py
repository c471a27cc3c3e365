"""Steps for `Loader(transform=[...])`, with torchvision's names, arguments and meaning on PIL images.

The loader fuses them: a crop, a resize, a flip and normalisation are one pass over the pixels.
"""

from headrace._loading.transforms.geometry import CenterCrop, RandomHorizontalFlip, RandomResizedCrop, Resize
from headrace._loading.transforms.tensor import ImageNetNormalize, Normalize, ToTensor

__all__ = [
    "CenterCrop",
    "ImageNetNormalize",
    "Normalize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "Resize",
    "ToTensor",
]
