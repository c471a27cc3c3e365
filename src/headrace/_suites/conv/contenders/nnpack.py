"""NNPACK: its batched output function or its inference function image by image, whichever is faster."""

import time
from collections.abc import Callable
from ctypes import byref, c_size_t
from functools import partial

from headrace._machine import usable_memory
from headrace._suites.conv.contenders import nnpack_library as nnp
from headrace._suites.conv.convolver import PHASES, Convolver, ConvProblem, Floats, UnavailableError
from headrace._suites.conv.operands import aligned

_AUDITION = 0.02  # Seconds. A function is tried for at least this long.

Call = Callable[[], None]


class Nnpack(Convolver):
    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        self._library = nnp.load()
        self._output = aligned(problem.layer.output_shape)
        self._output.fill(float("nan"))
        self._profile = nnp.Profile()
        self._phases = dict.fromkeys(PHASES, 0.0)
        self._workspaces: dict[int | None, Floats] = {}
        self._pool = self._library.pthreadpool_create(problem.threads)
        try:
            self._calls = self._fastest()
        except BaseException:
            self.close()
            raise

    def run(self) -> None:
        self._phases = phases = dict.fromkeys(PHASES, 0.0)
        for call in self._calls:
            call()
            for name in PHASES:
                phases[name] += getattr(self._profile, name)

    def output(self) -> Floats:
        return self._output

    def phases(self) -> dict[str, float]:
        return self._phases

    def close(self) -> None:
        self._library.pthreadpool_destroy(self._pool)

    def _fastest(self) -> list[Call]:
        problem = self.problem
        if problem.method.keeps_kernel:  # Only the inference function can.
            self._bind(nnp.PRECOMPUTE, problem.weight)()  # It leaves the transformed kernel in its workspace.
            return self._image_by_image(nnp.REUSE, self._workspaces[nnp.PRECOMPUTE])
        singly = self._image_by_image(nnp.COMPUTE, problem.weight)
        if problem.layer.stride > 1:
            return singly
        try:
            batched = self._bind(None, problem.weight)
        except UnavailableError:
            return singly
        return singly if _seconds(singly[0]) * len(singly) < _seconds(batched) else [batched]

    def _image_by_image(self, strategy: int, kernel: Floats) -> list[Call]:
        return [self._bind(strategy, kernel, image) for image in range(self.problem.layer.batch_size)]

    def _bind(self, strategy: int | None, kernel: Floats, image: int = 0) -> Call:
        """A call of the inference function, or with no strategy of the batched one, in a kept workspace."""
        problem, layer = self.problem, self.problem.layer
        algorithm = nnp.ALGORITHMS[problem.method.algorithm]
        geometry = (
            layer.input_channels,
            layer.output_channels,
            nnp.Size(*layer.input_size[::-1]),
            nnp.Padding(*[layer.padding] * 4),
            nnp.Size(*layer.kernel_size[::-1]),
        )
        if strategy is None:
            function = partial(self._library.nnp_convolution_output, algorithm, layer.batch_size, *geometry)
        else:
            stride = nnp.Size(layer.stride, layer.stride)
            function = partial(
                self._library.nnp_convolution_inference, algorithm, strategy, *geometry, stride
            )
        arrays = problem.images[image], kernel, problem.bias, self._output[image]
        function = partial(function, *(array.ctypes.data for array in arrays))
        rest = nnp.IDENTITY, None, self._pool, byref(self._profile)
        if strategy not in self._workspaces:
            size = c_size_t()
            _require(function(None, byref(size), *rest))  # With no buffer, it only says how large.
            self._workspaces[strategy] = _workspace(size.value)
        workspace = self._workspaces[strategy]
        bound = partial(function, workspace.ctypes.data, byref(c_size_t(workspace.nbytes)), *rest)
        return lambda: _require(bound())


def _workspace(size: int) -> Floats:
    if size > usable_memory() / 2:
        raise UnavailableError(f"NNPACK wants {size / 1e9:,.1f} GB of workspace; lower --batch-size")
    workspace = aligned((size // 4 + 1,))
    workspace[::1024] = 0  # A page fault is no part of the audition.
    return workspace


def _seconds(call: Call) -> float:
    times: list[float] = []
    while sum(times) < _AUDITION:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _require(status: int) -> None:
    if status in nnp.UNSUPPORTED:
        raise UnavailableError(f"NNPACK has no such code for this layer (status {status} in nnpack.h)")
    if status:
        raise RuntimeError(f"NNPACK returned status {status}; see nnp_status in nnpack.h")


CONVOLVER = Nnpack
