"""Runs steps that came from another library: natively wherever that keeps their meaning, else as they are.

What a step that runs as it is returns is known only once it has run. So the steps after it are planned then,
once for each form of image.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.transforms.images import (
    Form,
    Wrapper,
    as_array,
    as_theirs,
    form_of,
    form_of_array,
    wrapper_for,
)
from headrace._loading.transforms.origins import is_a, origin_of, step_name
from headrace._loading.transforms.python_steps import AsItIs
from headrace._loading.transforms.recipe import Kind, RecipeBuilder
from headrace._loading.transforms.runs import Run

_KEYS = 2**64
_KEY_STEP = 0xA0761D6478BD642F  # Odd, and unrelated to a chain's.
_NEW_WRAPPERS = {
    "torchvision.transforms.v2._type_conversion.ToImage": Wrapper.TV_IMAGE,
    "torchvision.transforms.v2._type_conversion.ToPureTensor": Wrapper.TENSOR,
}
TO_ARRAY = "timm.data.transforms.ToNumpy"
FROM_ARRAY = (
    "torchvision.transforms.transforms.ToTensor",
    "torchvision.transforms.v2._deprecated.ToTensor",
    "torchvision.transforms.v2._type_conversion.ToImage",
    "torchvision.transforms.transforms.ToPILImage",
    "torchvision.transforms.v2._type_conversion.ToPILImage",
)
_FOR_ANY_LAYOUT = ("ToDtype", "ConvertImageDtype", "ToPureTensor", "Lambda")


@dataclass(frozen=True)
class Native:
    """As many steps as the engine can run in one call."""

    run: Run
    count: int
    after: Form


@dataclass(frozen=True)
class Python:
    """One step of theirs, in place of the `count` steps that it was converted to."""

    step: AsItIs
    count: int


class _AlreadyTensor:
    """Starts a run whose levels are a tensor to the user, and are handed to the engine with channels last."""

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.to_tensor()


def next_piece(steps: Sequence[Any], form: Form | None) -> Native | Python:
    """How the first of these steps run on an image of that form. None is one that the engine cannot take."""
    if isinstance(steps[0], AsItIs):
        return Python(steps[0], 1)
    groups = [list(group) for _, group in groupby(steps, lambda step: origin_of(step) or object())]
    if form is None:
        if origin := origin_of(steps[0]):
            return Python(AsItIs(origin.step, "it is given no RGB or grey image"), len(groups[0]))
        return Native(Run(groups[0]), 1, Form())
    first = [_AlreadyTensor()] if form.wrapper is not Wrapper.PIL and not form.floats else []
    kind, taken = Kind(form.floats, form.channels), list[Any]()
    for group in groups:
        if isinstance(group[0], AsItIs):
            break
        origin = origin_of(group[0])
        reason = origin and (origin.objections.get(form.place) or origin.objections.get(form.wrapper))
        if is_a(original_of(group[0]), TO_ARRAY) and _has_theirs(steps[len(taken) + 1 :]):
            reason = "the steps after it expect its array"
        try:
            built = Run([*first, *taken, *group]).built(kind)
        except (TypeError, ValueError) as error:
            if origin is None:
                raise
            reason = reason or f"the engine cannot run it on {form.place.value} here ({error})"
        if origin and reason:
            if not taken:
                return Python(AsItIs(origin.step, reason), len(group))
            break
        taken += group
        form = Form(_wrapper_after(origin and origin.step, built, form), built.is_floats, built.channels)
    return Native(Run([*first, *taken]), len(taken), form)


def original_of(step: object) -> Any:
    """The other library's step that it is or stands for, if any."""
    if isinstance(step, AsItIs):
        return step.function.step
    origin = origin_of(step)
    return origin and origin.step


def _has_theirs(steps: Sequence[object]) -> bool:
    return any(original_of(step) is not None for step in steps)


def _wrapper_after(original: object, built: RecipeBuilder, before: Form) -> Wrapper:
    if not (built.is_tensor or built.is_floats):
        return Wrapper.PIL
    usual = Wrapper.TENSOR if before.wrapper is Wrapper.PIL else before.wrapper
    return next((wrapper for name, wrapper in _NEW_WRAPPERS.items() if is_a(original, name)), usual)


def for_engine(image: Any, form: Form | None, returned_by: object) -> Any:
    """A PIL image that is neither RGB nor grey is left for `Run` to convert."""
    if hasattr(image, "getbands"):
        return np.asarray(image) if form else image
    return as_array(image, returned_by)


class Mixed:
    """Native steps and steps that run as they are, from an array to an array.

    `wrapper` is what that first array stands for. Without it, its dtype and shape decide.
    """

    def __init__(self, steps: Sequence[Any], wrapper: Wrapper | None = None) -> None:
        self._steps = [copy.copy(step) for step in steps]
        self._wrapper = wrapper
        self._pieces: dict[tuple[int, Form | None], Native | Python] = {}

    def _first_wrapper(self, array: NDArray[Any]) -> Wrapper | None:
        """Floats with their channels last stay an array for a step that converts one."""
        wrapper = wrapper_for(array)
        has_channels_last = array.ndim == 3 and array.shape[2] <= 4 < len(array)
        if wrapper is Wrapper.PIL or not has_channels_last:
            return wrapper
        first = original_of(self._steps[0])
        if is_a(first, *FROM_ARRAY):
            return None
        if is_a(first, "torchvision.") and step_name(first) not in _FOR_ANY_LAYOUT:
            raise ValueError(
                f"{step_name(first)} would take the rows of {array.dtype} {array.shape} for channels; put "
                "torchvision's ToImage or ToTensor before it"
            )
        return wrapper

    def apply(self, image: Any, key: int) -> NDArray[Any]:
        return self.write(image, key, None)

    def write(self, image: Any, key: int, place: NDArray[np.uint8] | None) -> NDArray[Any]:
        """The last steps, if they are native, may make the result in the bytes of `place`."""
        # While there is a wrapper, the image is an array that stands for one. Otherwise it is their object.
        wrapper = (self._wrapper or self._first_wrapper(image)) if isinstance(image, np.ndarray) else None
        done, last, is_callers = 0, None, self._wrapper is None
        while done < len(self._steps):
            form = form_of_array(image, wrapper) if wrapper else form_of(image)
            if (piece := self._pieces.get((done, form))) is None:
                piece = self._pieces[done, form] = next_piece(self._steps[done:], form)
            if isinstance(piece, Python):
                if wrapper:  # Their steps may work in place.
                    image = as_theirs(image.copy() if is_callers else image, wrapper)
                image, wrapper, last = piece.step.apply(image, key), None, piece.step.function.step
            else:
                image = image if wrapper else for_engine(image, form, last)
                if form and form.wrapper is not Wrapper.PIL and not form.floats:
                    image = image.transpose(1, 2, 0)
                if place is not None and done + piece.count == len(self._steps):
                    return piece.run.write(image, key, place)
                image = piece.run.apply(image, key)
                wrapper = piece.after.wrapper if form else wrapper_for(image)
            done, key, is_callers = done + piece.count, (key + _KEY_STEP) % _KEYS, False
        # A tensor may be a transposed view, which PyTorch's collation would not pass on.
        return as_array(image, last) if wrapper else np.asarray(as_array(image, last), order="C")
