import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view


@pytest.fixture(scope="session")
def normal():
    """Seeded zero-mean float32 data."""
    return lambda *shape, seed=0: np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


@pytest.fixture(scope="session")
def error():
    """The relative L2 error of `y` against the definition of a convolution, in float64."""

    def error(y, x, weight, bias=None, stride=(1, 1), padding=(0, 0)):
        padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), padding[:1] * 2, padding[1:] * 2])
        windows = sliding_window_view(padded, weight.shape[2:], (2, 3))[:, :, :: stride[0], :: stride[1]]
        expected = np.einsum("nchwrs,kcrs->nkhw", windows, weight.astype(np.float64), optimize=True)
        if bias is not None:
            expected += bias[:, None, None]
        assert (y.shape, y.dtype) == (expected.shape, np.float32)
        return np.linalg.norm(y - expected) / np.linalg.norm(expected)

    return error
