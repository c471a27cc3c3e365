"""Finds the images and the labels in a batch of any structure, without importing its framework."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_LABEL_NAMES = {"label", "labels", "target", "targets", "y", "class", "classes", "cls"}
_COLOURS = 3


class Form(NamedTuple):
    """What the images of a batch are like."""

    shapes: tuple[tuple[int, ...], ...]
    """Of one image in each view. Empty where the images are not stacked into an array."""
    dtype: str
    on_gpu: bool


class Contents(NamedTuple):
    """What a batch holds."""

    images: int
    """How many. All the views of a sample count as one."""
    form: Form
    views: list[Any]
    """The arrays of stacked images."""
    labels: Any
    """A whole number for each image, in an array or a list, or None."""


def contents_of(batch: Any) -> Contents:
    """Raises TypeError if there are no images in it."""
    leaves = list(_leaves(batch, ""))
    arrays = [leaf for _, leaf in leaves if hasattr(leaf, "shape")]
    stacks = [array for array in arrays if len(array.shape) == 4]
    views = [stack for stack in stacks if _has_colours(stack.shape[1:])] or stacks[:1]
    loose = [leaf for _, leaf in leaves if _is_one_image(leaf)]
    if not views and not loose:
        views = [array for array in arrays if len(array.shape) == 3][:1]  # Grey, with no axis of channels.
    if not views and not loose:
        held = ", ".join(f"an array of shape {tuple(array.shape)}" for array in arrays[:3])
        raise TypeError(
            f"a batch holds no images, but {held or f'only a {type(batch).__name__} without arrays'}; "
            "give an array such as (N, 3, H, W), alone or in a tuple, list or dictionary"
        )
    first, count = (views[0], int(views[0].shape[0])) if views else (loose[0], len(loose))
    form = Form(
        shapes=tuple(tuple(map(int, view.shape[1:])) for view in views),
        dtype=_dtype(first),
        on_gpu=bool(getattr(first, "is_cuda", False)),
    )
    return Contents(count, form, views, _labels(leaves, count))


def as_list(labels: Any) -> list[int]:
    if isinstance(labels, list | tuple):
        return list(labels)
    return list((labels if hasattr(labels, "tolist") else labels.numpy()).tolist())


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """All that is no container, with the key that it stands under. A list of whole numbers is one leaf."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _leaves(part, str(key))
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _leaves(getattr(value, field.name), field.name)
    elif isinstance(value, list | tuple) and not all(hasattr(n, "bit_count") for n in value):
        for part in value:
            yield from _leaves(part, name)
    else:
        yield name, value


def _has_colours(shape: Any) -> bool:
    return _COLOURS in (shape[0], shape[-1])


def _is_one_image(leaf: Any) -> bool:
    if hasattr(leaf, "shape"):
        return len(leaf.shape) == 3 and _has_colours(leaf.shape)
    return hasattr(leaf, "getbands")  # Pillow's.


def _dtype(array: Any) -> str:
    """Such as "float32", in every framework."""
    dtype = getattr(array, "dtype", "PIL images")
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


def _labels(leaves: list[tuple[str, Any]], count: int) -> Any:
    """The column of whole numbers that is named like labels, or else the first."""
    for _, leaf in sorted(leaves, key=lambda named: named[0].lower() not in _LABEL_NAMES):
        if isinstance(leaf, list | tuple) and len(leaf) == count:
            return leaf
        if hasattr(leaf, "shape") and tuple(leaf.shape) == (count,) and "int" in _dtype(leaf):
            return leaf
    return None
