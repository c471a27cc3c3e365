"""OpenVINO's CPU plug-in, in float32, with its input and output in tensors that it keeps.

Its fastest convolutions read and write channels-last. The graph for that layout has a transposition on each
side, which cancels against the plug-in's own, so only the convolution runs, as between two layers.
"""

from typing import Any

import numpy as np

from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats
from headrace._suites.offline import import_openvino
from headrace._suites.openvino_settings import cpu_settings

ov = import_openvino()

_TO_NCHW, _TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


class OpenVino(Convolver):
    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        self._channels_last = problem.method.layout == "channels-last"
        images = problem.images.transpose(_TO_NHWC) if self._channels_last else problem.images
        model = _convolution(problem, images.shape, self._channels_last)
        compiled = ov.Core().compile_model(model, "CPU", cpu_settings(problem.threads))
        self._request = compiled.create_infer_request()
        self._request.get_input_tensor().data[...] = images

    def run(self) -> None:
        self._request.infer(share_outputs=True)  # Otherwise Python's wrapper copies the output.

    def output(self) -> Floats:
        output: Floats = self._request.get_output_tensor().data.copy()
        return output.transpose(_TO_NCHW) if self._channels_last else output

    def close(self) -> None:
        del self._request


def _convolution(problem: ConvProblem, shape: tuple[int, ...], channels_last: bool) -> Any:
    layer, ops = problem.layer, ov.opset13
    first = ops.parameter(list(shape), np.float32)
    images = ops.transpose(first, np.array(_TO_NCHW)) if channels_last else first
    window = [layer.stride] * 2, [layer.padding] * 2, [layer.padding] * 2, [layer.dilation] * 2
    if layer.groups == 1:
        sums = ops.convolution(images, problem.weight, *window)
    else:
        by_group = problem.weight.reshape(layer.groups, -1, *layer.weight_shape[1:])
        sums = ops.group_convolution(images, by_group, *window)
    output = ops.add(sums, problem.bias.reshape(1, -1, 1, 1))
    return ov.Model([ops.transpose(output, np.array(_TO_NHWC)) if channels_last else output], [first])


CONVOLVER = OpenVino
