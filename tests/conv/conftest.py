import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr


@pytest.fixture(scope="session")
def normal():
    """Seeded zero-mean float32 data."""
    return lambda *shape, seed=0: np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
    "silu": lambda x: x * sigmoid(x),
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "gelu": lambda x: x * ndtr(x),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "sigmoid": sigmoid,
    "hardsigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
}


@pytest.fixture(scope="session")
def activations():
    """Each activation's definition, by name."""
    return ACTIVATIONS


@pytest.fixture(scope="session")
def reference():
    """The definition of a convolution, in float64."""

    def reference(
        x,
        weight,
        bias=None,
        stride=(1, 1),
        padding=(0, 0),
        dilation=(1, 1),
        groups=1,
        residual=None,
        activation=None,
    ):
        padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), padding[:1] * 2, padding[1:] * 2])
        reach = np.subtract(weight.shape[2:], 1) * dilation + 1
        windows = sliding_window_view(padded, reach, (2, 3))
        windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
        pairs = zip(np.split(windows, groups, 1), np.split(weight.astype(np.float64), groups), strict=True)
        sums = np.concatenate([np.tensordot(*pair, ((1, 4, 5), (1, 2, 3))) for pair in pairs], 3)
        if bias is not None:
            sums += bias
        sums = sums.transpose(0, 3, 1, 2)
        return ACTIVATIONS[activation](sums if residual is None else sums + residual)

    return reference


@pytest.fixture(scope="session")
def error(reference):
    """The relative L2 error of `y` against the reference."""

    def error(y, *arguments, **options):
        expected = reference(*arguments, **options)
        assert (y.shape, y.dtype) == (expected.shape, np.float32)
        return np.linalg.norm(y - expected) / np.linalg.norm(expected)

    return error
