"""The transforms that race, each with the arguments that torchvision and Headrace both take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_FOR_CROPS, _FOR_RESIZES = (8 / 7, 8 / 7), (375 / 224, 500 / 224)


@dataclass(frozen=True)
class Task:
    """A step with a probability always happens, and a range is one value if that lets it be checked."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    sized: bool = False
    """Whether `size` is an argument."""
    source: tuple[float, float] = (1, 1)
    """The input's height and width, as multiples of the size."""
    floats: bool = False
    """Whether the input is what ToTensor gives."""
    random: bool = False
    """Whether two calls differ, so that only the output's statistics can be checked."""

    def options(self, size: int) -> dict[str, Any]:
        return {**self.arguments, "size": (size, size)} if self.sized else dict(self.arguments)


TASKS = {
    "Resize": Task(sized=True, source=_FOR_RESIZES),
    "CenterCrop": Task(sized=True, source=_FOR_CROPS),
    "RandomCrop": Task(sized=True, source=_FOR_CROPS, random=True),
    "RandomResizedCrop": Task(sized=True, source=_FOR_RESIZES, random=True),
    "Pad": Task({"padding": 16}),
    "RandomHorizontalFlip": Task({"p": 1}),
    "RandomVerticalFlip": Task({"p": 1}),
    "RandomRotation": Task({"degrees": (25, 25)}),
    "RandomAffine": Task({"degrees": (15, 15), "scale": (0.9, 0.9), "shear": (10, 10)}),
    "RandomPerspective": Task({"distortion_scale": 0.5, "p": 1}, random=True),
    "ColorJitter": Task({"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1}, random=True),
    "Grayscale": Task({"num_output_channels": 3}),
    "GaussianBlur": Task({"kernel_size": 9, "sigma": 1.5}),
    "RandomErasing": Task({"p": 1}, floats=True, random=True),
    "RandomPosterize": Task({"bits": 4, "p": 1}),
    "RandomSolarize": Task({"threshold": 128, "p": 1}),
    "AutoAugment": Task(random=True),
    "RandAugment": Task(random=True),
    "TrivialAugmentWide": Task(random=True),
    "ToTensor": Task(),
    "Normalize": Task({"mean": (0.5,) * 3, "std": (0.25,) * 3}, floats=True),
    "ImageNetNormalize": Task(floats=True),
}


@dataclass(frozen=True)
class Way:
    """One way for a library to run a task."""

    step: Callable[[Any], Any]
    image: Any
    """The input, already in the library's own form."""
    to_array: Callable[[Any], Any]
    """An output as uint8 HWC or float32 CHW. It is not timed."""
    caveat: str | None = None
