"""Calls a list of steps on what a Dataset gives it, and returns what torchvision would."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from headrace._loading.transforms.chain import KEY_STEP, KEYS, Step, flatten, is_function
from headrace._loading.transforms.deferred.keys import draw_key, is_replayed
from headrace._loading.transforms.deferred.stages import Stage, decoded, form_without_decoding
from headrace._loading.transforms.from_torchvision import only_reads_boxes
from headrace._loading.transforms.images import Form, as_array, as_theirs, wrapper_for
from headrace._loading.transforms.mixed import TO_ARRAY, Native, Python, next_piece, original_of
from headrace._loading.transforms.origins import is_a, origin_of, step_name
from headrace._loading.transforms.python_steps import Function
from headrace._loading.transforms.views import Photometric, Views

_NESTS = (tuple, list, dict)


class Caller:
    """Keeps how each of the steps runs on each form of image that it has met."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self._pieces: dict[tuple[int, Form | None], Stage | Python] = {}
        self._functions = {place: Function(step) for place, step in enumerate(steps) if is_function(step)}
        self._views = {
            place: [Caller([*flatten(view), *steps[place + 1 :]]) for view in step.views]
            for place, step in enumerate(steps)
            if isinstance(step, Views)
        }

    def __call__(self, inputs: tuple[Any, ...], seed: int | None) -> Any:
        """Several inputs are one sample, which each step gets as several arguments."""
        done, is_spread = 0, len(inputs) > 1
        sample = inputs if is_spread else inputs[0]
        while done < len(self.steps):
            if views := self._views.get(done):
                return [
                    view(_copied(sample, is_spread), _later(seed, 2 + 2 * n)) for n, view in enumerate(views)
                ]
            if function := self._functions.get(done):
                sample, count = _through_function(function, sample, _key(seed)), 1
            elif isinstance(sample, _NESTS):
                sample, count = self._on_nest(done, sample, is_spread, seed)
            else:
                sample, count = self._on_image(done, sample, seed)
            done, seed = done + count, _later(seed)
        return sample

    def _on_image(self, done: int, image: Any, seed: int | None) -> tuple[Any, int]:
        piece, key = self._choose(done, form_without_decoding(image), seed)
        if isinstance(piece, Stage):
            return piece.apply(image, key), piece.count
        return _through_theirs(piece, (image,), seed), piece.count

    def _on_nest(self, done: int, sample: Any, is_spread: bool, seed: int | None) -> tuple[Any, int]:
        from headrace._loading.transforms.deferred.joint import Joint, size_of  # It imports PyTorch.

        joint = Joint(sample)
        forms = {form_without_decoding(joint.leaves[place]) for place in joint.images}
        form = forms.pop() if len(forms) == 1 else None
        piece, key = self._choose(done, form, seed)
        if isinstance(piece, Stage):
            steps = self.steps[done : done + piece.count]
            obstacle = joint.obstacle(steps) or (None if form else "its images are not all RGB, or all grey")
            if obstacle is None:
                if joint.targets:
                    joint.move_targets(piece.plan(size_of(joint.leaves[joint.targets[0]]), key), steps)
                for place in joint.images:
                    joint.leaves[place] = piece.apply(joint.leaves[place], key)
                return joint.rebuilt(), piece.count
            if isinstance(piece := self._piece(done, None), Stage):
                raise TypeError(f"{step_name(steps[0])} cannot take this sample: {obstacle}")
        return _through_theirs(piece, sample if is_spread else (sample,), seed), piece.count

    def _choose(self, done: int, form: Form | None, seed: int | None) -> tuple[Stage | Python, int]:
        """The next piece and its key. Steps that are not random leave PyTorch's generator as it is."""
        piece = self._piece(done, form)
        if not isinstance(piece, Stage) or not piece.is_random or seed is not None:
            return piece, seed or 0
        replays = is_replayed()
        if replays and origin_of(self.steps[done]):
            return self._piece(done, None), 0
        return piece, draw_key(replays)

    def _piece(self, done: int, form: Form | None) -> Stage | Python:
        if (piece := self._pieces.get((done, form))) is None:
            steps = list(takewhile(lambda step: not is_function(step), self.steps[done:]))
            # A stand-in cannot be a NumPy array, so a step that returns one runs as it is.
            in_engine = list(takewhile(lambda step: not is_a(original_of(step), TO_ARRAY), steps))
            found = next_piece(in_engine, form) if in_engine else next_piece(steps, None)
            piece = self._pieces[done, form] = Stage(found, form) if isinstance(found, Native) else found
        return piece


def _key(seed: int | None) -> int:
    return draw_key(is_replayed()) if seed is None else seed


def _later(seed: int | None, steps: int = 1) -> int | None:
    return None if seed is None else (seed + steps * KEY_STEP) % KEYS


def _copied(sample: Any, is_spread: bool) -> tuple[Any, ...]:
    """A view's steps may work in place. Copying a deferred image decodes nothing."""
    return tuple(
        each.copy() if hasattr(each, "getbands") else each for each in (sample if is_spread else [sample])
    )


def _through_theirs(piece: Python, inputs: Sequence[Any], seed: int | None) -> Any:
    """The user's own step may hand a deferred image on to native ones. torchvision's go by exact type."""
    function = piece.step.function
    if is_a(function.step, "torchvision.") and step_name(function.step) != "Lambda":
        inputs = inputs if only_reads_boxes(function.step) else [_all_decoded(each) for each in inputs]
    if len(inputs) == 1 and (seed is not None or function.takes_rng):
        return piece.step.apply(inputs[0], _key(seed))
    return function.step(*inputs)


def _all_decoded(sample: Any) -> Any:
    if not isinstance(sample, _NESTS):
        return decoded(sample)
    from torch.utils._pytree import tree_map

    return tree_map(decoded, sample)


def _through_function(function: Function, sample: Any, key: int) -> Any:
    """A function among Headrace's own steps takes and returns an array."""
    if not isinstance(sample, _NESTS):
        result = np.asarray(function.apply(as_array(decoded(sample), function.step), key))
        return as_theirs(result, wrapper_for(result))
    if not isinstance(function.step, Photometric):
        raise TypeError(
            f"{step_name(function.step)} takes one array, so masks and boxes could not follow it; if it "
            "changes only colours, put it in T.Photometric(...)"
        )
    from headrace._loading.transforms.deferred.joint import Joint

    joint = Joint(sample)
    for place in joint.images:
        joint.leaves[place] = _through_function(function, joint.leaves[place], key)
    return joint.rebuilt()
