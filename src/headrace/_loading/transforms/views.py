"""Several outputs from one decode."""

import random
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from headrace._arguments import whole_number
from headrace._loading.transforms.chain import Compose, Steps, flatten, is_of_a_dataset

_KEYS = 2**64
_VIEW_STEP = 0xA0761D6478BD642F  # Odd, and unrelated to the steps by which keys move within a chain.


class Views:
    """Several transforms of each image, which is read and decoded once. Each makes its own random choices.

    The image field is then a list with one array for each view. Steps before `Views` make the same choices
    for all views, and cannot include `ToTensor`. Steps after it apply to each view. Masks, boxes, points and
    "matrix" come as lists by view too.

    Args:
        views: Each is a step, a list of steps, or anything else that `transform` takes.
    """

    def __init__(self, views: Iterable[Steps]) -> None:
        if callable(views) or not isinstance(views, Iterable):
            raise TypeError("Views takes a list with one transform for each view, as in Views([a, a, b])")
        self.views = [Compose(flatten(view)) for view in views]
        if not self.views:
            raise ValueError("Views needs at least one view")
        if any(isinstance(step, Views) for view in self.views for step in view.transforms):
            raise ValueError("a view cannot hold Views; list all views in one Views")

    @cached_property
    def _whole(self) -> Compose:
        return Compose([self])

    def __call__(self, image: Any, *others: Any, seed: int | None = None) -> list[Any]:
        """Each view of one image, as `Compose` would give it."""
        if others or is_of_a_dataset(image):
            views: list[Any] = self._whole(image, *others, seed=seed)
            return views
        key = random.getrandbits(64) if seed is None else whole_number("seed", seed, 0, _KEYS - 1)
        return [
            view(image.copy(), seed=(key + number * _VIEW_STEP) % _KEYS)
            for number, view in enumerate(self.views)
        ]

    def __repr__(self) -> str:
        return f"Views({self.views!r})"


class Photometric:
    """Declares that a Python step moves no pixel, so that a loader accepts it with masks, boxes and points.

    Args:
        step: A function, or anything else that `transform` takes, that changes only colours.
    """

    def __init__(self, step: Steps) -> None:
        self.step = step

    def __call__(self, image: Any) -> Any:
        return Compose(flatten(self.step))(image)

    def __repr__(self) -> str:
        return f"Photometric({self.step!r})"
