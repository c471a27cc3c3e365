"""Transforms that draw which of their steps to apply."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from headrace._arguments import real_numbers
from headrace._loading import _native
from headrace._loading.transforms.arguments import share
from headrace._loading.transforms.chain import Compose, NativeStep, Step, Transform, _is_native, flatten
from headrace._loading.transforms.recipe import Kind, RecipeBuilder
from headrace._loading.transforms.tensor import RandomErasing


def any_of(steps: Sequence[object]) -> object:
    """The engine's step that is one of these, all equally likely."""
    if len(steps) == 1:
        return steps[0]
    return _native.Choice([_native.Branch(1, [step]) for step in steps], 1, False)


def with_probability(probability: float, steps: Sequence[object]) -> _native.Choice:
    """The engine's step that is all of these or none."""
    return _native.Choice([_native.Branch(probability, steps), _native.Branch(1 - probability, [])], 1, False)


def _nests(step: Any) -> bool:
    """Whether the engine can apply it to some images and not to others."""
    if not _is_native(step) or isinstance(step, RandomErasing):  # On floats it is part of the last write.
        return False
    try:
        RecipeBuilder(Kind()).branch([step])
    except ValueError:
        return False
    return True


class _Choosing(NativeStep):
    """Draws `count` different branches by weight, and applies them in that order."""

    def __init__(self, transforms: Iterable[Step]) -> None:
        if not isinstance(transforms, Iterable):
            raise TypeError(f"{type(self).__name__} takes a list of steps; put {transforms!r} in one")
        self.transforms = tuple(transforms)
        if not self.transforms:
            raise ValueError(f"{type(self).__name__} needs at least one step")
        for step in self.transforms:
            Compose([step])  # It refuses what is not a step.

    @abstractmethod
    def _branches(self) -> list[tuple[float, Sequence[Step]]]:
        """The weight and the steps of each."""

    def _count(self) -> int:
        return 1

    def _in_python(self) -> Step | None:
        if all(_nests(step) for each in self.transforms for step in flatten(each)):
            return None
        return _ChoiceInPython(type(self).__name__, self._branches(), self._count())

    def _add_to(self, recipe: RecipeBuilder) -> None:
        branches = [
            _native.Branch(weight, recipe.branch(flatten(steps))) for weight, steps in self._branches()
        ]
        recipe.add(self, _native.Choice(branches, self._count(), False), symmetric=True)


class _ChoiceInPython:
    """The same choice as a seeded Python step, for branches that the engine cannot run."""

    def __init__(self, name: str, branches: Sequence[tuple[float, Sequence[Step]]], count: int) -> None:
        self.__name__, self._count = name, count
        weights = np.array([weight for weight, _ in branches])
        self._shares = weights / weights.sum()
        self._branches: list[Transform | None] = [Compose(steps) if steps else None for _, steps in branches]

    def __call__(self, image: Any, rng: np.random.Generator) -> Any:
        for index in rng.choice(len(self._branches), self._count, replace=False, p=self._shares):
            if branch := self._branches[index]:
                image = branch(image, seed=int(rng.integers(2**63)))
        return image


class RandomApply(_Choosing):
    """With probability `p`, applies all of `transforms`."""

    def __init__(self, transforms: Iterable[Step], p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = share("p", p)

    def _branches(self) -> list[tuple[float, Sequence[Step]]]:
        return [(self.p, self.transforms), (1 - self.p, ())]


class RandomChoice(_Choosing):
    """Applies one of `transforms`. `p` has a weight for each, and they need not add up to 1."""

    def __init__(self, transforms: Iterable[Step], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        count = len(self.transforms)
        self.p = (1.0,) * count if p is None else real_numbers("p", p, count)
        if min(self.p) < 0 or max(self.p) == 0:
            raise ValueError(f"p must be weights of 0 or more, and not all 0, not {p!r}")

    def _branches(self) -> list[tuple[float, Sequence[Step]]]:
        return [(weight, [step]) for weight, step in zip(self.p, self.transforms, strict=True)]


class RandomOrder(_Choosing):
    """Applies all of `transforms`, in a random order."""

    def _branches(self) -> list[tuple[float, Sequence[Step]]]:
        return [(1, [step]) for step in self.transforms]

    def _count(self) -> int:
        return len(self.transforms)
