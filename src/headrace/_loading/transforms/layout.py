"""How a loader's transform divides into the engine's outputs, and what Python does to each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.transforms import colour, tensor
from headrace._loading.transforms.chain import Compose, Step, build_program, flatten, is_function
from headrace._loading.transforms.explain import Places, explain_steps
from headrace._loading.transforms.from_torchvision import Unchanged, mask_fill, needs_boxes
from headrace._loading.transforms.images import Form
from headrace._loading.transforms.mixed import Native, next_piece
from headrace._loading.transforms.origins import origin_of, step_name
from headrace._loading.transforms.python_steps import AsItIs
from headrace._loading.transforms.timm_steps import TimmRandomErasing
from headrace._loading.transforms.views import Photometric, Views

Rest = Callable[[Any, int, NDArray[Any] | None], NDArray[Any]]
"""From an image, the key of its random choices and any bytes to make it in, to the finished image."""

_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Layout:
    recipes: list[_native.Recipe]
    """One for each of the engine's outputs."""
    rests: list[Rest | None]
    """One for each view. A transform without `Views` has one."""
    has_views: bool = False
    shared_steps: int = 0
    """How many of each recipe's first steps come before `Views`."""
    shared_rest: Rest | None = None
    """What comes before `Views` from the first Python step on. All views then start from one output."""

    @property
    def outputs(self) -> list[int]:
        """The engine's output for each view."""
        return [0 if self.shared_rest else view for view in range(len(self.rests))]

    def keeping_size(self) -> "Layout":
        """The same, but a Python step that changes the image's size is an error."""
        rests = [rest and partial(_same_size, rest) for rest in (self.shared_rest, *self.rests)]
        return replace(self, shared_rest=rests[0], rests=list(rests[1:]))


def layout_of(steps: Sequence[Step]) -> Layout:
    before, views = _divided(steps)
    shared = build_program(_unwrapped(before))
    if views is None:
        return Layout([shared.recipe], [shared.rest])
    if shared.rest is not None:
        rests: list[Rest | None] = [partial(_on_a_copy, Compose(_unwrapped(view))) for view in views]
        return Layout([shared.recipe], rests, has_views=True, shared_rest=shared.rest)
    if shared.recipe.format.dtype != _native.Dtype.uint8:
        raise ValueError("Views takes the image before it becomes floats; put ToTensor after Views")
    recipes, chains = zip(*(build_program(_unwrapped([*before, *view])) for view in views), strict=True)
    return Layout(list(recipes), list(chains), has_views=True, shared_steps=shared.recipe.step_count)


def explain_layout(steps: Sequence[Step], places: Places) -> str:
    before, views = _divided(steps)
    if views is None:
        return explain_steps(list(_unwrapped(before)), places)
    return "\n\n".join(
        f"View {number}:\n{explain_steps(list(_unwrapped([*before, *view])), places)}"
        for number, view in enumerate(views)
    )


def check_followable(steps: Sequence[Step], follower: str) -> None:
    """Raises ValueError if pixels may move after the native workers, where the `follower` cannot go along."""
    before, views = _divided(steps)
    for view in views or [[]]:
        pairs = [(step, given) for given in (*before, *view) for step in _unwrapped([given])]
        for step, given in pairs[_count_native([step for step, _ in pairs]) :]:
            theirs = step.function.step if isinstance(step, AsItIs) else step
            if needs_boxes(theirs):
                raise ValueError(
                    f"{follower} cannot follow {step_name(theirs)}, which needs the boxes or points, while a "
                    "step gets only the image. Leave it out: boxes come clipped, as x1, y1, x2, y2, and you "
                    "can drop the empty ones from a batch"
                )
            if isinstance(given, Photometric) or _stays(step):
                continue
            raise ValueError(
                f"{follower} cannot follow {step_name(theirs)}, which may move pixels and does "
                "not run on the native workers. Do all geometry before the first Python step, with steps of "
                "headrace.transforms, and put each later step that changes only colours in T.Photometric(...)"
            )


def check_no_mask_fill(steps: Sequence[Any], name: str) -> None:
    """For a mask whose own fill is 0. Raises ValueError if a step of torchvision's asks for another."""
    for step in steps:
        if (origin := origin_of(step)) and (fill := mask_fill(origin.step)):
            raise ValueError(
                f"{step_name(origin.step)} fills masks with {fill:g}, but the mask {name} would get 0; write "
                f"hr.Mask({name!r}, fill={fill:g}), or for 0 give the step a fill dictionary with "
                "tv_tensors.Mask: 0"
            )
        for inner in step.views if isinstance(step, Views) else _held_by(step):
            check_no_mask_fill(list(flatten(inner)), name)


def _held_by(step: Any) -> Sequence[Step]:
    return () if is_function(step) else getattr(step, "transforms", ())


def _divided(steps: Sequence[Step]) -> tuple[Sequence[Step], list[list[Step]] | None]:
    """The steps before `Views`, and those of each view with all that follow."""
    found = [(place, step) for place, step in enumerate(steps) if isinstance(step, Views)]
    if not found:
        return steps, None
    if len(found) > 1:
        raise ValueError("transform holds Views twice; list all views in one Views")
    [(place, views)] = found
    return steps[:place], [[*flatten(view), *steps[place + 1 :]] for view in views.views]


def _unwrapped(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield from _unwrapped(list(flatten(step.step))) if isinstance(step, Photometric) else [step]


def _count_native(steps: Sequence[Step]) -> int:
    """How many of the first steps the native workers run."""
    leading = list(takewhile(lambda step: not is_function(step), steps))
    first = next_piece(leading, Form()) if leading else None
    return first.count if isinstance(first, Native) else 0


def _stays(step: Any) -> bool:
    """Whether it is known to leave every pixel in its place."""
    if is_function(step):
        return False
    if hasattr(step, "transforms"):
        return all(_stays(inner) for each in step.transforms for inner in flatten(each))
    kind = type(step)
    return kind.__module__ in (colour.__name__, tensor.__name__) or kind in (TimmRandomErasing, Unchanged)


def _on_a_copy(steps: Compose, image: NDArray[Any], key: int, _: object) -> Any:
    return steps(image.copy(), seed=key)


def _same_size(rest: Rest, image: NDArray[Any], key: int, place: NDArray[Any] | None) -> NDArray[Any]:
    result = rest(image, key, place)
    before, after = ([side for side in each.shape if side > _MOST_CHANNELS] for each in (image, result))
    if before != after:
        raise ValueError(
            f"a step in T.Photometric turned {image.shape} into {result.shape}, which masks, boxes and "
            "points cannot follow; resize and crop with steps of headrace.transforms"
        )
    return result
