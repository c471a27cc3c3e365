"""Images as other libraries' steps know them, PIL images and tensors, to and from arrays."""

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading import bfloat16
from headrace._loading.transforms.origins import Place, class_name, step_name


class Wrapper(enum.Enum):
    """What an array stands for."""

    PIL = "PIL.Image.Image"
    TENSOR = "torch.Tensor"
    TV_IMAGE = "torchvision.tv_tensors._image.Image"


class Form(NamedTuple):
    """An image that the engine can take."""

    wrapper: Wrapper = Wrapper.PIL
    floats: bool = False
    channels: int = 3

    @property
    def place(self) -> Place:
        if self.wrapper is Wrapper.PIL:
            return Place.PIL
        return Place.FLOATS if self.floats else Place.LEVELS


_TENSORS = {each.value: each for each in (Wrapper.TENSOR, Wrapper.TV_IMAGE)}
_PIL_CHANNELS = {"L": 1, "RGB": 3}


def wrapper_for(array: NDArray[Any]) -> Wrapper:
    """Levels with their channels last stand for a PIL image, and all else for a tensor."""
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    return Wrapper.PIL if array.dtype == np.uint8 and is_picture else Wrapper.TENSOR


def form_of_array(array: NDArray[Any], wrapper: Wrapper) -> Form | None:
    if wrapper is Wrapper.PIL:
        form = Form(wrapper, False, array.shape[2] if array.ndim == 3 else 1)
    elif array.ndim == 3 and array.dtype in (np.uint8, np.float32):
        form = Form(wrapper, array.dtype == np.float32, len(array))
    else:
        return None
    return form if form.channels in (1, 3) else None


def form_of(image: Any) -> Form | None:
    """Of a PIL image or a tensor."""
    if wrapper := _TENSORS.get(class_name(type(image))):
        is_plain = image.is_cpu and str(image.dtype) in ("torch.uint8", "torch.float32")
        return form_of_array(image.detach().numpy(), wrapper) if is_plain else None
    channels = _PIL_CHANNELS.get(image.mode) if hasattr(image, "getbands") else None
    return Form(Wrapper.PIL, False, channels) if channels else None


def as_theirs(array: NDArray[Any], wrapper: Wrapper) -> Any:
    """A tensor shares the array's memory."""
    if wrapper is Wrapper.PIL:
        from PIL import Image

        return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    import torch

    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    if bfloat16.is_bfloat16(array.dtype):
        tensor = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    else:
        tensor = torch.from_numpy(array)
    if wrapper is Wrapper.TENSOR:
        return tensor
    from torchvision import tv_tensors

    return tv_tensors.Image(tensor)


def as_array(image: Any, step: object) -> NDArray[Any]:
    """Of what that step returned."""
    if isinstance(image, list | tuple | dict):
        raise TypeError(
            f"the step {step_name(step)} returned a {type(image).__name__}, not one image; for several "
            "views of each image, write T.Views([first, second]) with one pipeline for each"
        )
    if hasattr(image, "getbands"):
        return np.array(image)  # A view of its bytes could not be written to.
    if not hasattr(image, "detach"):
        return np.asarray(image)
    import torch

    tensor = image.detach().cpu()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy()).view(bfloat16.dtype())
    return np.asarray(tensor.numpy())
