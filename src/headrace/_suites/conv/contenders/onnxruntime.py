"""ONNX Runtime, with all graph optimisations and its input and output bound beforehand.

On x86 its optimiser wraps the convolution in two nodes that reorder to and from a blocked layout. Inside a
network the data stays in that layout, so for `blocked` those two run outside the timing.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper

from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats
from headrace._suites.offline import import_onnxruntime

ort = import_onnxruntime()

_OPSET, _IR_VERSION = 17, 8
_ERRORS_ONLY = 3
_TO_NCHW, _TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


class OnnxRuntime(Convolver):
    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        self._channels_last = problem.method.layout == "channels-last"
        images = problem.images.transpose(_TO_NHWC) if self._channels_last else problem.images
        model = _convolution(problem, images.shape, self._channels_last)
        self._unblock = None
        if problem.method.layout == "blocked":
            optimised = _optimised(model)
            nodes = list(optimised.graph.node)
            if nodes[0].op_type == "ReorderInput":
                images = _evaluate(_part(optimised, [nodes.pop(0)]), images)
            if nodes[-1].op_type == "ReorderOutput":
                self._unblock = _part(optimised, [nodes.pop()])
                model = _part(optimised, nodes)
        self._session = _session(model, problem.threads)
        self._images = images  # The binding holds only its address.
        self._binding = self._session.io_binding()
        self._binding.bind_cpu_input(model.graph.input[0].name, images)
        # The first run allocates the output, and the binding hands it to every later one.
        self._binding.bind_output(model.graph.output[0].name)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def output(self) -> Floats:
        output: Floats = self._binding.get_outputs()[0].numpy()
        if self._unblock:
            return _evaluate(self._unblock, output)
        return output.transpose(_TO_NCHW) if self._channels_last else output

    def close(self) -> None:
        del self._binding, self._session


def _convolution(problem: ConvProblem, shape: tuple[int, ...], channels_last: bool) -> Any:
    layer = problem.layer
    window = {"pads": [layer.padding] * 4, "strides": [layer.stride] * 2, "dilations": [layer.dilation] * 2}
    nodes = [helper.make_node("Conv", ["x", "weight", "bias"], ["y"], group=layer.groups, **window)]
    if channels_last:  # The optimiser folds these into its reordering.
        nodes.insert(0, helper.make_node("Transpose", ["x_nhwc"], ["x"], perm=_TO_NCHW))
        nodes.append(helper.make_node("Transpose", ["y"], ["y_nhwc"], perm=_TO_NHWC))
    constants = [
        numpy_helper.from_array(problem.weight, "weight"),
        numpy_helper.from_array(problem.bias, "bias"),
    ]
    return _model(nodes, constants, [helper.make_opsetid("", _OPSET)], shape)


def _part(model: Any, nodes: Sequence[Any]) -> Any:
    used = {name for node in nodes for name in node.input}
    return _model(nodes, [each for each in model.graph.initializer if each.name in used], model.opset_import)


def _model(nodes: Sequence[Any], constants: Any, opsets: Any, shape: tuple[int, ...] | None = None) -> Any:
    first = helper.make_tensor_value_info(nodes[0].input[0], onnx.TensorProto.FLOAT, shape)
    last = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "layer", [first], [last], constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _optimised(model: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "optimised.onnx")
        _session(model, threads=1, save_as=str(path))
        return onnx.load(path)


def _evaluate(model: Any, values: Floats) -> Floats:
    result: Floats = _session(model, threads=1).run(None, {model.graph.input[0].name: values})[0]
    return result


def _session(model: Any, threads: int, save_as: str = "") -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    options.optimized_model_filepath = save_as
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


CONVOLVER = OnnxRuntime
