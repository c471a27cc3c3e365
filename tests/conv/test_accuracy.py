"""Every algorithm gives the convolution, for any shape and layout."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import headrace as hr

BOUNDS = {"direct": 3e-6, "ft-8x8": 3e-6, "ft-16x16": 3e-6, "wt-6x6": 3e-5, "wt-8x8": 3e-5, "auto": 3e-5}
KERNELS = {"ft-8x8": (1, 8), "ft-16x16": (1, 16), "wt-6x6": (3, 3), "wt-8x8": (3, 3)}
LAYOUTS = {
    "planar": lambda a: a,
    "channels-last": lambda a: np.ascontiguousarray(a.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2),
    "columns first": np.asfortranarray,
    "every other column": lambda a: np.repeat(a, 2, axis=3)[..., ::2],
    "upside down": lambda a: np.ascontiguousarray(a[:, :, ::-1])[:, :, ::-1],
    "some of the channels": lambda a: np.tile(a.transpose(0, 2, 3, 1), 2).transpose(0, 3, 1, 2)[
        :, : a.shape[1]
    ],
}

layouts = st.sampled_from(list(LAYOUTS))
counts = st.sampled_from([1, 2, 3, 7, 8, 16, 17, 33, 48, 70])


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@pytest.mark.parametrize("isa", ["", "scalar"])
@pytest.mark.parametrize("algorithm", BOUNDS)
@settings(max_examples=40)
@given(data=st.data())
def test_odd_shapes(monkeypatch, normal, error, isa, algorithm, data):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    draw = data.draw
    kernel, padding = draw(pairs(*KERNELS.get(algorithm, (1, 7)))), draw(pairs(0, 9))
    stride = (1, 1) if algorithm in KERNELS else draw(st.just((1, 1)) | pairs(1, 4))
    size = np.maximum(np.subtract(kernel, np.multiply(2, padding)), stride) + draw(pairs(0, 25))
    x = LAYOUTS[draw(layouts)](normal(draw(st.integers(1, 3)), draw(counts), *size))
    weight = LAYOUTS[draw(layouts)](normal(draw(counts), x.shape[1], *kernel, seed=1))
    bias = normal(len(weight)) if draw(st.booleans()) else None
    layer = hr.Conv2d(
        weight,
        bias,
        stride,
        padding,
        algorithm=algorithm,
        threads=draw(st.integers(1, 5)),
        keep_kernel=draw(st.booleans()),
    )

    y = layer(x)
    assume(y.size > 3)  # One number may be near zero by chance, and its relative error means nothing.
    assert error(y, x, weight, bias, stride, padding) < BOUNDS[layer.algorithm]

    out = LAYOUTS[draw(layouts)](np.full(y.shape, np.nan, np.float32))
    assert layer(x, out=out) is out
    assert error(out, x, weight, bias, stride, padding) < BOUNDS[layer.algorithm]


@pytest.mark.parametrize("algorithm", BOUNDS)
@pytest.mark.parametrize("layout", ["planar", "channels-last"])
@pytest.mark.parametrize(
    ("input", "filters"),
    [
        ((2, 2100, 9, 9), 20),
        ((1, 16, 3, 3000), 16),
        ((700, 5, 4, 4), 3),
        ((2, 300, 14, 14), 530),
        ((3, 3, 230, 230), 48),
    ],
    ids=["deep", "wide", "many images", "many filters", "large output"],
)
def test_layers_of_many_blocks(normal, error, algorithm, layout, input, filters):
    x, weight, bias = LAYOUTS[layout](normal(*input)), normal(filters, input[1], 3, 3), normal(filters)
    y = hr.conv2d(x, weight, bias, padding=1, algorithm=algorithm)
    assert error(y, x, weight, bias, padding=(1, 1)) < BOUNDS[algorithm]


@pytest.mark.parametrize("isa", ["", "scalar"])
@pytest.mark.parametrize(("algorithm", "kernel"), [("wt-6x6", 3), ("wt-8x8", 3), ("wt-8x8", 5)])
def test_winograds_last_tiles_of_every_size(monkeypatch, normal, error, isa, algorithm, kernel):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    weight = normal(20, 24, kernel, kernel, seed=1)
    for rows, columns in itertools.product(range(kernel, kernel + 12), repeat=2):
        x = normal(3, 24, rows, columns)
        y = hr.conv2d(x, weight, algorithm=algorithm, threads=2)
        assert error(y, x, weight) < BOUNDS[algorithm], (rows, columns)


def test_a_kernel_larger_than_any_tile(normal, error):
    x, weight = normal(2, 5, 40, 45), normal(4, 5, 17, 31)
    assert error(hr.conv2d(x, weight), x, weight) < BOUNDS["direct"]


@pytest.mark.parametrize("algorithm", BOUNDS)
def test_a_nan_stays_in_its_image_and_its_call(normal, error, algorithm):
    x, weight = normal(3, 5, 20, 20), normal(7, 5, 3, 3)
    spoilt = x.copy()
    spoilt[1] = np.nan
    y = hr.conv2d(spoilt, weight, algorithm=algorithm)
    assert np.isnan(y[1]).all()
    assert error(y[::2], x[::2], weight) < BOUNDS[algorithm]
    assert (
        error(hr.conv2d(x[:, :3], weight[:, :3], algorithm=algorithm), x[:, :3], weight[:, :3])
        < BOUNDS[algorithm]
    )


@pytest.mark.parametrize("fill", [np.nan, -np.inf, 1e20])
@pytest.mark.parametrize("side", [3, 5, 9])
def test_by_default_a_missing_value_reaches_only_the_outputs_that_it_is_part_of(normal, side, fill):
    x, layer = normal(2, 32, 30, 30), hr.Conv2d(normal(32, 32, side, side))
    clean = layer(x)
    assert layer.algorithm != "direct"
    x[1, 7, 15, 15] = fill
    reached = np.zeros(clean.shape, bool)
    reached[1, :, 16 - side : 16, 16 - side : 16] = True
    y = layer(x)
    np.testing.assert_allclose(y[~reached], clean[~reached], atol=0.01)
    assert not (np.abs(y[reached]) < 1e10).any()
