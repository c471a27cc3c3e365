"""What the contenders that are PyTorch modules share."""

import gc
import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from headrace._suites.model import models
from headrace._suites.model.accuracy import Outputs
from headrace._suites.model.layers import Layer, Step, has_weights, median_run
from headrace._suites.model.runner import Problem, Runner


class TorchRunner(Runner):
    """Calls `module` in inference mode. A subclass's `set_up` replaces that module."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        torch.set_num_threads(problem.threads)
        self.module = models.load(problem.model.name, problem.model.model_file)
        self.layout = torch.channels_last if problem.model.takes_channels_last else torch.contiguous_format
        self.images = torch.from_numpy(problem.images).contiguous(memory_format=self.layout)
        self._result: Any = None

    def run(self) -> None:
        self._result = None  # First, so that the new result can have its memory.
        with torch.inference_mode():
            self._result = self.module(self.images)

    def outputs(self) -> Outputs:
        return models.arrays_in(self._result)

    def profile(self, runs: int) -> list[Step]:
        activities = [torch.profiler.ProfilerActivity.CPU]
        with torch.profiler.profile(activities=activities, record_shapes=True) as profiler:
            for _ in range(runs):
                self.run()
        waiting = self.problem.model.layers * runs
        events = _operators([event for event in profiler.events() if not event.cpu_parent])
        return median_run([_step(event, waiting) for event in events], runs)

    def close(self) -> None:
        del self.module, self._result
        gc.collect()  # A traced module is in a cycle with its graph.


def _operators(events: Sequence[Any]) -> Iterator[Any]:
    """The outermost events that are operators or inductor's kernels, and not frames around such."""
    for event in events:
        if "::" in event.name or "cpp_fused" in event.name:
            yield event
        else:
            yield from _operators(event.cpu_children)


def _step(event: Any, waiting: list[Layer]) -> Step:
    seconds = event.cpu_time_total / 1e6
    if "::" in event.name:
        return Step(event.name, seconds, _take_layer(event, waiting))
    # Inductor also names a kernel after a layer whose bias it adds, but it leaves the layer to a library.
    return Step("pooling" if re.search("pool|mean", event.name) else "elementwise", seconds)


def _take_layer(event: Any, waiting: list[Layer]) -> Layer | None:
    """Removes and returns the first layer whose shapes the event has. Compiled code has lost their names."""
    if not has_weights(event.name):
        return None
    shapes = [list(shape) for shape in event.input_shapes]
    for place, layer in enumerate(waiting):
        outputs, inputs, *kernel = layer.weight_shape
        has_weight = [outputs, inputs, *kernel] in shapes or [inputs, outputs, *kernel] in shapes
        if has_weight and (not kernel or any(shape[1:] == layer.input_shape for shape in shapes)):
            return waiting.pop(place)
    return None
