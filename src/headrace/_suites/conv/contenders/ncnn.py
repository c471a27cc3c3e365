"""ncnn, in float32 and image by image.

The layer is called directly, as a network calls it: Python's extractor would copy each result.
"""

import tempfile
from typing import Any

import ncnn
import numpy as np

from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats

_MAGIC = 7767517
_FLOAT32_TAG = bytes(4)
_AS_IT_IS = 1  # Tells the extractor not to unpack.
_NARROW_TYPES = ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage")


class Ncnn(Convolver):
    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        self._net = _network(problem)
        self._layer = self._net.layers()[-1]
        self._workspace = ncnn.PoolAllocator()
        self._options = self._net.opt
        self._options.workspace_allocator = self._workspace
        self._packing = _packing(problem)
        self._blocked = problem.method.layout == "blocked"
        # Cloning gives each channel the alignment that ncnn's own blobs have.
        images = [ncnn.Mat(image).clone() for image in problem.images]
        self._images = [self._packed(image, self._packing) for image in images] if self._blocked else images
        self._outputs: list[Any] = []

    def run(self) -> None:
        self._outputs.clear()
        for image in self._images:
            output = ncnn.Mat()
            packed = image if self._blocked else self._packed(image, self._packing)
            # By keyword: a Mat is a sequence, so by position it reaches the overload for lists, and crashes.
            _require(self._layer.forward(bottom_blob=packed, top_blob=output, opt=self._options))
            self._outputs.append(output if self._blocked else self._packed(output, 1))

    def output(self) -> Floats:
        return np.stack([np.array(self._packed(output, 1)) for output in self._outputs])

    def close(self) -> None:
        self._net.clear()

    def _packed(self, blob: Any, packing: int) -> Any:
        return ncnn.convert_packing(blob, packing, self._options)


def _network(problem: ConvProblem) -> Any:
    layer = problem.layer
    settings = {0: layer.output_channels, 1: layer.kernel_size[1], 11: layer.kernel_size[0]}
    settings |= {3: layer.stride, 4: layer.padding, 5: 1, 6: problem.weight.size}  # Key 5: it has a bias.
    settings |= {2: layer.dilation} | ({7: layer.groups} if layer.groups > 1 else {})
    kind = "ConvolutionDepthWise" if layer.groups > 1 else "Convolution"  # The former takes any groups.
    net = _parsed(
        problem,
        f"Input x 0 1 x {_shape_hint(layer.input_shape)}",
        f"{kind} y 1 1 x y {_shape_hint(layer.output_shape)} "
        + " ".join(f"{key}={value}" for key, value in settings.items()),
    )
    with tempfile.NamedTemporaryFile() as file:
        file.writelines([_FLOAT32_TAG, problem.weight.data, problem.bias.data])
        file.flush()
        _require(net.load_model(file.name))
    return net


def _shape_hint(shape: tuple[int, int, int, int]) -> str:
    """As ncnnoptimize writes it. With it, ncnn chooses its Winograd tile for the size of the image."""
    _, channels, rows, columns = shape
    return f"-23330=4,3,{columns},{rows},{channels}"


def _packing(problem: ConvProblem) -> int:
    """How many channels ncnn interleaves on this CPU, seen in what a layer before ours would hand on."""
    net = _parsed(problem, "Input x 0 1 x", "ReLU y 1 1 x y")
    _require(net.load_model(ncnn.DataReaderFromEmpty()))
    pixel = np.zeros((problem.layer.input_channels, 1, 1), np.float32)
    with net.create_extractor() as extractor:
        extractor.input("x", ncnn.Mat(pixel).clone())
        status, blob = extractor.extract("y", _AS_IT_IS)
        _require(status)
        return int(blob.elempack)


def _parsed(problem: ConvProblem, *layers: str) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = problem.threads
    net.opt.use_vulkan_compute = False
    for name in _NARROW_TYPES:
        setattr(net.opt, f"use_{name}", False)
    _require(net.load_param_mem("\n".join([str(_MAGIC), f"{len(layers)} {len(layers)}", *layers, ""])))
    return net


def _require(status: int) -> None:
    if status:
        raise RuntimeError(f"ncnn returned status {status}")


CONVOLVER = Ncnn
