"""Masks, boxes and points that a transform gets with their image, as torchvision v2's `tv_tensors`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils._pytree import tree_flatten, tree_unflatten

from headrace._loading import _native
from headrace._loading.transforms.from_torchvision import mask_fill
from headrace._loading.transforms.origins import class_name, is_a, origin_of

_TV = "torchvision.tv_tensors."
_IMAGE, _MASK = f"{_TV}_image.Image", f"{_TV}_mask.Mask"
_BOXES, _POINTS = f"{_TV}_bounding_boxes.BoundingBoxes", f"{_TV}_keypoints.KeyPoints"
_UPRIGHT_FORMATS = ("XYXY", "XYWH", "CXCYWH")
_V2 = "torchvision.transforms.v2."
_FOR_TARGETS_TOO = (f"{_V2}_misc.ToDtype", f"{_V2}_type_conversion.ToPureTensor")


class Joint:
    """Any nest of tuples, lists and dictionaries. What is neither an image nor a target passes through."""

    def __init__(self, sample: Any) -> None:
        self.leaves, self._structure = tree_flatten(sample)
        tensors = [place for place, leaf in enumerate(self.leaves) if isinstance(leaf, torch.Tensor)]
        self.targets = [place for place in tensors if _is_target(self.leaves[place])]
        self.images = [place for place, leaf in enumerate(self.leaves) if _is_image(leaf)]
        if not self.images:  # As in v2, the first plain tensor is then the image.
            self.images = [place for place in tensors if place not in self.targets][:1]

    def rebuilt(self) -> Any:
        return tree_unflatten(self.leaves, self._structure)

    def obstacle(self, steps: Sequence[Any]) -> str | None:
        """Why the engine cannot do to this sample what v2 would."""
        if not self.images:
            return "it holds no PIL image or tensor"
        if any(origin_of(step) for step in steps) and any(isinstance(x, np.ndarray) for x in self.leaves):
            return "it holds a NumPy array"
        targets = [self.leaves[place] for place in self.targets]
        if not all(map(_can_follow, targets)):
            return "it holds a video, boxes that are rotated or unclamped, or a type of its own"
        sizes = {size_of(self.leaves[place]) for place in (*self.images, *self.targets)}
        if len(sizes) > 1:
            return f"its images, masks and canvases differ in size: {sorted(sizes)}, as width and height"
        if len(_mask_fills(steps)) > 1 and any(is_a(target, _MASK) for target in targets):
            return "its steps fill masks with different values"
        return None

    def move_targets(self, plan: _native.Plan, steps: Sequence[Any]) -> None:
        for place in self.targets:
            target = self.leaves[place]
            if is_a(target, _MASK):
                moved = _moved_mask(target, plan, next(iter(_mask_fills(steps)), 0))
            else:
                moved = (_moved_boxes if is_a(target, _BOXES) else _moved_points)(target, plan)
            for origin in filter(None, map(origin_of, steps)):
                if class_name(type(origin.step)) in _FOR_TARGETS_TOO:
                    moved = origin.step.transform(moved, {})
            self.leaves[place] = moved


def size_of(leaf: Any) -> tuple[int, int]:
    """Width and height."""
    height, width = (
        leaf.size[::-1]
        if isinstance(leaf, Image.Image)
        else getattr(leaf, "canvas_size", None) or leaf.shape[-2:]
    )
    return width, height


def _is_image(leaf: object) -> bool:
    return isinstance(leaf, Image.Image) or (isinstance(leaf, torch.Tensor) and is_a(leaf, _IMAGE))


def _is_target(tensor: object) -> bool:
    return is_a(tensor, _TV) and not is_a(tensor, _IMAGE)


def _can_follow(target: Any) -> bool:
    name = class_name(type(target))
    if name == _BOXES:
        return target.format.value in _UPRIGHT_FORMATS and target.clamping_mode is not None and target.is_cpu
    return name in (_MASK, _POINTS) and target.is_cpu


def _mask_fills(steps: Sequence[Any]) -> set[float]:
    """Of those steps that may put something outside a mask."""
    fills: set[float] = set()
    for step in steps:
        if (origin := origin_of(step)) and hasattr(origin.step, "_fill"):
            fills.add(mask_fill(origin.step))
        elif type(step).__name__ == "CenterCrop":
            fills.add(0)
        fills |= _mask_fills(getattr(step, "transforms", ()))
    return fills


def _moved_mask(mask: Any, plan: _native.Plan, fill: float) -> Any:
    places, values = plan.mask_places(), mask.as_subclass(torch.Tensor).numpy()
    moved = values.reshape(*values.shape[:-2], values.shape[-2] * values.shape[-1]).take(places, axis=-1)
    np.copyto(moved, fill, casting="unsafe", where=places < 0)
    return type(mask)(torch.from_numpy(moved))


def _moved_boxes(boxes: Any, plan: _native.Plan) -> Any:
    from torchvision import tv_tensors
    from torchvision.transforms.v2.functional import convert_bounding_box_format

    rows = boxes.as_subclass(torch.Tensor).to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    rows = convert_bounding_box_format(rows, boxes.format, "XYXY", inplace=True)
    plan.move_boxes(rows.numpy())
    rows = convert_bounding_box_format(rows, "XYXY", boxes.format, inplace=True)
    return tv_tensors.wrap(rows.to(boxes.dtype), like=boxes, canvas_size=plan.size[::-1])


def _moved_points(points: Any, plan: _native.Plan) -> Any:
    from torchvision import tv_tensors

    rows = points.as_subclass(torch.Tensor).to(
        torch.float32, memory_format=torch.contiguous_format, copy=True
    )
    plan.move_points(rows.view(-1, 2).numpy())
    return tv_tensors.wrap(rows.to(points.dtype), like=points, canvas_size=plan.size[::-1])
