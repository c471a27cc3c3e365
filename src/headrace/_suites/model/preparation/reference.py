"""What a model must compute: its outputs from PyTorch in float64."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from headrace._suites.model.accuracy import Outputs, joined, relative_error
from headrace._suites.model.images import DISTINCT, Shape, batch_of
from headrace._suites.model.models import arrays_in
from headrace._suites.model.names import OwnModel, is_own
from headrace._suites.user_function import cause_of

_SAME = 1e-4  # Results that differ by less differ only in their rounding.
_MOST_ROUNDING = 1e-3


@dataclass(frozen=True)
class Reference:
    by_batch_size: dict[int, Outputs]
    """Where images are apart, it has only the batch of the distinct ones."""
    images_apart: bool
    rounding: float
    """The error of PyTorch in float32."""
    is_float64: bool

    def outputs(self, batch_size: int) -> Outputs:
        if not self.images_apart:
            return self.by_batch_size[batch_size]
        (distinct,) = self.by_batch_size.values()
        return [output[np.arange(batch_size) % DISTINCT] for output in distinct]


@contextmanager
def checked_calls(name: str, shape: Shape) -> Iterator[None]:
    """Turns a failure of the model within the block into bad input."""
    try:
        yield
    except Exception as error:
        cause = cause_of(error, OwnModel.parse(name).file if is_own(name) else None)
        raise ValueError(
            f"--model {name} fails on float32 images of {'x'.join(map(str, shape))}: {cause}; "
            "give the shape that it takes with --channels and --image-size"
        ) from None


def reference_of(
    name: str, model: Any, shape: Shape, sizes: Sequence[int], progress: Callable[[], None]
) -> Reference:
    """For batches of these sizes. Raises ValueError for a model whose outputs cannot be checked."""
    few = min(max(sizes), DISTINCT)
    images_apart = _keeps_images_apart(model, batch_of(shape, few))
    batches = {size: batch_of(shape, size) for size in ([few] if images_apart else sizes)}
    progress()
    plain = {size: _plain_outputs(name, model, shape, images) for size, images in batches.items()}
    try:
        precise, exact = copy.deepcopy(model).double(), {}
        for size, images in batches.items():
            parts = np.split(images, size) if images_apart else [images]  # Float64 needs much memory.
            exact[size] = joined([_outputs(precise, part.astype(np.float64), progress) for part in parts])
    except Exception:  # Such as for a float32 constant in its code.
        exact = {}
    expected = exact or {size: _outputs(model, images, progress) for size, images in batches.items()}
    rounding = max(relative_error(plain[size], expected[size]) for size in batches)
    if rounding > _MOST_ROUNDING:
        raise ValueError(
            f"--model {name}: two of PyTorch's own runs differ by {rounding:.1e}, so no result could be "
            "checked; take out what is random in evaluation mode, or what magnifies rounding"
        )
    return Reference(expected, images_apart, rounding, is_float64=bool(exact))


def takes_channels_last(model: Any, images: Any) -> bool:
    """Whether PyTorch can run the model in that layout, which a `view` in it may prevent."""
    try:
        with torch.no_grad():
            model.to(memory_format=torch.channels_last)
            model(torch.tensor(images).contiguous(memory_format=torch.channels_last))
    except Exception:
        return False
    finally:
        model.to(memory_format=torch.contiguous_format)
    return True


def _plain_outputs(name: str, model: Any, shape: Shape, images: Any) -> Outputs:
    given = torch.tensor(images)
    with checked_calls(name, shape), torch.no_grad():
        outputs = arrays_in(result := model(given))
    if not outputs:
        raise ValueError(
            f"--model {name} returns a {type(result).__name__}; "
            "return a tensor, or a tuple, list or dictionary of them"
        )
    if not all(np.isfinite(output).all() for output in outputs):
        raise ValueError(f"--model {name} gives NaN or infinity for images of mean 0 and variance 1")
    if not np.array_equal(given.numpy(), images):
        raise ValueError(
            f"--model {name} changes its input, so no two calls would be alike; clone that first"
        )
    return outputs


def _keeps_images_apart(model: Any, images: Any) -> bool:
    try:
        together = _outputs(model, images)
        apart = joined([_outputs(model, image) for image in np.split(images, len(images))])
    except Exception:  # It may take only one batch size. Any other failure shows in its next call.
        return False
    has_rows = all(output.shape[:1] == images.shape[:1] for output in together)
    return bool(together) and has_rows and relative_error(apart, together) < _SAME


def _outputs(model: Any, images: Any, progress: Callable[[], None] = lambda: None) -> Outputs:
    progress()
    with torch.no_grad():
        return arrays_in(model(torch.tensor(images)))
