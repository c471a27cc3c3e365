"""Every contender computes the layer in each of its methods, and the checks catch one that does not."""

from contextlib import closing

import numpy as np
import pytest
from scipy.signal import correlate

from headrace._suites.conv.contenders import CONTENDERS
from headrace._suites.conv.convolver import PHASES, UnavailableError
from headrace._suites.conv.layers import CLASSIC, Layer
from headrace._suites.conv.methods import Method, error_bound, objection
from headrace._suites.conv.operands import problem_for
from headrace._suites.conv.reference import relative_error, sampled_pixels

LAYERS = [
    Layer(3, 32, 48, (13, 18), (3, 3), padding=1),
    Layer(2, 3, 5, (11, 20), (5, 2), padding=1),
    Layer(1, 20, 9, (17, 12), (3, 5), padding=2, stride=2),
    Layer(1, 1, 1, (1, 1), (1, 1), padding=0),
    Layer(2, 24, 24, (15, 12), (3, 3), padding=1, stride=2, groups=24),
    Layer(2, 32, 48, (9, 14), (3, 1), padding=1, groups=2),
    Layer(1, 6, 12, (10, 11), (3, 3), padding=1, groups=6),
    Layer(2, 16, 16, (14, 17), (3, 2), padding=3, dilation=3),
    Layer(1, 32, 32, (12, 12), (5, 5), padding=4, dilation=2, groups=32),
]
NAMES = ["3x3", "5x2", "strided", "one pixel", "depthwise", "grouped", "multiplier", "dilated", "both"]
PLAIN = Method("direct", "nchw", "timed")


def definition(problem):
    layer = problem.layer
    pad, stride, per_group = layer.padding, layer.stride, layer.output_channels // layer.groups
    padded = np.pad(problem.images.astype(np.float64), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    filters = np.zeros((*layer.weight_shape[:2], *layer.reach))
    filters[..., :: layer.dilation, :: layer.dilation] = problem.weight
    by_group = [np.split(image, layer.groups) for image in padded]
    sums = [
        [correlate(own[i // per_group], f, "valid")[0] for i, f in enumerate(filters)] for own in by_group
    ]
    return np.array(sums)[..., ::stride, ::stride] + problem.bias[:, None, None]


def methods(library, layer):
    contender = CONTENDERS[library]
    for algorithm in dict.fromkeys([*contender.algorithms, "auto"]):
        if not (contender.objection(layer) or objection(library, algorithm, layer)):
            for layout, transforms in contender.layouts.items():
                yield from (Method(algorithm, layout, transform) for transform in transforms)


@pytest.mark.parametrize("layer", LAYERS, ids=NAMES)
@pytest.mark.parametrize("library", CONTENDERS)
def test_a_contender_computes_the_layer_in_every_method(library, layer):
    contender = CONTENDERS[library]
    if missing := contender.missing():
        pytest.skip(missing)
    for method in methods(library, layer):
        problem = problem_for(layer, method, threads=2)
        try:
            convolver = contender.load()(problem)
        except UnavailableError:
            assert (library, method.algorithm, method.kernel_transform) == ("nnpack", "auto", "kept")
            continue
        with closing(convolver):
            convolver.run()
            convolver.run()
            assert convolver.output().shape == layer.output_shape
            bound = convolver.shortcut.error_bound if convolver.shortcut else error_bound(method.algorithm)
            assert relative_error(problem, convolver.output()) < bound, method
            if phases := convolver.phases():
                assert tuple(phases) == PHASES
                if method.algorithm != "auto":  # NNPACK's has no transform for a 1×1 kernel.
                    assert (phases["kernel_transform"] == 0) == method.keeps_kernel, method


@pytest.mark.parametrize("layer", [*LAYERS, Layer(3, 4, 4, (60, 70), (3, 3), padding=1)])
def test_the_reference_is_the_definition_and_sees_one_bad_corner(layer):
    problem = problem_for(layer, PLAIN, threads=1)
    output = definition(problem)
    assert relative_error(problem, output) < 1e-12
    output[-1, -1, -1, -1] += 1
    assert relative_error(problem, output) > error_bound("auto")


def test_a_value_that_is_not_finite_is_seen_wherever_it_is():
    problem = problem_for(Layer(3, 4, 4, (60, 70), (3, 3), padding=1), PLAIN, threads=1)
    output = definition(problem)
    output[1, 2, 17, 23] = np.nan
    assert relative_error(problem, output) == np.inf


@pytest.mark.parametrize("name", CLASSIC)
def test_the_sample_of_a_large_layer_has_corners_and_many_images(name):
    layer = CLASSIC[name]
    pixels = set(map(tuple, sampled_pixels(layer).T))
    rows, columns = layer.output_size
    assert {(0, 0, 0), (layer.batch_size - 1, rows - 1, columns - 1)} <= pixels
    assert len({image for image, _, _ in pixels}) >= 32
