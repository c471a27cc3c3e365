"""A network gives what its layers give one after another, whatever its graph, batch and threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from headrace._conv.network import Convolution, GlobalAveragePool, MaxPool, Network
from headrace._conv.network.graph import Graph
from headrace._conv.network.schedule import Section, sections


def max_pool(x, kernel, stride, padding):
    padded = np.pad(x, [(0, 0), (0, 0), (padding,) * 2, (padding,) * 2], constant_values=-np.inf)
    return sliding_window_view(padded, (kernel, kernel), (2, 3))[:, :, ::stride, ::stride].max((4, 5))


@pytest.fixture(scope="module")
def result_of(reference):
    """One layer in float64, given all earlier values."""

    def result_of(layer, values):
        x = values[layer.input].astype(np.float64)
        if isinstance(layer, MaxPool):
            return max_pool(x, layer.kernel, layer.stride, layer.padding)
        if isinstance(layer, GlobalAveragePool):
            return x.mean((2, 3), keepdims=True)
        residual = None if layer.residual is None else values[layer.residual]
        moves = (layer.stride,) * 2, (layer.padding,) * 2, (layer.dilation,) * 2
        return reference(x, layer.weight, layer.bias, *moves, layer.groups, residual, layer.activation)

    return result_of


def draw_layer(draw, normal, values):
    input = len(values) - 1 - draw(st.just(0) | st.integers(0, len(values) - 1))
    channels = values[input].shape[1]
    kind = draw(st.sampled_from(["plain", "plain", "plain", "depthwise", "max", "average"]))
    kernel, stride = draw(st.sampled_from([1, 3, 3])), draw(st.sampled_from([1, 1, 1, 2]))
    if kind == "max":
        return MaxPool(input, kernel, stride, kernel // 2)
    if kind == "average":
        return GlobalAveragePool(input)
    groups = channels if kind == "depthwise" else 1
    filters = channels if kind == "depthwise" else draw(st.sampled_from([channels, 24, 32]))
    weight = normal(filters, channels // groups, kernel, kernel, seed=len(values))
    weight /= np.sqrt(weight[0].size)
    shape = (filters, *values[input].shape[2:])
    fitting = [number for number, value in enumerate(values) if stride == 1 and value.shape[1:] == shape]
    residual, activation = (
        draw(st.sampled_from([*fitting, None])),
        draw(st.sampled_from([None, "relu", "silu"])),
    )
    return Convolution(input, weight, normal(filters), stride, kernel // 2, 1, groups, residual, activation)


@settings(max_examples=100)
@given(data=st.data())
def test_random_graphs_under_random_schedules(monkeypatch, normal, result_of, data):
    draw = data.draw
    batch, side = draw(st.integers(1, 5)), draw(st.integers(1, 20))
    inputs = [normal(batch, 24, side, side), normal(batch, side, side, 32).transpose(0, 3, 1, 2)]
    layers, values = [], list(inputs)
    for _ in range(draw(st.integers(1, 9))):
        layers.append(draw_layer(draw, normal, values))
        values.append(result_of(layers[-1], values))
    outputs = list(dict.fromkeys([draw(st.integers(2, len(values) - 1)), len(values) - 1]))
    cuts = sorted({0, len(layers), *draw(st.lists(st.integers(0, len(layers)), max_size=3))})
    schedule = [
        Section(span, draw(st.integers(1, batch)), draw(st.booleans())) for span in map(range, cuts, cuts[1:])
    ]
    monkeypatch.setattr("headrace._conv.network.program.sections", lambda *_: schedule)

    results = Network(2, layers, outputs)(inputs, draw(st.integers(1, 3)))
    for y, output in zip(results, outputs, strict=True):
        assert y.shape == values[output].shape
        np.testing.assert_allclose(y, values[output], atol=5e-4)


@pytest.fixture(scope="module")
def classifier(normal):
    """Its first layers take one image at a time, and its last many."""
    return [
        Convolution(0, normal(32, 3, 3, 3) / 5, normal(32), padding=1, activation="relu"),
        Convolution(1, normal(32, 32, 3, 3) / 17, padding=1, residual=1, activation="relu6"),
        MaxPool(2, 2, 2),
        GlobalAveragePool(3),
        Convolution(4, normal(2048, 32, 1, 1) / 6),
        Convolution(5, normal(600, 2048, 1, 1) / 45),
    ]


def run_in_float64(result_of, layers, x):
    values = [x]
    for layer in layers:
        values.append(result_of(layer, values))
    return values


def test_one_network_takes_every_batch_and_size(normal, result_of, classifier):
    network = Network(1, classifier, [6])
    for batch, side, threads in [(1, 20, 2), (4, 9, 2), (3, 20, 2), (70, 4, 2), (17, 4, 2), (2, 20, 1)]:
        x = normal(batch, 3, side, side)
        np.testing.assert_allclose(
            network([x], threads)[0], run_in_float64(result_of, classifier, x)[6], atol=1e-4
        )
    assert network([x[:0]], 2)[0].shape == (0, 600, 1, 1)


@pytest.mark.parametrize("fill", [np.nan, 1e20])
def test_a_missing_value_reaches_only_the_outputs_that_it_is_part_of(normal, result_of, classifier, fill):
    layers, x = classifier[:3], normal(2, 3, 40, 40)
    network = Network(1, layers, [3])
    assert network.profile([x], 2)[1][1].algorithm != "direct"
    x[1, 0, 20, 20] = fill
    np.testing.assert_allclose(network([x], 2)[0], run_in_float64(result_of, layers, x)[3], atol=1e-4)


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_max_pooling_is_torchs(normal, ceil_mode):
    torch = pytest.importorskip("torch")
    for side in range(3, 10):
        x = normal(1, 19, side, side + 1)
        x[0, 3, 1, 1], x[0, 4] = np.nan, -np.inf
        for window in [(2, 2, 0), (3, 2, 1), (2, 3, 1), ((3, 2), (1, 2), (1, 0))]:
            expected = torch.max_pool2d(torch.from_numpy(x), *window, ceil_mode=ceil_mode)
            (y,) = Network(1, [MaxPool(0, *window, ceil_mode)], [1])([x], 2)
            np.testing.assert_array_equal(y, expected.numpy(), strict=True)


def test_copies_and_calls_from_many_threads_agree(normal, classifier):
    network = Network(1, classifier, [6])
    inputs = [normal(batch, 3, 12, 12, seed=seed) for batch in (1, 2) for seed in range(8)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda x: network([x], 2)[0], inputs))
    copy = pickle.loads(pickle.dumps(network))
    for x, y in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(y, copy([x], 2)[0])


def test_a_profile_times_every_layer(normal, classifier):
    network, x = Network(1, classifier, [6]), normal(4, 3, 12, 12)
    outputs, times = network.profile([x], 2)
    np.testing.assert_array_equal(outputs, network([x], 2))
    assert [time.algorithm for time in times[2:]] == ["max", "average", "direct", "direct"]
    assert min(time.seconds for time in times) > 0


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(2, 4, 5, 5), (2, 4, 1, 1)], "residual must have the output's shape"),
        ([(2, 4, 5, 5), (1, 4, 5, 5)], "one batch size"),
        ([(2, 3, 5, 5), (2, 4, 5, 5)], "has 3 channels"),
        ([(4, 5, 5), (4, 5, 5)], "four axes"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(normal, shapes, message):
    network = Network(2, [Convolution(0, normal(4, 4, 1, 1), residual=1)], [2])
    with pytest.raises(ValueError, match=message):
        network([normal(*shape) for shape in shapes], 1)


@settings(max_examples=60)
@given(data=st.data())
def test_chains_in_bands(monkeypatch, normal, result_of, data):
    draw = data.draw
    monkeypatch.setattr("headrace._conv.network.bands._CACHED_BYTES", 1024)
    monkeypatch.setattr("headrace._conv.network.bands._WORK_PER_FLOAT", draw(st.sampled_from([20, 1000])))
    kernel, stride, dilation = draw(st.integers(1, 5)), draw(st.integers(1, 3)), draw(st.integers(1, 2))
    padding, batch = draw(st.integers(0, kernel - 1)), draw(st.integers(1, 3))
    depthwise = normal(16, 1, kernel, kernel) / kernel
    layers = [
        Convolution(0, normal(16, 3, 3, 3) / 5, normal(16), draw(st.integers(1, 2)), 1, activation="relu"),
        Convolution(2, depthwise, normal(16), stride, padding, dilation, groups=16),
        MaxPool(3, 3, draw(st.integers(1, 2)), 1),
        Convolution(4, normal(20, 16, 1, 1) / 4, residual=1, activation="hardswish"),
    ]
    values = [normal(batch, 3, draw(st.integers(40, 60)), 50), None]
    for layer in layers:
        if layer is layers[-1]:
            values[1] = normal(batch, 20, *values[-1].shape[2:])
        values.append(result_of(layer, values))
    threads, graph = draw(st.integers(1, 2)), Graph.for_inputs(2, layers, [5], [x.shape for x in values[:2]])
    assume(any(section.bands for section in sections(graph, threads)))
    np.testing.assert_allclose(Network(2, layers, [5])(values[:2], threads)[0], values[5], atol=1e-4)
