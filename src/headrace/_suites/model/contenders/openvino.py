"""OpenVINO's CPU plug-in in float32. Its runtime reads the ONNX file, and takes channels-last images."""

from functools import partial
from typing import Any

import numpy as np

from headrace._suites.model.accuracy import Outputs, joined
from headrace._suites.model.layers import Step, step_of_node
from headrace._suites.model.runner import SPLIT, WHOLE, Problem, Runner, Way
from headrace._suites.offline import import_openvino
from headrace._suites.openvino_settings import cpu_settings

ov = import_openvino()


class OpenVino(Runner):
    """With `split`, it has a stream for each thread and a request for each image, as for throughput."""

    def __init__(self, problem: Problem, split: bool) -> None:
        super().__init__(problem)
        images = np.ascontiguousarray(problem.images.transpose(0, 2, 3, 1))
        self._parts = np.split(images, len(images)) if split else [images]
        self._requests: list[Any] = []

    def set_up(self, profiled: bool = False) -> None:
        problem, core, batch_size = self.problem, ov.Core(), len(self._parts[0])
        model = core.read_model(problem.model.onnx[batch_size])
        model.reshape([batch_size, *problem.model.shape])
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        settings = cpu_settings(problem.threads, streams=min(problem.threads, len(self._parts)))
        self._requests = []  # First, so that its threads end.
        compiled = core.compile_model(steps.build(), "CPU", settings | {"PERF_COUNT": profiled})
        for images in self._parts:
            self._requests.append(request := compiled.create_infer_request())
            request.get_input_tensor().data[...] = images

    def run(self) -> None:
        if len(self._requests) == 1:
            self._requests[0].infer(share_outputs=True)  # Otherwise Python's wrapper copies the outputs.
            return
        for request in self._requests:
            request.start_async()
        for request in self._requests:
            request.wait()

    def outputs(self) -> Outputs:
        parts = [[tensor.data.copy() for tensor in request.output_tensors] for request in self._requests]
        return joined(parts)

    def profile(self, runs: int) -> list[Step]:
        self.set_up(profiled=True)
        for _ in range(runs + 1):  # It gives means over all its runs, in which the first must not dominate.
            self.run()
            self.problem.progress()
        return [
            step_of_node(
                node.node_name, node.node_type, node.real_time.total_seconds(), self.problem.model.layers
            )
            for node in self._requests[0].profiling_info
        ]

    def close(self) -> None:
        del self._requests


def ways(problem: Problem) -> list[Way]:
    whole = Way(WHOLE, partial(OpenVino, problem, split=False))
    return [whole, Way(SPLIT, partial(OpenVino, problem, split=True))] if problem.can_split else [whole]
