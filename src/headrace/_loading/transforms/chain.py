"""What a transform is, and how a list of them and of Python functions is applied to an array."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.transforms.recipe import Kind, RecipeBuilder

Step = Callable[[Any], Any]
Steps = Step | Iterable[Step] | None

_LEVELS = np.dtype(np.uint8)
_KEYS = 2**64
_KEY_STEP = 0xD1B54A32D192ED03  # Odd, and unrelated to the step of the generator that the key starts.


class Transform(ABC):
    """One step. Its public attributes are its arguments."""

    _chain: "Chain | None" = None

    @abstractmethod
    def _add_to(self, recipe: RecipeBuilder) -> None: ...

    def __call__(self, image: Any, *, seed: int | None = None) -> NDArray[Any]:
        """A new array from uint8 HWC or HW, a PIL image, or what `ToTensor` gives.

        The same `seed` gives the same random choices. Without one they follow Python's `random`.
        """
        if self._chain is None:
            self._chain = Chain(flatten(self))
        return self._chain(
            image, random.getrandbits(64) if seed is None else whole_number("seed", seed, 0, _KEYS - 1)
        )

    def __setattr__(self, name: str, value: object) -> None:
        vars(self).update({"_chain": None, name: value})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_chain"}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.__getstate__().items())
        return f"{type(self).__name__}({arguments})"


class Compose(Transform):
    """Several steps as one. A Python function from array to array is a step too."""

    def __init__(self, transforms: Iterable[Step]) -> None:
        self.transforms = tuple(flatten(transforms))

    def _add_to(self, recipe: RecipeBuilder) -> None:
        raise AssertionError("`flatten` takes a Compose apart")


def flatten(steps: Steps) -> Iterator[Step]:
    """Every step in order, checked."""
    kind = f"{type(steps).__module__}.{type(steps).__qualname__}"
    if isinstance(steps, Compose):
        yield from flatten(steps.transforms)
    elif isinstance(steps, type) and issubclass(steps, Transform):
        raise TypeError(f"transform holds the class {steps.__name__}; write {steps.__name__}(...)")
    elif kind.startswith("torchvision."):  # It would pass an array through untouched.
        raise TypeError(
            f"transform takes steps from headrace.transforms, not a {kind}; they have the same names"
        )
    elif callable(steps):
        yield steps
    elif isinstance(steps, Iterable) and not isinstance(steps, str | bytes):
        for step in steps:
            yield from flatten(step)
    elif steps is not None:
        raise TypeError(f"transform takes steps from headrace.transforms and functions, not a {kind}")


class Chain:
    """Steps, with each run of our own fused into one native call."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._links: list[_Run | Step] = []
        for ours, run in groupby(steps, lambda step: isinstance(step, Transform)):
            together = list(run)
            self._links += [_Run(together)] if ours else together

    def __call__(self, image: Any, key: int) -> NDArray[Any]:
        """`key` decides the random choices of our own steps."""
        for link in self._links:
            image = link.apply(image, key) if isinstance(link, _Run) else _checked(link, link(image))
            key = (key + _KEY_STEP) % _KEYS
        return np.asarray(image)


class Program(NamedTuple):
    """A transform, as the loader runs it."""

    recipe: _native.Recipe
    """The steps before the first Python function, for the native workers."""
    rest: Chain | None
    """That function and all after it, for each image that the workers give."""


def build_program(transform: Steps) -> Program:
    steps = list(flatten(transform))
    first = list(takewhile(lambda step: isinstance(step, Transform), steps))
    return Program(_Run(first).recipe(Kind()), Chain(steps[len(first) :]) if steps[len(first) :] else None)


class _Run:
    def __init__(self, steps: Sequence[Any]) -> None:
        self._steps = steps
        self._recipes: dict[tuple[bool, int], _native.Recipe] = {}

    def recipe(self, kind: tuple[bool, int]) -> _native.Recipe:
        if kind not in self._recipes:
            builder = RecipeBuilder(Kind(*kind))
            for step in self._steps:
                step._add_to(builder)
            self._recipes[kind] = builder.finish()
        return self._recipes[kind]

    def apply(self, image: Any, key: int) -> NDArray[Any]:
        if type(image) is np.ndarray and image.dtype is _LEVELS and image.shape[2:] == (3,) and image.size:
            return _native.apply_to_levels(self.recipe((False, 3)), image, key)  # Microseconds count here.
        if not isinstance(image, np.ndarray) and hasattr(image, "convert") and image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
        array = np.ascontiguousarray(image)
        if array.dtype == np.uint8 and array.ndim == 2 and array.size:
            result = self.apply(array[..., None], key)
            return result[..., 0] if result.dtype == np.uint8 and result.shape[2] == 1 else result
        if array.dtype == np.uint8 and array.ndim == 3 and array.shape[2] in (1, 3) and array.size:
            return _native.apply_to_levels(self.recipe((False, array.shape[2])), array, key)
        if array.dtype == np.float32 and array.ndim == 3 and len(array) in (1, 3) and array.size:
            return _native.apply_to_floats(self.recipe((True, len(array))), array, key)
        raise (ValueError if array.dtype in (np.uint8, np.float32) else TypeError)(
            f"{type(self._steps[0]).__name__} takes one image, uint8 (height, width, 1 or 3) or float32 "
            f"(1 or 3, height, width), not {array.dtype} {array.shape}"
        )


def _checked(function: Step, result: Any) -> Any:
    if result is None:
        raise TypeError(f"the step {getattr(function, '__name__', function)} returned None; return the image")
    return result
