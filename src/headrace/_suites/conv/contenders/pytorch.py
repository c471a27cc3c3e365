"""PyTorch, whose CPU convolution is oneDNN's."""

from functools import partial
from typing import Any

import torch

from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats, UnavailableError


class PyTorch(Convolver):
    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        torch.set_num_threads(problem.threads)
        images, weight, bias = map(torch.from_numpy, (problem.images, problem.weight, problem.bias))
        if problem.method.layout == "channels-last":
            weight = weight.contiguous(memory_format=torch.channels_last)
        layer = problem.layer
        padding, stride, dilation = [layer.padding] * 2, [layer.stride] * 2, [layer.dilation] * 2
        convolve = torch.nn.functional.conv2d
        self._convolve = partial(convolve, images, weight, bias, stride, padding, dilation, layer.groups)
        if problem.method.keeps_kernel:
            if not torch.backends.mkldnn.is_available():
                raise UnavailableError("this PyTorch has no oneDNN; try --kernel-transform timed")
            # The two operators that torch.compile emits for a frozen model: oneDNN reorders the weights once.
            window = padding, stride, dilation, layer.groups
            packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *window, list(images.shape))
            convolve = torch.ops.mkldnn._convolution_pointwise.default
            self._convolve = partial(convolve, images, packed, bias, *window, "none", [], "")
        self._output: Any = None

    def run(self) -> None:
        self._output = None  # First, so that the new output can have its memory.
        self._output = self._convolve()

    def output(self) -> Floats:
        output: Floats = self._output.numpy()
        return output


CONVOLVER = PyTorch
