"""MNN, as a saved model in a session of its interpreter, which is its fastest way to run a layer.

Input and output stay in the session, in MNN's packed layout, as between two layers of a network.
`MNN.tools` reports usage, and `import MNN` leaves it alone.
"""

import tempfile
from pathlib import Path
from typing import Any

import MNN
import numpy as np

from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats, Shortcut

_expr = MNN.expr


class Mnn(Convolver):
    shortcut = Shortcut("its Winograd transforms lose more digits", error_bound=2e-3)

    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "layer.mnn"))
            _expr.save([_convolution(problem)], path)
            self._interpreter = MNN.Interpreter(path)
        self._session = self._interpreter.createSession({"backend": "CPU", "numThread": problem.threads})
        self._interpreter.getSessionInput(self._session).copyFrom(_host_tensor(problem.images))

    def run(self) -> None:
        if status := self._interpreter.runSession(self._session):
            raise RuntimeError(f"MNN returned error code {status}")

    def output(self) -> Floats:
        packed = self._interpreter.getSessionOutput(self._session)
        values = np.zeros(packed.getShape(), np.float32)
        host = _host_tensor(values)
        packed.copyToHostTensor(host)
        return np.array(host.getNumpyData())

    def close(self) -> None:
        del self._session, self._interpreter


def _convolution(problem: ConvProblem) -> Any:
    layer = problem.layer
    module = MNN.nn.conv(
        layer.input_channels,
        layer.output_channels,
        list(layer.kernel_size[::-1]),  # Width first.
        stride=[layer.stride] * 2,
        padding=[layer.padding] * 2,
        dilation=[layer.dilation] * 2,
        depthwise=layer.groups > 1,
        bias=True,
        padding_mode=_expr.CAFFE,  # Any other mode ignores the padding.
    )
    module.load_parameters(
        [_expr.const(values, list(values.shape), _expr.NCHW) for values in (problem.bias, problem.weight)]
    )
    module.train(False)  # The weights become constants, which the session transforms once.
    return module.forward(_expr.placeholder(list(layer.input_shape), _expr.NC4HW4))


def _host_tensor(values: Floats) -> Any:
    return MNN.Tensor(values.shape, MNN.Halide_Type_Float, values, MNN.Tensor_DimensionType_Caffe)


CONVOLVER = Mnn
