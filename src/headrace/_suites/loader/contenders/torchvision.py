"""The tuned DataLoader without PIL: torchvision's own decoder, and its v2 transforms on uint8 tensors."""

import warnings
from typing import Any

from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import v2

from headrace._suites.loader.contenders.pytorch import PyTorchFeed

# From torchvision 0.29, every call points to TorchCodec.
warnings.filterwarnings("ignore", "The image decoding and encoding capabilities", DeprecationWarning)


class TorchvisionFeed(PyTorchFeed):
    @staticmethod
    def decode(file: str) -> Any:
        return decode_image(file, mode="RGB")  # Channels last in memory, which its SIMD resize wants.

    def decode_with_mask(self, file: str) -> Any:
        return self.decode(file), tv_tensors.Mask(decode_image(str(self.config.dataset.mask_of(file))))

    def transform(self) -> Any:
        return self.compose(v2)


FEED = TorchvisionFeed
