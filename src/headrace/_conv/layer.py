"""`conv2d` and `Conv2d`."""

from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from headrace import _machine
from headrace._arguments import whole_number
from headrace._conv import _engine, arrays
from headrace._conv.activations import ActivationName, activation_of
from headrace._conv.algorithms import DIRECT, Algorithm, Name, candidates
from headrace._conv.arrays import Floats
from headrace._conv.blocking import Machine
from headrace._conv.geometry import Geometry, Padding, Stride, geometry_of, window_of
from headrace._conv.planning import plan
from headrace._conv.threads import open_mp_of_torch

Images = TypeVar("Images")

_PHASES = ("input_transform", "kernel_transform", "block_multiplication", "output_transform")
_MOST_THREADS = 1024

_owners: "WeakValueDictionary[int, Conv2d]" = WeakValueDictionary()  # By the address of their own weights.


class Options(NamedTuple):
    """The arguments of `Conv2d` after its weight and bias."""

    stride: Stride
    padding: Padding
    dilation: Stride
    groups: int
    activation: ActivationName | None
    negative_slope: float
    algorithm: Name
    threads: int | None
    keep_kernel: bool


def conv2d(
    input: Images,
    weight: Any,
    bias: Any = None,
    stride: Stride = 1,
    padding: Padding = 0,
    *,
    dilation: Stride = 1,
    groups: int = 1,
    residual: Any = None,
    activation: ActivationName | None = None,
    negative_slope: float = 0.01,
    algorithm: Name = "auto",
    threads: int | None = None,
    out: Images | None = None,
) -> Images:
    """A float32 convolution with the meaning of `torch.nn.functional.conv2d`.

    `input` is a NumPy array or a CPU tensor of shape NCHW or CHW, and the result is of the same kind.
    Channels-last strides are the fastest, and are kept in the result. `threads` defaults to all cores.
    `residual` is added to the result, and then `activation` applied, as the result is written.
    `out`, if given, is filled and returned.
    """
    if arrays.is_tensor(input):
        from headrace._conv import tensors

        if tensors.needs_operator(input, weight, bias, residual, out):
            window = stride, padding, dilation, groups
            options = Options(*window, activation, negative_slope, algorithm, threads, keep_kernel=False)
            result: Images = tensors.convolve(input, weight, bias, residual, out, options)
            return result
    arrays.refuse_gradients("weight", weight)
    arrays.refuse_gradients("bias", bias)
    layer = Conv2d(
        weight,
        bias,
        stride,
        padding,
        dilation=dilation,
        groups=groups,
        activation=activation,
        negative_slope=negative_slope,
        algorithm=algorithm,
        threads=threads,
        keep_kernel=False,
    )
    return layer._run(input, residual, out)


class _Call(NamedTuple):
    images: Floats
    residual: Floats | None
    result: Floats
    geometry: Geometry
    threads: int
    open_mp: int


