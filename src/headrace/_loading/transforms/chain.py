"""What a transform is, and how a list of them and of Python functions is applied to an array."""

import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.bfloat16 import refuse_opaque
from headrace._loading.transforms.deferred.scope import Deferred
from headrace._loading.transforms.images import Form
from headrace._loading.transforms.mixed import Mixed, Native, next_piece
from headrace._loading.transforms.nesting import refuse_views
from headrace._loading.transforms.origins import origin_of
from headrace._loading.transforms.python_steps import Albumentations, AsItIs, Function, is_albumentations
from headrace._loading.transforms.pytorch import is_pytorch_step
from headrace._loading.transforms.recipe import Kind, RecipeBuilder
from headrace._loading.transforms.runs import Run

Step = Callable[..., Any]
Steps = Step | Iterable[Step] | None
Link = Run | Mixed | Function

_TORCHVISION_HOOKS = ("forward", "get_params", "make_params", "transform")
KEYS = 2**64
KEY_STEP = 0xD1B54A32D192ED03  # Odd, and unrelated to the step of the generator that the key starts.


class Transform(ABC):
    """One step or several. Its public attributes are its arguments."""

    # A step cannot tell which chains hold it, so a change to any step's arguments outdates them all.
    _edition: ClassVar[object] = object()
    _compiled: "tuple[object, Chain] | None" = None
    _caller: tuple[object, Callable[..., Any]] | None = None

    def __init_subclass__(cls) -> None:
        for hook in _TORCHVISION_HOOKS:
            if hook in vars(cls) and cls.__call__ is Transform.__call__:
                raise TypeError(f"{cls.__name__}.{hook} would never be called; override __call__ instead")

    @abstractmethod
    def _links(self) -> list[Link]: ...

    def _version(self) -> object:
        """Equal for as long as a chain that was made from this step holds good."""
        return Transform._edition

    @abstractmethod
    def _steps_in_order(self) -> Iterable[Step]: ...

    def _gives_an_array(self, image: object) -> bool:
        return not is_of_a_dataset(image)

    def __call__(self, image: Any, *others: Any, seed: int | None = None) -> Any:
        """A new array from uint8 HWC or HW, a PIL image, or what `ToTensor` gives.

        The same `seed` gives the same random choices. Without one they follow Python's `random`.

        An image from `open_image`, a tensor, or a sample with masks and boxes gives what torchvision v2
        would, and the choices then follow PyTorch's generator.
        """
        if seed is not None:
            seed = whole_number("seed", seed, 0, KEYS - 1)
        version, compiled = self._version(), self._compiled
        if others or not self._gives_an_array(image):
            if self._caller is None or self._caller[0] != version:
                vars(self)["_caller"] = version, caller_of(self._steps_in_order())
            return vars(self)["_caller"][1]((image, *others), seed)
        if compiled is None or compiled[0] != version:
            compiled = vars(self)["_compiled"] = version, Chain(self._links())
        result = compiled[1](image, random.getrandbits(64) if seed is None else seed)
        if result.dtype.kind == "V":
            refuse_opaque(result)
        return result

    def __setattr__(self, name: str, value: object) -> None:
        changes = name in vars(self) and _is_native(self)
        super().__setattr__(name, value)
        if changes:
            Transform._edition = object()
            vars(self).pop("_origin", None)  # It differs from what it was converted from.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_compiled", "_caller")}

    def __repr__(self) -> str:
        shown = {name: value for name, value in self.__getstate__().items() if name != "_origin"}
        arguments = ", ".join(f"{name}={value!r}" for name, value in shown.items())
        return f"{type(self).__name__}({arguments})"


class NativeStep(Transform):
    """A step that the engine runs."""

    @abstractmethod
    def _add_to(self, recipe: RecipeBuilder) -> None: ...

    def _in_python(self) -> Step | None:
        """What runs in its stead, if it holds steps that the engine cannot run."""
        return None

    def _links(self) -> list[Link]:
        stand_in = self._in_python()
        return [Function(stand_in)] if stand_in else [_link([self])]

    def _steps_in_order(self) -> Iterable[Step]:
        return [self._in_python() or self]


