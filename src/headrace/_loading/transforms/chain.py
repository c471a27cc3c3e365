"""What a transform is, and how a list of them and of Python functions is applied to an array."""

import copy
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.transforms.depth import with_8_bits
from headrace._loading.transforms.pytorch import refuse_pytorch_step
from headrace._loading.transforms.recipe import Kind, RecipeBuilder

Step = Callable[[Any], Any]
Steps = Step | Iterable[Step] | None

_LEVELS = np.dtype(np.uint8)
_TORCHVISION_HOOKS = ("forward", "get_params", "make_params", "transform")
_KEYS = 2**64
_KEY_STEP = 0xD1B54A32D192ED03  # Odd, and unrelated to the step of the generator that the key starts.


class Transform(ABC):
    """One step or several. Its public attributes are its arguments."""

    # A step cannot tell which chains hold it, so a change to any step's arguments outdates them all.
    _edition: ClassVar[object] = object()
    _compiled: "tuple[object, Chain] | None" = None

    def __init_subclass__(cls) -> None:
        for hook in _TORCHVISION_HOOKS:
            if hook in vars(cls) and cls.__call__ is Transform.__call__:
                raise TypeError(f"{cls.__name__}.{hook} would never be called; override __call__ instead")

    @abstractmethod
    def _links(self) -> "list[_Run | Step]": ...

    def _version(self) -> object:
        """Equal for as long as a chain that was made from this step holds good."""
        return Transform._edition

    def __call__(self, image: Any, *, seed: int | None = None) -> NDArray[Any]:
        """A new array from uint8 HWC or HW, a PIL image, or what `ToTensor` gives.

        The same `seed` gives the same random choices. Without one they follow Python's `random`.
        """
        version, compiled = self._version(), self._compiled
        if compiled is None or compiled[0] != version:
            compiled = vars(self)["_compiled"] = version, Chain(self._links())
        return compiled[1](
            image, random.getrandbits(64) if seed is None else whole_number("seed", seed, 0, _KEYS - 1)
        )

    def __setattr__(self, name: str, value: object) -> None:
        changes = name in vars(self) and _is_native(self)
        super().__setattr__(name, value)
        if changes:
            Transform._edition = object()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.__getstate__().items())
        return f"{type(self).__name__}({arguments})"


class NativeStep(Transform):
    """A step that the engine runs."""

    @abstractmethod
    def _add_to(self, recipe: RecipeBuilder) -> None: ...

    def _links(self) -> "list[_Run | Step]":
        return [_Run([self])]


class Compose(Transform):
    """Several steps as one. A Python function from array to array is a step too.

    `transforms` is a list that may be changed. A loader keeps the steps that it was made with.
    """

    def __init__(self, transforms: Iterable[Step]) -> None:
        self.transforms = list(flatten(transforms))

    def _version(self) -> object:
        return Transform._edition, [s._version() if type(s) is Compose else s for s in self.transforms]

    def _links(self) -> "list[_Run | Step]":
        return _fuse(flatten(self.transforms))


def _is_native(step: object) -> bool:
    """A subclass with its own `__call__` counts as a Python function."""
    return isinstance(step, Transform) and type(step).__call__ is Transform.__call__


def _fuse(steps: Iterable[Step]) -> "list[_Run | Step]":
    links: list[_Run | Step] = []
    for native, run in groupby(steps, _is_native):
        together = list(run)
        links += [_Run(together)] if native else together
    return links


def flatten(steps: Steps) -> Iterator[Step]:
    """Every step in order, checked."""
    kind = f"{type(steps).__module__}.{type(steps).__qualname__}"
    refuse_pytorch_step(steps)
    if isinstance(steps, Compose) and _is_native(steps):
        yield from flatten(steps.transforms)
    elif isinstance(steps, type) and issubclass(steps, Transform):
        raise TypeError(f"transform holds the class {steps.__name__}; write {steps.__name__}(...)")
    elif callable(steps):
        yield steps
    elif isinstance(steps, Iterable) and not isinstance(steps, str | bytes):
        for step in steps:
            yield from flatten(step)
    elif steps is not None:
        raise TypeError(f"transform takes steps from headrace.transforms and functions, not a {kind}")


class Chain:
    """Steps, with each run of our own fused into one native call."""

    def __init__(self, links: "Sequence[_Run | Step]") -> None:
        self._links = links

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
    first = list(takewhile(_is_native, steps))
    rest = _fuse(steps[len(first) :])
    return Program(_Run(first).recipe(Kind()), Chain(rest) if rest else None)


class _Run:
    def __init__(self, steps: Sequence[Any]) -> None:
        self._steps = [copy.copy(step) for step in steps]  # Recipes are made later, from today's arguments.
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
            image = with_8_bits(image).convert("L" if image.mode.startswith("I") else "RGB")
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
