"""The `decoder` argument."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from headrace._loading import _native
from headrace._loading.pixels.gpu.device import Cuda
from headrace._loading.transforms.chain import Step

if TYPE_CHECKING:
    from headrace._loading.pixels.gpu.nvjpeg import Nvjpeg


def open_decoder(
    decoder: str, gpu: Cuda | None, steps: Sequence[Step], recipe: _native.Recipe
) -> "Nvjpeg | None":
    """None if the native workers decode everything."""
    if decoder == "native":
        return None
    if decoder != "nvjpeg":
        raise ValueError(f'decoder must be "native" or "nvjpeg", not {decoder!r}')
    if gpu is None:
        raise ValueError('decoder="nvjpeg" needs a CUDA GPU; pass device="cuda" too, or leave out decoder')
    from headrace._loading.pixels.gpu.nvjpeg import Nvjpeg  # Imports PyTorch.

    return Nvjpeg(gpu, steps, recipe)
