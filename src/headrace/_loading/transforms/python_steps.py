"""Steps that run in Python: functions, Albumentations, and other libraries' steps as they are."""

import copy
import inspect
import random
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from headrace._loading.transforms.images import as_array, as_theirs, wrapper_for
from headrace._loading.transforms.origins import is_a, step_name
from headrace._loading.transforms.pytorch import MODULE, seeded_torch


class Function:
    """Calls a step with the image, and with a generator of the key if it has a parameter named `rng`."""

    def __init__(self, step: Callable[..., Any]) -> None:
        self.step = step
        self.takes_rng = _takes_rng(step)

    def apply(self, image: Any, key: int) -> Any:
        result = self.step(image, rng=np.random.default_rng(key)) if self.takes_rng else self.step(image)
        if result is None:
            raise TypeError(f"the step {step_name(self.step)} returned None; return the image")
        return result


def _takes_rng(step: Any) -> bool:
    if isinstance(step, partial) and "rng" in step.keywords:
        return False  # It has been given one.
    try:
        _, *others = inspect.signature(step.forward if is_a(step, MODULE) else step).parameters.values()
    except (TypeError, ValueError):  # Built-in functions may have no signature.
        return False
    return any(p.name == "rng" and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in others)


class AsItIs:
    """A step of another library's pipeline, which gets the PIL image or tensor that it would get there."""

    def __init__(self, step: Any, reason: str) -> None:
        self.function = Function(step)
        self.reason = reason

    def apply(self, image: Any, key: int) -> Any:
        """From and to their kind of image."""
        with seeded_torch(key):
            return self.function.apply(image, key)

    def __call__(self, image: Any) -> Any:
        """By itself, from and to an array."""
        if isinstance(image, np.ndarray):
            image = as_theirs(image, wrapper_for(image))
        return as_array(self.apply(image, random.getrandbits(64)), self.function.step)

    def __repr__(self) -> str:
        return f"AsItIs({self.function.step!r})"


def is_albumentations(step: object) -> bool:
    return is_a(
        step,
        "albumentations.core.composition.BaseCompose",
        "albumentations.core.transforms_interface.BasicTransform",
    )


class Albumentations:
    """Its transforms keep their generators and last parameters in themselves, so each thread has a copy."""

    def __init__(self, transform: Any) -> None:
        if not hasattr(transform, "set_random_state"):
            raise TypeError(
                "this release of Albumentations cannot be seeded; `pip install -U albumentations`"
            )
        self._transform = copy.deepcopy(transform)
        self._thread = threading.local()

    def __call__(self, image: Any, rng: np.random.Generator | None = None) -> Any:
        if (transform := getattr(self._thread, "transform", None)) is None:
            transform = self._thread.transform = copy.deepcopy(self._transform)
        rng = rng or np.random.default_rng(random.getrandbits(64))
        transform.set_random_state(rng, random.Random(rng.bit_generator.random_raw()))
        return as_array(transform(image=np.asarray(image))["image"], transform)

    def __reduce__(self) -> tuple[Any, ...]:
        return Albumentations, (self._transform,)

    def __repr__(self) -> str:
        return f"Albumentations({self._transform!r})"
