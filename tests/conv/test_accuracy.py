"""Every algorithm gives the convolution, for any shape and layout."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import headrace as hr

BOUNDS = {"direct": 3e-6, "ft-8x8": 3e-6, "ft-16x16": 3e-6, "wt-4x4": 3e-6}
BOUNDS |= {"wt-6x6": 3e-5, "wt-8x8": 3e-5, "auto": 3e-5}
KERNELS = {"ft-8x8": (1, 8), "ft-16x16": (1, 16), "wt-4x4": (3, 3), "wt-6x6": (3, 3), "wt-8x8": (3, 3)}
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


@pytest.mark.parametrize("isa", ["", "scalar"])
@pytest.mark.parametrize("kind", ["dilated", "grouped", "depthwise"])
@settings(max_examples=60)
@given(data=st.data())
def test_dilation_and_groups(monkeypatch, normal, error, isa, kind, data):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    draw = data.draw
    if kind == "depthwise":
        groups, channels, filters = draw(counts) + 1, 1, 1
    else:
        groups, channels, filters = (
            draw(st.integers(2, 4)) if kind == "grouped" else 1,
            draw(counts),
            draw(counts),
        )
    kernel = draw(st.sampled_from([(3, 3), (5, 5), (7, 7)]) | pairs(1, 6))
    stride = draw(st.sampled_from([(1, 1), (2, 2)]) | pairs(1, 4))
    dilation = draw(pairs(1, 5) if kind == "dilated" else st.just((1, 1)) | pairs(1, 3))
    padding = draw(pairs(0, 9))
    reach = np.subtract(kernel, 1) * dilation + 1
    size = np.maximum(reach - np.multiply(2, padding), stride) + draw(pairs(0, 35))
    x = LAYOUTS[draw(layouts)](normal(draw(st.integers(1, 2)), groups * channels, *size))
    weight = LAYOUTS[draw(layouts)](normal(groups * filters, channels, *kernel, seed=1))
    operands, options = (
        (weight, normal(len(weight)), stride, padding),
        {"dilation": dilation, "groups": groups},
    )
    layer = hr.Conv2d(*operands, **options, threads=draw(st.integers(1, 4)), keep_kernel=draw(st.booleans()))

    y = layer(x)
    assume(y.size > 3)
    assert error(y, x, *operands, **options) < BOUNDS["direct"]
    out = LAYOUTS[draw(layouts)](np.full(y.shape, np.nan, np.float32))
    np.testing.assert_array_equal(layer(x, out=out), y)


@pytest.mark.parametrize("isa", ["", "scalar"])
@pytest.mark.parametrize("algorithm", ["direct", "depthwise", "wt-8x8", "ft-8x8"])
@settings(max_examples=50)
@given(data=st.data())
def test_a_residual_and_an_activation(monkeypatch, normal, error, activations, isa, algorithm, data):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    draw = data.draw
    filters, size = draw(counts), draw(pairs(4, 20))
    channels = filters if algorithm == "depthwise" else draw(counts)
    groups, algorithm = (filters, "direct") if algorithm == "depthwise" else (1, algorithm)
    x = normal(2, channels, *size)
    weight = normal(filters, channels // groups, 3, 3, seed=1) * np.float32(groups / channels) ** 0.5
    usual = st.just("channels-last") | layouts
    residual = LAYOUTS[draw(usual)](normal(2, filters, *size, seed=2)) if draw(st.booleans()) else None
    options = {"padding": (1, 1), "groups": groups, "residual": residual}
    options["activation"] = draw(st.sampled_from(list(activations)))
    out = LAYOUTS[draw(usual)](np.full((2, filters, *size), np.nan, np.float32))
    hr.conv2d(LAYOUTS[draw(usual)](x), weight, normal(filters), **options, algorithm=algorithm, out=out)
    assert error(out, x, weight, normal(filters), **options) < BOUNDS[algorithm]


@pytest.mark.parametrize("isa", ["", "scalar"])
@pytest.mark.parametrize("layout", ["planar", "channels-last"])
def test_each_activation_is_right_at_every_magnitude_and_keeps_a_nan(monkeypatch, activations, isa, layout):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    sizes = np.concatenate([np.geomspace(1e-30, 3e37, 499), np.linspace(0, 100, 2000), [np.nan]])
    x = LAYOUTS[layout](np.stack([sizes, -sizes]).astype(np.float32).reshape(1, 2, 50, 50))
    for name, definition in activations.items():
        y = hr.conv2d(x, np.ones((2, 1, 1, 1), np.float32), groups=2, activation=name)
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(
                y, definition(x.astype(np.float64)), rtol=1e-6, atol=5e-7, err_msg=name
            )


def test_the_slope_of_leaky_relu():
    x, one = np.float32([-2, 3]).reshape(1, 1, 2), np.ones((1, 1, 1, 1), np.float32)
    assert hr.conv2d(x, one, activation="leaky_relu", negative_slope=1.5).ravel().tolist() == [-3, 3]


def test_same_padding_with_dilation(normal, error):
    x, weight = normal(1, 3, 9, 9), normal(4, 3, 2, 3)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (2, 2)])
    y = hr.conv2d(x, weight, padding="same", dilation=(3, 2))
    assert error(y, padded, weight, dilation=(3, 2)) < BOUNDS["direct"]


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
@pytest.mark.parametrize(
    ("algorithm", "kernel"), [("wt-4x4", 3), ("wt-6x6", 3), ("wt-8x8", 3), ("wt-8x8", 5)]
)
def test_winograds_last_tiles_of_every_size(monkeypatch, normal, error, isa, algorithm, kernel):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    weight = normal(20, 24, kernel, kernel, seed=1)
    for rows, columns in itertools.product(range(kernel, kernel + 12), repeat=2):
        x = normal(3, 24, rows, columns)
        y = hr.conv2d(x, weight, algorithm=algorithm, threads=2)
        assert error(y, x, weight) < BOUNDS[algorithm], (rows, columns)


@pytest.mark.parametrize("isa", ["", "scalar"])
def test_direct_strips_of_every_height_and_width(monkeypatch, normal, error, isa):
    monkeypatch.setenv("HEADRACE_ISA", isa)
    for pixels, filters in itertools.product(range(1, 10), range(1, 66)):
        x, weight = LAYOUTS["channels-last"](normal(1, 19, 1, pixels)), normal(filters, 19, 1, 1, seed=1)
        y = hr.conv2d(x, weight, normal(filters), algorithm="direct", threads=1)
        assert error(y, x, weight, normal(filters)) < BOUNDS["direct"], (pixels, filters)


@pytest.mark.parametrize(("channels", "activation"), [(48, "relu6"), (48, "silu"), (52, None)])
@pytest.mark.parametrize("kernel", [3, 2])
def test_a_depthwise_output_too_large_for_the_caches(normal, channels, activation, kernel):
    x, weight = LAYOUTS["channels-last"](normal(9, channels, 101, 101)), normal(channels, 1, kernel, kernel)
    layer = hr.Conv2d(weight, normal(channels), padding=1, groups=channels, activation=activation)
    np.testing.assert_array_equal(layer(x), [layer(image) for image in x])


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


@pytest.mark.parametrize("activation", ["relu", "relu6", "sigmoid"])
def test_an_activation_does_not_hide_a_fill_value_that_has_spread(normal, error, activation):
    x, weight = LAYOUTS["channels-last"](normal(2, 32, 30, 30)), np.abs(normal(32, 32, 3, 3))
    layer = hr.Conv2d(weight, activation=activation)
    layer(x)
    assert layer.algorithm != "direct"
    x[1, 7, 15, 15] = -1e20
    assert error(layer(x), x, weight, activation=activation) < BOUNDS["direct"]


def test_pruned_filters_do_not_hide_a_fill_value(normal, reference):
    x, weight = normal(1, 64, 28, 28), normal(64, 64, 3, 3)
    x[0, 3, 10, 10], weight[:-1] = 1e20, 0
    np.testing.assert_allclose(hr.conv2d(x, weight), reference(x, weight), rtol=1e-5, atol=1e-3)
