"""The functions that a rewritten graph calls, besides PyTorch's operators."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP

from headrace._conv.network import Network


def run_stretch(network: Network, *images: Any) -> list[Any]:
    arrays = network([image.numpy(force=True) for image in images], torch.get_num_threads())
    return list(map(torch.from_numpy, arrays))


def with_strides(tensor: Any, strides: Sequence[int], copy: bool) -> Any:
    """The tensor itself if it has these strides and `copy` is false, and otherwise a copy that has them."""
    if not copy and tensor.stride() == tuple(strides):
        return tensor
    result = torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype, device=tensor.device)
    return result.copy_(tensor)


def size_from(code: str, *sizes: int) -> Any:
    """Calls the lambda that `code` spells, among the names that PyTorch's own guards on sizes use."""
    return _compiled(code)(*sizes)


@cache
def _compiled(code: str) -> Any:
    return eval(code, dict(SYMPY_INTERP))
