"""Runs one layer in the engine, on NumPy arrays that have been checked."""

from typing import Any, NamedTuple

from headrace._conv import _engine
from headrace._conv.activations import Activation
from headrace._conv.algorithms import DIRECT, Algorithm, Name
from headrace._conv.arrays import Floats
from headrace._conv.blocking import Machine
from headrace._conv.geometry import Pair, Window, geometry_of
from headrace._conv.planning import plan

PHASES = ("input_transform", "kernel_transform", "block_multiplication", "output_transform")
_KERNEL_TRANSFORM = PHASES.index("kernel_transform")


class Step(NamedTuple):
    """A layer that is planned for one shape of input and one number of threads."""

    input_shape: tuple[int, ...]
    threads: int
    output_shape: tuple[int, int, int, int]
    algorithm: Algorithm
    settings: tuple[Pair, Pair, Pair, int, _engine.Activation, _engine.Algorithm, _engine.Blocking]
    """The engine's arguments between the arrays and the kept weights."""


class Runner:
    def __init__(
        self,
        weight: Floats,
        bias: Floats | None,
        window: Window,
        activation: Activation,
        choices: tuple[Algorithm, ...],
        keeps_kernel: bool,
    ) -> None:
        self.weight, self.bias = weight, bias
        self._window, self._activation = window, activation
        self._choices, self._keeps_kernel = choices, keeps_kernel
        self._kept: dict[Algorithm, _engine.KeptWeights] = {}
        self._last_step: Step | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy plans and transforms its kernel anew, for the CPU that it finds itself on."""
        return self.__dict__ | {"_kept": {}, "_last_step": None}

    def step(self, input_shape: tuple[int, ...], threads: int) -> Step:
        """The last is kept: after a layer has emptied the caches, even looking up a plan takes 20 µs."""
        step = self._last_step
        if step is None or step.input_shape != input_shape or step.threads != threads:
            step = self._last_step = self._planned(input_shape, threads, self._choices)
        return step

    def fill(
        self, step: Step, images: Floats, residual: Floats | None, result: Floats, open_mp: int
    ) -> tuple[Name, list[float]]:
        """Gives the algorithm, and the seconds of each phase."""
        kept, transform_seconds = self._kept.get(step.algorithm), 0.0
        if kept is None and self._keeps_kernel:
            # Threads that race here each make one, which costs less than a lock that a fork could inherit.
            kept = self._kept[step.algorithm] = _engine.KeptWeights(
                step.algorithm.native, self.weight, self._window.groups, step.threads, open_mp
            )
            transform_seconds = kept.seconds
        seconds, spoiled, _ = _engine.convolve(
            images, self.weight, self.bias, residual, result, *step.settings, kept, open_mp
        )
        seconds[_KERNEL_TRANSFORM] += transform_seconds
        # Winograd or FFT has spread a NaN or a huge value over its tile.
        if spoiled and len(self._choices) > 1:
            direct = self._planned(step.input_shape, step.threads, (DIRECT,))
            name, again = self.fill(direct, images, residual, result, open_mp)
            return name, [first + second for first, second in zip(seconds, again, strict=True)]
        return step.algorithm.name, seconds

    def _planned(self, input_shape: tuple[int, ...], threads: int, choices: tuple[Algorithm, ...]) -> Step:
        window, machine = self._window, Machine(threads, *_engine.vector_sizes())
        geometry = geometry_of(window, input_shape)
        some_images = geometry._replace(batch=max(geometry.batch, 1))
        algorithm, blocking = plan(some_images, choices, machine, self._keeps_kernel)
        moves = window.stride, window.before, window.dilation, window.groups
        settings = (
            *moves,
            _engine.Activation(*self._activation),
            algorithm.native,
            _engine.Blocking(*blocking),
        )
        return Step(input_shape, threads, geometry.output_shape, algorithm, settings)
