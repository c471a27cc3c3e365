"""torchvision's v2 transforms on tensors, in whichever memory layout is faster."""

from typing import Any

import torch
from torchvision.transforms import v2

from headrace._suites.transforms.tasks import MEAN, STD, Way

_VIEWS = ("CenterCrop", "RandomCrop")


def ways(name: str, options: dict[str, Any], image: Any) -> list[Way]:
    torch.set_num_threads(1)
    if name == "ToTensor":
        step = v2.ToDtype(torch.float32, scale=True)
    elif name == "ImageNetNormalize":
        step = v2.Normalize(MEAN, STD)
    else:
        step = getattr(v2, name)(**options)
    tensor = torch.from_numpy(image)
    if tensor.dtype != torch.uint8:
        return [Way(step, tensor, _to_array)]
    caveat = "it returns a view, and copies nothing" if name in _VIEWS else None
    interleaved = tensor.permute(2, 0, 1)
    return [Way(step, layout, _to_array, caveat) for layout in (interleaved, interleaved.contiguous())]


def _to_array(tensor: Any) -> Any:
    return (tensor.permute(1, 2, 0) if tensor.dtype == torch.uint8 else tensor).numpy()