class Conv2d:
    """A convolution layer that transforms its kernel on the first call, and keeps it.

    It copies `weight` and `bias`, so later changes to them have no effect. With `keep_kernel=False` it copies
    and keeps nothing: each call is then exactly `conv2d`, with its phases timed.
    `headrace.nn.Conv2d` is the layer to train.
    """

    def __init__(
        self,
        weight: Any,
        bias: Any = None,
        stride: Stride = 1,
        padding: Padding = 0,
        *,
        dilation: Stride = 1,
        groups: int = 1,
        activation: ActivationName | None = None,
        negative_slope: float = 0.01,
        algorithm: Name = "auto",
        threads: int | None = None,
        keep_kernel: bool = True,
    ) -> None:
        self._weight = arrays.as_floats("weight", weight)
        self._bias = None if bias is None else arrays.as_floats("bias", bias)
        bias_shape = None if self._bias is None else self._bias.shape
        self._window = window_of(self._weight.shape, bias_shape, stride, padding, dilation, groups)
        self._activation = activation_of(activation, negative_slope)
        self._candidates = candidates(algorithm, self._window)
        self._threads = None if threads is None else whole_number("threads", threads, 1, _MOST_THREADS)
        self._keep_kernel = keep_kernel
        window = self._window
        sides: Padding = window.before if window.before == window.after else "same"
        form = window.stride, sides, window.dilation, window.groups
        slope = self._activation.negative_slope
        self._options = Options(*form, activation, slope, algorithm, self._threads, keep_kernel)
        self._operands = weight, bias  # As PyTorch is to see them.
        if keep_kernel:
            self._weight = self._weight.copy()
            self._bias = None if self._bias is None else self._bias.copy()
            self._own_weights()
        self._kept: dict[Algorithm, _engine.KeptWeights] = {}
        self._last: tuple[Name, list[float]] = (algorithm, [0.0] * len(_PHASES))

    @property
    def algorithm(self) -> Name:
        """The algorithm of the last call, which shows what "auto" chose."""
        return self._last[0]

    @property
    def phases(self) -> dict[str, float]:
        """The seconds that the last call spent in each phase. A kept kernel's transform counts only once."""
        return dict(zip(_PHASES, self._last[1], strict=True))

    def __call__(self, input: Images, *, residual: Any = None, out: Images | None = None) -> Images:
        """Convolves `input` as `conv2d` does. Several threads may call one layer at once."""
        if arrays.is_tensor(input):
            from headrace._conv import tensors

            if tensors.needs_operator(input, *self._operands, residual, out):
                result: Images = tensors.convolve(input, *self._operands, residual, out, self._options)
                return result
        return self._run(input, residual, out)

    def _run(self, input: Images, residual: Any, out: Images | None) -> Images:
        """In the engine, unseen by PyTorch."""
        images = arrays.as_floats("input", input)
        arrays.refuse_gradients("input", input)
        geometry = geometry_of(self._window, images.shape)
        shape = geometry.output_shape
        addend = None if residual is None else arrays.given_residual(residual, shape[-images.ndim :])
        batch = arrays.as_batch(images)
        if out is None:
            result = arrays.new_output(shape, channels_last=arrays.is_channels_last(batch))
            result = result if images.ndim == 4 else result[0]
        else:
            operands = {"input": images, "weight": self._weight, "bias": self._bias, "residual": addend}
            result = arrays.given_output(out, shape[-images.ndim :], **operands)

        if geometry.batch > 0:
            threads = self._threads or _machine.usable_cores()
            open_mp = open_mp_of_torch(threads) if arrays.is_tensor(input) else 0
            addend = None if addend is None else arrays.as_batch(addend)
            self._last = self._fill(_Call(batch, addend, arrays.as_batch(result), geometry, threads, open_mp))
            arrays.mark_written(out)
        returned: Images = arrays.like(input, result) if out is None else out
        return returned

    def __getstate__(self) -> dict[str, Any]:
        """A copy transforms its kernel anew, for the CPU that it finds itself on."""
        return self.__dict__ | {"_kept": {}, "_operands": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._own_weights()

    def _own_weights(self) -> None:
        self._operands = arrays.for_torch(self._weight), arrays.for_torch(self._bias)
        _owners[self._weight.ctypes.data] = self

    def _fill(self, call: _Call) -> tuple[Name, list[float]]:
        """Winograd and FFT spread a NaN or a huge value over its tile, so "auto" then starts again."""
        algorithm, seconds, spoiled = self._convolve(call, self._candidates)
        if spoiled and len(self._candidates) > 1:
            algorithm, again, _ = self._convolve(call, (DIRECT,))
            seconds = [first + second for first, second in zip(seconds, again, strict=True)]
        return algorithm.name, seconds

    def _convolve(self, call: _Call, choices: tuple[Algorithm, ...]) -> tuple[Algorithm, list[float], bool]:
        """With the cheapest of the choices. Gives that, each phase's seconds, and if a tile was spoiled."""
        window, machine = self._window, Machine(call.threads, *_engine.vector_sizes())
        algorithm, blocking = plan(call.geometry, choices, machine, self._keep_kernel)
        kept, transform_seconds = self._kept_weights(algorithm, call)
        seconds, spoiled, _ = _engine.convolve(
            call.images,
            self._weight,
            self._bias,
            call.residual,
            call.result,
            window.stride,
            window.before,
            window.dilation,
            window.groups,
            _engine.Activation(*self._activation),
            algorithm.native,
            _engine.Blocking(*blocking),
            kept,
            call.open_mp,
        )
        seconds[_PHASES.index("kernel_transform")] += transform_seconds
        return algorithm, seconds, spoiled

    def _kept_weights(self, algorithm: Algorithm, call: _Call) -> tuple[_engine.KeptWeights | None, float]:
        """The transformed kernel, and the time that it took if this call had to make it."""
        if not self._keep_kernel or algorithm in self._kept:
            return self._kept.get(algorithm), 0.0
        # Threads that race here each make one, which costs less than a lock that a fork could inherit.
        kept = self._kept[algorithm] = _engine.KeptWeights(
            algorithm.native, self._weight, self._window.groups, call.threads, call.open_mp
        )
        return kept, kept.seconds


def owner_of(address: int, options: Options) -> Conv2d | None:
    """The layer whose own weights lie there. A graph that holds them thus uses its kept kernel."""
    owner = _owners.get(address)
    return owner if owner is not None and owner._options == options else None
