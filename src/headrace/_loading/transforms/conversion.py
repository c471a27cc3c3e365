"""Turns other libraries' pipelines into our steps. It goes by exact class, and only reads their objects."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from headrace._loading.transforms import from_timm, from_torchvision
from headrace._loading.transforms.chain import Compose, Step, flatten, is_function
from headrace._loading.transforms.from_torchvision import Converter
from headrace._loading.transforms.mixed import FROM_ARRAY, original_of
from headrace._loading.transforms.nesting import refuse_views
from headrace._loading.transforms.origins import NoEquivalentError, Origin, class_name, is_a, origin_of
from headrace._loading.transforms.python_steps import AsItIs, is_albumentations
from headrace._loading.transforms.pytorch import is_pytorch_step

_CONVERTERS: dict[str, Converter] = {**from_torchvision.CONVERTERS, **from_timm.CONVERTERS}
_SEQUENCES: dict[str, Callable[[Any], Iterable[Any]]] = {
    "torchvision.transforms.transforms.Compose": lambda compose: compose.transforms,
    "torchvision.transforms.v2._container.Compose": lambda compose: compose.transforms,
    "torch.nn.modules.container.Sequential": lambda sequence: sequence,
}


class Converted(Compose):
    """Returns what the original does, for all that the original takes. Other arrays give arrays."""

    def _gives_an_array(self, image: object) -> bool:
        takes_arrays = any(is_a(original_of(step), *FROM_ARRAY) for step in self.transforms[:1])
        return isinstance(image, np.ndarray) and not takes_arrays


def convert(transform: Any) -> Compose:
    """Headrace's steps for a pipeline or step of torchvision (v1 or v2), timm or Albumentations.

    A step without an exact native equivalent is kept, and runs on the PIL image or tensor that it expects.
    So does any function or object that is passed here. `transform` itself is not changed, and the result can
    take its place in a Dataset.

    These are kept as they are:

    - Unknown classes and functions, subclasses of known steps, and steps with hooks.
    - A `RandomApply`, `RandomChoice` or `RandomOrder` that holds such a step.
    - Steps after `ToImage` or `ToTensor` that work differently on tensors: a resize with "nearest" or
      `antialias=False`, a bicubic one of floats, and a warp that is not "nearest".
    - Steps in an order that cannot be fused, such as a colour step after `Normalize`.
    - timm's policies with a blur ("3a"), its blended AugMix, and its NaFlex steps.
    - Albumentations. Each thread has a copy, which is seeded for every image, so its own `seed` has no
      effect.

    Of a dictionary for `fill` or `dtype`, the entry for images applies. `Loader` pads a mask with the `fill`
    of its `Mask`, and refuses a 0 there if a step asks for another value.
    """
    return Converted(converted(transform))


def converted(step: Any) -> Iterator[Step]:
    """The steps for something that stands in one of their pipelines."""
    name = class_name(type(step))
    if (is_a(step, "headrace.") and not is_pytorch_step(step)) or is_albumentations(step):
        yield from flatten(step)
    elif isinstance(step, list | tuple):
        refuse_views(step, converted, in_compose=False)
        for each in step:
            yield from converted(each)
    elif not callable(step) or isinstance(step, type):
        yield from flatten(step)
    elif _is_altered(step):
        yield AsItIs(step, "it has hooks, or a method of its own")
    elif name in _SEQUENCES:
        for each in _SEQUENCES[name](step):
            yield from converted(each)
    elif name not in from_torchvision.IDENTITIES:
        try:
            yield from _native_steps(step)
        except (TypeError, ValueError) as error:  # Our steps refuse the arguments that they cannot follow.
            yield AsItIs(step, str(error))


def _is_altered(step: object) -> bool:
    own = getattr(step, "__dict__", {})
    has_hooks = bool(own.get("_forward_hooks") or own.get("_forward_pre_hooks"))
    return has_hooks or any(callable(getattr(type(step), name, None)) for name in own)


def _native_steps(step: Any) -> list[Step]:
    name = class_name(type(step))
    inner: list[Step] = []
    if container := from_torchvision.CONTAINERS.get(name):
        parts = [Compose(converted(each)) for each in step.transforms]
        inner = [each for part in parts for each in part.transforms]
        for each in inner:
            if isinstance(each, AsItIs):
                raise NoEquivalentError(f"one of its steps is not native: {each.reason}")
        made = container(step, parts)
    elif converter := _CONVERTERS.get(name):
        made = converter(step)
    else:
        known = [base.__name__ for base in type(step).__mro__ if class_name(base) in _CONVERTERS]
        raise NoEquivalentError(f"it is a subclass of {known[0]}" if known else "it has no native equivalent")
    if made is None:
        raise NoEquivalentError("its arguments have no native equivalent")
    steps = list(flatten(made))
    if any(map(is_function, steps)):
        raise NoEquivalentError("the engine cannot apply its steps to some images and not to others")
    objections = from_torchvision.objections(step, steps)
    for origin in filter(None, map(origin_of, inner)):
        objections = {**origin.objections, **objections}
    origin = Origin(step, objections)
    for each in steps:
        vars(each)["_origin"] = origin
    return steps
