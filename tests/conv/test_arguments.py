"""What goes in, what comes out, and what is refused."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import headrace as hr

X, W = np.ones((2, 4, 9, 9), np.float32), np.ones((6, 4, 3, 3), np.float32)
VAST = np.broadcast_to(np.float32(1), (1, 2**60, 1, 1))


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"input": X.astype(np.float64)}, TypeError, "input must be float32, not float64"),
        ({"weight": W.astype(">f4")}, TypeError, "weight must be float32"),
        ({"bias": [1.0] * 6}, TypeError, "bias must be a NumPy array or a torch tensor, not list"),
        ({"input": ones(9, 9)}, ValueError, "input must have the shape"),
        ({"input": ones(2, 4, 0, 9), "padding": 2}, ValueError, "input must have the shape"),
        ({"input": ones(2, 5, 9, 9)}, ValueError, "has 5 channels, but weight takes 4$"),
        ({"input": ones(2, 9, 9, 4)}, ValueError, "pass an NHWC array as"),
        ({"input": ones(2, 4, 2, 9)}, ValueError, "3×3 kernel is larger than the padded input, 2×9"),
        ({"weight": ones(6, 4, 3)}, ValueError, "weight must have the shape"),
        ({"weight": ones(0, 4, 3, 3)}, ValueError, "weight must have the shape"),
        ({"bias": ones(5)}, ValueError, r"one value per filter, so the shape \(6,\)"),
        ({"stride": 0}, ValueError, "stride must be between 1"),
        ({"stride": 1.5}, TypeError, "stride must be a whole number"),
        ({"padding": (1, -1)}, ValueError, "padding must be between 0"),
        ({"padding": (1, 1, 1)}, ValueError, "padding must be one number or two"),
        ({"padding": "full"}, ValueError, "'same' or 'valid'"),
        ({"padding": "same", "stride": 2}, ValueError, "needs stride 1"),
        ({"dilation": 0}, ValueError, "dilation must be between 1"),
        ({"dilation": 5}, ValueError, "11×11 dilated kernel is larger than the padded input, 9×9"),
        (
            {"dilation": 2, "algorithm": "wt-6x6"},
            ValueError,
            "neither dilation nor groups; use direct or auto",
        ),
        ({"groups": 0}, ValueError, "groups must be at least 1"),
        ({"groups": 4}, ValueError, "groups must divide the 6 filters"),
        ({"groups": 2}, ValueError, "has 4 channels, but weight takes 8 in 2 groups"),
        ({"activation": "tanh"}, ValueError, "activation must be None or one of relu, relu6"),
        ({"activation": "leaky_relu", "negative_slope": "a"}, TypeError, "negative_slope must be"),
        ({"residual": ones(1, 6, 7, 7)}, ValueError, r"residual must have the output's shape \(2, 6, 7, 7\)"),
        (dict.fromkeys(["residual", "out"], ones(2, 6, 7, 7)), ValueError, "out overlaps residual"),
        ({"threads": 0}, ValueError, "threads must be between 1"),
        ({"algorithm": "fft"}, ValueError, "algorithm must be direct, wt-4x4"),
        (
            {"algorithm": "ft-8x8", "stride": 2},
            ValueError,
            r"ft-8x8 needs stride 1, not \(2, 2\); use direct or auto",
        ),
        ({"algorithm": "wt-8x8", "weight": ones(6, 4, 3, 5)}, ValueError, "3×3 or 5×5 kernel, not 3×5"),
        (
            {"algorithm": "ft-8x8", "weight": ones(6, 4, 9, 1)},
            ValueError,
            "up to 8×8, not 9×1; use direct, ft-16x16",
        ),
        ({"out": ones(2, 6, 9, 9)}, ValueError, r"out must have the shape \(2, 6, 7, 7\)"),
        ({"out": np.ones((2, 6, 7, 7))}, TypeError, "out must be float32"),
        ({"out": np.broadcast_to(ones(1), (2, 6, 7, 7))}, ValueError, "out must be writable"),
        (
            {"out": sliding_window_view(ones(2, 6, 13), 7, axis=2, writeable=True)},
            ValueError,
            "out overlaps itself",
        ),
        ({"input": VAST, "weight": VAST, "threads": 4}, ValueError, r"more than 2\^36 values"),
        ({"weight": W[:4], "padding": 1, "out": X}, ValueError, "out overlaps input"),
    ],
)
def test_a_mistake_is_refused_with_its_reason(arguments, kind, message):
    with pytest.raises(kind, match=message):
        hr.conv2d(**{"input": X, "weight": W} | arguments)


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("HEADRACE_ISA", "mmx")
    with pytest.raises(ValueError, match="HEADRACE_ISA=mmx"):
        hr.conv2d(X, W)


@pytest.mark.parametrize("shape", [(2, 4, 9, 9), (1, 4, 9, 9), (2, 4, 9, 1), (2, 1, 9, 9)])
def test_the_output_has_the_layout_of_the_input(shape):
    planar, weight = ones(*shape), ones(6, shape[1], 3, 3)
    channels_last = ones(shape[0], *shape[2:], shape[1]).transpose(0, 3, 1, 2)
    assert hr.conv2d(planar, weight, padding=1).flags.c_contiguous
    assert hr.conv2d(channels_last, weight, padding=1).transpose(0, 2, 3, 1).flags.c_contiguous


def test_an_empty_batch_gives_an_empty_output():
    assert hr.conv2d(X[:0], W).shape == (0, 6, 7, 7)


def test_one_image_needs_no_batch_axis(normal):
    x, weight = normal(1, 4, 9, 9), normal(6, 4, 3, 3)
    np.testing.assert_array_equal(hr.conv2d(x[0], weight), hr.conv2d(x, weight)[0], strict=True)


def test_read_only_broadcast_and_misaligned_arrays(normal, error):
    x = np.broadcast_to(normal(1, 1, 9, 9), (2, 4, 9, 9))
    weight = np.frombuffer(b"\0" + normal(6, 4, 3, 3).tobytes(), np.float32, offset=1).reshape(6, 4, 3, 3)
    bias = normal(12)[::-2]
    assert error(hr.conv2d(x, weight, bias, algorithm="direct"), x, weight, bias) < 3e-6


@pytest.mark.parametrize("algorithm", ["direct", "wt-6x6", "ft-16x16"])
def test_an_output_that_is_part_of_a_larger_array_leaves_the_rest_alone(algorithm):
    whole = np.zeros((2, 9, 9, 32), np.float32).transpose(0, 3, 1, 2)
    hr.conv2d(X, W, algorithm=algorithm, out=whole[:, 3:9, 1:-1, 1:-1])
    expected = np.zeros_like(whole)
    expected[:, 3:9, 1:-1, 1:-1] = 36
    np.testing.assert_allclose(whole, expected, rtol=1e-5)
