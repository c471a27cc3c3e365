"""What a transform is, and how a list of them becomes the engine's recipe."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from headrace._loading import _native


class RecipeBuilder:
    """The native steps so far, and the map from levels to floats once there is one."""

    def __init__(self) -> None:
        self.native = _native.Recipe()
        self.to_float: tuple[Sequence[float], Sequence[float]] | None = None  # Scale and bias, by channel.

    def steps_on_bytes(self, step: "Transform") -> _native.Recipe:
        """The recipe, for a step that cannot follow `ToTensor`."""
        if self.to_float is not None:
            raise ValueError(f"{type(step).__name__} works on uint8 images; put it before ToTensor")
        return self.native


class Transform(ABC):
    """One step. Its public attributes are its arguments."""

    @abstractmethod
    def _add_to(self, recipe: RecipeBuilder) -> None: ...

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


def build_recipe(transform: Transform | Iterable[Transform] | None) -> _native.Recipe:
    steps = [] if transform is None else transform if isinstance(transform, Iterable) else [transform]
    recipe = RecipeBuilder()
    for step in steps:
        if isinstance(step, type) and issubclass(step, Transform):
            raise TypeError(f"transform holds the class {step.__name__}; write {step.__name__}(...)")
        if not isinstance(step, Transform):
            kind = f"{type(step).__module__}.{type(step).__qualname__}"
            raise TypeError(f"transform takes a list of steps from headrace.transforms, not a {kind}")
        step._add_to(recipe)
    if recipe.to_float is not None:
        recipe.native.to_float(*recipe.to_float)
    return recipe.native