class Compose(Transform):
    """Several steps as one. Functions from array to array and other libraries' steps are steps too.

    `transforms` is a list that may be changed. A loader keeps the steps that it was made with.
    """

    def __init__(self, transforms: Iterable[Step]) -> None:
        self.transforms = list(flatten(transforms, in_compose=True))

    def _version(self) -> object:
        return Transform._edition, [s._version() if isinstance(s, Compose) else s for s in self.transforms]

    def _links(self) -> list[Link]:
        return _fuse(self._steps_in_order())

    def _steps_in_order(self) -> Iterable[Step]:
        return flatten(self.transforms, in_compose=True)


def is_of_a_dataset(value: object) -> bool:
    """Whether it is a deferred image, a tensor, or a sample that holds images."""
    if type(value) is np.ndarray:
        return False
    torch = sys.modules.get("torch")
    return isinstance(value, Deferred) or bool(torch and isinstance(value, (torch.Tensor, tuple, list, dict)))


def caller_of(steps: Iterable[Step]) -> Callable[[tuple[Any, ...], int | None], Any]:
    from headrace._loading.transforms.deferred.calling import Caller  # It imports Pillow, and this module.

    return Caller(list(steps))


def _is_native(step: object) -> bool:
    """A subclass with its own `__call__` counts as a Python function."""
    return isinstance(step, Transform) and type(step).__call__ is Transform.__call__


def is_function(step: object) -> bool:
    """Whether it is a Python step that takes an array."""
    return not (_is_native(step) or isinstance(step, AsItIs))


def _link(steps: Sequence[Step]) -> Run | Mixed:
    is_ours = not any(isinstance(step, AsItIs) or origin_of(step) for step in steps)
    return Run(steps) if is_ours else Mixed(steps)


def _fuse(steps: Iterable[Step]) -> list[Link]:
    links: list[Link] = []
    for are_functions, group in groupby(steps, is_function):
        together = list(group)
        links += map(Function, together) if are_functions else [_link(together)]
    return links


def flatten(steps: Steps, in_compose: bool = False) -> Iterator[Step]:
    """Every step in order, checked, with those of other libraries converted."""
    if isinstance(steps, Compose) and _is_native(steps):
        yield from flatten(steps.transforms, in_compose=True)
    elif isinstance(steps, NativeStep) and _is_native(steps):
        yield steps._in_python() or steps
    elif isinstance(steps, type) and (
        issubclass(steps, Transform) or steps.__module__.startswith("torchvision.")
    ):
        raise TypeError(f"transform holds the class {steps.__name__}; write {steps.__name__}(...)")
    elif is_pytorch_step(steps):
        from headrace._loading.transforms.conversion import converted  # Its tables import every step.

        yield from converted(steps)
    elif is_albumentations(steps):
        yield Albumentations(steps)
    elif callable(steps):
        yield steps
    elif isinstance(steps, Iterable) and not isinstance(steps, str | bytes):
        items = list(steps)
        refuse_views(items, flatten, in_compose)
        for step in items:
            yield from flatten(step, in_compose)
    elif steps is not None:
        kind = f"{type(steps).__module__}.{type(steps).__qualname__}"
        raise TypeError(f"transform takes steps from headrace.transforms and functions, not a {kind}")


class Chain:
    """Steps, with each run of native ones fused into one call."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links

    def __call__(self, image: Any, key: int, place: NDArray[np.uint8] | None = None) -> NDArray[Any]:
        """`key` decides the random choices of every step that can be seeded.

        The result may be made in `place`, the bytes that it is to have in a batch.
        """
        for link in self._links:
            if place is not None and link is self._links[-1] and not isinstance(link, Function):
                return link.write(image, key, place)
            image = link.apply(image, key)
            key = (key + KEY_STEP) % KEYS
        return np.asarray(image)


class Program(NamedTuple):
    """A transform, as the loader runs it."""

    recipe: _native.Recipe
    """The steps before the first Python step, for the native workers."""
    rest: Chain | None
    """That step and all after it, for each image that the workers give."""


def build_program(transform: Steps) -> Program:
    steps = list(flatten(transform))
    leading = list(takewhile(lambda step: not is_function(step), steps))
    first = next_piece(leading, Form()) if leading else None
    if not isinstance(first, Native):
        first = Native(Run([]), 0, Form())
    rest = _fuse(steps[len(leading) :])
    if first.count < len(leading):
        rest.insert(0, Mixed(leading[first.count :], first.after.wrapper))
    return Program(first.run.recipe(Kind()), Chain(rest) if rest else None)
