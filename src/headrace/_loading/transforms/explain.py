"""Says which steps of a transform run in the engine, which in Python, and why."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from headrace._loading.transforms.chain import Step, is_function
from headrace._loading.transforms.images import Form, Wrapper
from headrace._loading.transforms.mixed import Native, next_piece
from headrace._loading.transforms.origins import is_a, origin_of, step_name
from headrace._loading.transforms.python_steps import Albumentations, Function

_UNSEEDED = "Python's `random` and NumPy's global generator do not follow the loader's seed"
_NOTES = {
    "function": f"A function gets a NumPy array. {_UNSEEDED}: give it a parameter named `rng`.",
    "theirs": "In a step that runs as it is, PyTorch's random functions follow the loader's seed.\n"
    f"{_UNSEEDED}.",
    "after": "Steps after a Python step are listed for the kind of image that it is likely to return.",
}


class Places(NamedTuple):
    """What a loader calls the places where steps run."""

    native: str = "native workers"
    python: str = "Python threads"
    has_seed: bool = True
    """Whether the loader's seed, and not the usual generators, decides the Python steps' choices."""


def explain_steps(steps: Sequence[Step], places: Places) -> str:
    """A line for each step, and then notes on those in Python."""
    rows, notes = list[tuple[str, str]](), dict[str, None]()
    for name, place, note in _rows(steps, places.python):
        if place == "native":
            place = f"native, called from {places.python}" if notes else places.native
            note = "after" if notes else ""
        rows.append((name, place))
        notes |= {note: None} if note else {}
    if not rows:
        return "No transform: images come as they are decoded."
    width = max(len(name) for name, _ in rows)
    lines = [f"{name:<{width}}  {place}" for name, place in rows]
    texts = [text for note, text in _NOTES.items() if note in notes and (places.has_seed or note == "after")]
    return "\n".join([*lines, *texts])


def _rows(steps: Sequence[Any], python: str) -> Iterator[tuple[str, str, str]]:
    """Each step's name, its place, and the note that applies."""
    form = Form()
    for are_functions, group in groupby(steps, is_function):
        left = list(group)
        if are_functions:
            yield from (_function_row(step, python) for step in left)
            continue
        while left:
            try:
                piece = next_piece(left, form)
            except (TypeError, ValueError):  # The Python step before these must have changed the form.
                yield step_name(left[0]), "native", ""
                left, form = left[1:], Form(Wrapper.TENSOR, True, form.channels)
                continue
            if isinstance(piece, Native):
                for _, (step, *_) in groupby(left[: piece.count], lambda step: origin_of(step) or object()):
                    origin = origin_of(step)
                    yield step_name(origin.step if origin else step), "native", ""
                form = piece.after
            else:
                theirs = piece.step.function.step
                place = f"{python}, as it is, on {form.place.value}: {piece.step.reason}"
                yield step_name(theirs), place, "theirs"
                form = _likely_form(theirs, form)
            left = left[piece.count :]


def _function_row(step: Any, python: str) -> tuple[str, str, str]:
    if isinstance(step, Albumentations):
        return "Albumentations", f"{python}, seeded: it has no native equivalent", "seeded"
    if Function(step).takes_rng:
        return step_name(step), f"{python}, seeded through `rng`: it is a Python function", "seeded"
    return step_name(step), f"{python}: it is a Python function", "function"


def _likely_form(step: object, before: Form) -> Form:
    names = {base.__name__ for base in type(step).__mro__} if is_a(step, "torchvision.", "timm.") else set()
    if "ToPILImage" in names:
        return Form(channels=before.channels)
    if "ToTensor" in names or ("ToDtype" in names and before.wrapper is not Wrapper.PIL):
        return Form(Wrapper.TENSOR, True, before.channels)
    return before._replace(wrapper=Wrapper.TENSOR) if names & {"PILToTensor", "ToImage"} else before
