"""`conv2d` and `Conv2d`."""

from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from headrace import _machine
from headrace._arguments import whole_number
from headrace._conv import arrays
from headrace._conv.activations import ActivationName, activation_of
from headrace._conv.algorithms import Name, candidates
from headrace._conv.geometry import Padding, Stride, window_of
from headrace._conv.runner import PHASES, Runner
from headrace._conv.threads import open_mp_of_torch

Images = TypeVar("Images")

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

    `weight`, `bias`, `stride`, `padding`, `dilation` and `groups` are as in PyTorch, including
    `padding="same"` and `"valid"`.

    Args:
        input: A NumPy array or a CPU tensor of shape NCHW or CHW, and the result is of the same kind.
            Channels-last strides are the fastest, and are kept in the result. A dtype other than float32
            raises `TypeError`.
        residual: Is added to the result.
        activation: Is applied last: "relu", "relu6", "leaky_relu" with `negative_slope`, "silu",
            "hardswish", "gelu", "gelu_tanh", "sigmoid" or "hardsigmoid".
        algorithm: "auto", "direct", or a Winograd or FFT tile such as "wt-8x8". One that does not suit the
            layer raises `ValueError`.
        threads: By default, every core that the process may use within its CPU quota.
        out: Is filled and returned. It must not overlap itself or the other arrays, and is refused where a
            gradient is needed.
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
        self._operands = weight, bias  # As PyTorch is to see them.
        weight = arrays.as_floats("weight", weight)
        bias = None if bias is None else arrays.as_floats("bias", bias)
        window = window_of(
            weight.shape, None if bias is None else bias.shape, stride, padding, dilation, groups
        )
        fused, choices = activation_of(activation, negative_slope), candidates(algorithm, window)
        threads = None if threads is None else whole_number("threads", threads, 1, _MOST_THREADS)
        sides: Padding = window.before if window.before == window.after else "same"
        form = window.stride, sides, window.dilation, window.groups
        self._options = Options(*form, activation, fused.negative_slope, algorithm, threads, keep_kernel)
        if keep_kernel:
            weight, bias = weight.copy(), None if bias is None else bias.copy()
        self._runner = Runner(weight, bias, window, fused, choices, keep_kernel)
        if keep_kernel:
            self._own_weights()
        self._last: tuple[Name, list[float]] = (algorithm, [0.0] * len(PHASES))

    @property
    def algorithm(self) -> Name:
        """The algorithm of the last call, which shows what "auto" chose."""
        return self._last[0]

    @property
    def phases(self) -> dict[str, float]:
        """The seconds that the last call spent in each phase. A kept kernel's transform counts only once."""
        return dict(zip(PHASES, self._last[1], strict=True))

    def __call__(self, input: Images, *, residual: Any = None, out: Images | None = None) -> Images:
        """Convolves `input` as `conv2d` does. Several threads may call one layer at once."""
        if arrays.is_tensor(input):
            from headrace._conv import tensors

            if tensors.needs_operator(input, *self._operands, residual, out):
                result: Images = tensors.convolve(input, *self._operands, residual, out, self._options)
                return result
        return self._run(input, residual, out)

    def _run(self, input: Images, residual: Any, out: Images | None) -> Images:
        """Convolves in the engine itself, so PyTorch neither records nor differentiates the call."""
        images = arrays.as_floats("input", input)
        arrays.refuse_gradients("input", input)
        runner, threads = self._runner, self._options.threads or _machine.usable_cores()
        step = runner.step(images.shape, threads)
        shape = step.output_shape
        addend = None if residual is None else arrays.given_residual(residual, shape[-images.ndim :])
        batch = arrays.as_batch(images)
        if out is None:
            result = arrays.new_output(shape, channels_last=arrays.is_channels_last(batch))
            result = result if images.ndim == 4 else result[0]
        else:
            operands = {"input": images, "weight": runner.weight, "bias": runner.bias, "residual": addend}
            result = arrays.given_output(out, shape[-images.ndim :], **operands)

        if len(batch) > 0:
            open_mp = open_mp_of_torch(threads) if arrays.is_tensor(input) else 0
            addend = None if addend is None else arrays.as_batch(addend)
            self._last = runner.fill(step, batch, addend, arrays.as_batch(result), open_mp)
            arrays.mark_written(out)
        returned: Images = arrays.like(input, result) if out is None else out
        return returned

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_operands": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._own_weights()

    def _own_weights(self) -> None:
        self._operands = arrays.for_torch(self._runner.weight), arrays.for_torch(self._runner.bias)
        _owners[self._runner.weight.ctypes.data] = self


def owner_of(address: int, options: Options) -> Conv2d | None:
    """The layer whose own weights lie there. A graph that holds them thus uses its kept kernel."""
    owner = _owners.get(address)
    return owner if owner is not None and owner._options == options else None
