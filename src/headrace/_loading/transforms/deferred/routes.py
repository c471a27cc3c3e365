"""The native steps that an image goes through, in a form that can be sent to another process."""

import io
import pickle
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from headrace._loading import _native
from headrace._loading.transforms.origins import Origin
from headrace._loading.transforms.recipe import Kind
from headrace._loading.transforms.runs import Run

Calls = tuple[Sequence[Any], ...]

_KEPT_ROUTES = 256


class Route:
    """The steps of one or more calls of transforms, joined into one recipe. Each call has its own key."""

    def __init__(self, calls: Calls, pickled: bytes | None) -> None:
        self._calls, self._pickled = calls, pickled
        steps = [[step for call in calls[:count] for step in call] for count in range(len(calls) + 1)]
        recipes = [Run(each).recipe(Kind()) for each in steps]
        self.recipe = recipe = recipes[-1]
        self.call_steps = [after.step_count - before.step_count for before, after in pairwise(recipes)]
        self.fixed_size, self.channels = recipe.fixed_size, recipe.channels
        self.dtype = recipe.format.dtype.name
        self.has_channels_first = recipe.format.layout != _native.Layout.hwc
        self.key = hash(pickled)
        """The same for equal routes that can be sent."""
        self.is_picture = self.dtype == "uint8" and not self.has_channels_first

    @property
    def can_be_sent(self) -> bool:
        return self._pickled is not None

    def then(self, run: Run) -> "Route | None":
        """With one more call, or None if the engine cannot do both in one go."""
        if self.recipe.erases_floats:  # Only the last call's key reaches that step.
            return None
        try:
            return route_of((*self._calls, run.steps))
        except (TypeError, ValueError):
            return None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)


def route_of(calls: Calls) -> Route:
    """Equal steps give the same object, so that their images can be decoded as one batch."""
    file = io.BytesIO()
    try:
        _WithoutOrigins(file).dump(calls)
    except (AttributeError, TypeError, pickle.PicklingError):  # Such as a subclass made within a function.
        return Route(calls, None)
    return _unpickled(file.getvalue())


class _WithoutOrigins(pickle.Pickler):
    """The objects that steps were converted from are large, and the engine has no use for them."""

    def reducer_override(self, value: object) -> Any:
        return (type(None), ()) if isinstance(value, Origin) else NotImplemented


@lru_cache(_KEPT_ROUTES)
def _unpickled(pickled: bytes) -> Route:
    return Route(pickle.loads(pickled), pickled)


AS_DECODED = route_of(())
