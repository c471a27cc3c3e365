"""The steps that choose among steps, sizes and colours, against torchvision v2."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from headrace import transforms as T

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
FILL = (200, 30, 90)
DRAWS = 800


def both(make, image, draws=DRAWS):
    """What our step and torchvision's give over many draws."""
    torch.manual_seed(0)
    ours, theirs, source = make(T), make(v2), Image.fromarray(image)
    return [ours(image, seed=n) for n in range(draws)], [np.asarray(theirs(source)) for _ in range(draws)]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomGrayscale", (1,)),
        ("RandomInvert", (1,)),
        ("RandomAutocontrast", (1,)),
        ("RandomEqualize", (1,)),
        ("RandomAdjustSharpness", (0.25, 1)),
        ("RandomAdjustSharpness", (2, 1)),
    ],
)
@pytest.mark.parametrize("grey", [False, True])
def test_the_same_bytes(picture, name, arguments, grey):
    image = picture(45, 70)[..., 0].copy() if grey else picture(45, 70)
    expected = getattr(v2, name)(*arguments)(Image.fromarray(image))
    np.testing.assert_array_equal(getattr(T, name)(*arguments)(image), expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.RandomResize(31, 32),
        lambda m: m.RandomShortestSize(29),
        lambda m: m.RandomShortestSize([49], 61, interpolation=m.InterpolationMode.NEAREST),
        lambda m: m.ScaleJitter((60, 45), (0.7, 0.7)),
        lambda m: m.ScaleJitter((47, 47), (1, 1)),
    ],
)
@settings(max_examples=40)
@given(height=st.integers(9, 90), width=st.integers(9, 90))
def test_resizes_give_the_same_size_and_pixels(picture, make, height, width):
    (ours,), (theirs,) = both(make, picture(height, width), 1)
    assert ours.shape == theirs.shape
    assert np.abs(ours.astype(int) - theirs).max() <= 2


def _parts(m):
    return [m.RandomSolarize(100, 1), m.ColorJitter(brightness=(1.5, 1.5)), m.Pad(1, FILL)]


def _distort(m):
    """Without hue, since even a turn of zero rounds through Pillow's HSV."""
    step = m.RandomPhotometricDistort((1.25, 1.25), (0.5, 0.5), (1.5, 1.5), (0, 0), 1)
    if m is v2:
        draw = step.make_params
        step.make_params = lambda inputs: draw(inputs) | {"hue_factor": None}
    return step


FEW_OUTCOMES = {
    "apply": lambda m: m.RandomApply(_parts(m), 0.3),
    "choice": lambda m: m.RandomChoice(_parts(m), [1, 0, 3]),
    "order": lambda m: m.RandomOrder(_parts(m)),
    "nested": lambda m: m.RandomChoice([m.Compose(_parts(m)), m.RandomApply([m.RandomOrder(_parts(m)[:2])])]),
    "grey": lambda m: m.RandomGrayscale(),
    "invert": lambda m: m.RandomInvert(),
    "resize": lambda m: m.RandomResize(10, 14, m.InterpolationMode.NEAREST),
    "shortest": lambda m: m.RandomShortestSize([8, 12, 12, 30], 35, m.InterpolationMode.NEAREST),
    "zoom": lambda m: m.RandomZoomOut(FILL, (1.125, 1.125), 0.7),
    "distort": _distort,
}


@pytest.mark.parametrize("name", FEW_OUTCOMES)
def test_the_same_images_come_as_often(picture, name):
    ours, theirs = (
        Counter((a.shape, a.tobytes()) for a in side) for side in both(FEW_OUTCOMES[name], picture())
    )
    assert len(ours) > 1
    assert ours.keys() == theirs.keys()
    assert all(abs(ours[key] - theirs[key]) < 4 * math.sqrt(ours[key] + theirs[key]) for key in ours)


def _sizes_and_place(image):
    return [*image.shape[:2], *np.argwhere(image.any(axis=2))[0]]


@pytest.mark.parametrize("make", [lambda m: m.ScaleJitter((40, 25)), lambda m: m.RandomZoomOut(p=0.8)])
def test_sizes_and_places_have_the_same_distribution(picture, assert_alike, make):
    assert_alike(*([_sizes_and_place(a) for a in side] for side in both(make, picture())))


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.RandomPhotometricDistort(),
        lambda m: m.AugMix(),
        lambda m: m.AugMix(10, 2, 1, 0.3, False, m.InterpolationMode.NEAREST, 255),
    ],
)
def test_colours_have_the_same_distribution(picture, assert_alike, make):
    image = picture(40, 48)

    def summary(result):
        return [*result.mean(axis=(0, 1)), result.std(), np.abs(result.astype(int) - image).mean()]

    assert_alike(*([summary(a) for a in side] for side in both(make, image, 400)), slack=1)


@pytest.mark.parametrize("container", [T.RandomApply, T.RandomChoice, T.RandomOrder])
def test_a_function_inside_is_drawn_alike_and_seeded(picture, container):
    image = picture()
    native = container([T.RandomInvert(1), T.RandomPosterize(2, 1), T.Pad(1)])
    mixed = container([lambda array: 255 - array, T.RandomPosterize(2, 1), T.Pad(1)])
    ours, expected = (Counter(step(image, seed=n).tobytes() for n in range(400)) for step in (mixed, native))
    assert ours.keys() == expected.keys()
    assert all(abs(ours[key] - expected[key]) < 4 * math.sqrt(ours[key] + expected[key]) for key in ours)
    assert all(np.array_equal(mixed(image, seed=n), mixed(image, seed=n)) for n in range(10))


def test_steps_that_change_the_kind_of_image_may_be_drawn(picture):
    assert {T.RandomApply([T.Grayscale()])(picture(), seed=n).shape[2] for n in range(20)} == {1, 3}
    erasing = T.Compose([T.ToTensor(), T.RandomApply([T.RandomErasing(1, value=7)])])
    assert {bool((erasing(picture(), seed=n) == 7).any()) for n in range(20)} == {False, True}


def test_a_choice_survives_pickling(picture):
    step = FEW_OUTCOMES["nested"](T)
    np.testing.assert_array_equal(
        step(picture(), seed=3), pickle.loads(pickle.dumps(step))(picture(), seed=3)
    )


pairs = st.tuples(st.integers(1, 12), st.integers(1, 12))


@settings(max_examples=300)
@given(sizes=st.lists(pairs, min_size=1, max_size=6), shape=st.tuples(st.integers(1, 24), st.integers(1, 24)))
def test_python_and_the_engine_pick_the_same_and_nearest_bucket(sizes, shape):
    step = T.AspectBuckets(sizes)
    index = step._bucket_of(*shape)
    assert step(np.zeros((*shape, 3), np.uint8)).shape[:2] == sizes[index]
    distances = [round(abs(math.log(h * shape[1] / (w * shape[0]))), 9) for h, w in sizes]
    assert index == distances.index(min(distances))


@pytest.mark.parametrize(("shape", "covering"), [((50, 91), (20, 36)), ((90, 41), (44, 20))])
def test_a_bucket_is_a_resize_and_a_crop(picture, shape, covering):
    image, sizes = picture(*shape), [(20, 30), (30, 20)]
    resized = T.Resize(covering)(image)
    size = sizes[shape[0] > shape[1]]
    np.testing.assert_array_equal(T.AspectBuckets(sizes)(image), T.CenterCrop(size)(resized))
    windows = np.lib.stride_tricks.sliding_window_view(resized, (*size, 3)).reshape(-1, *size, 3)
    step = T.AspectBuckets(sizes, crop="random")
    assert {step(image, seed=n).tobytes() for n in range(200)} == {each.tobytes() for each in windows}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.AspectBuckets([]), "pairs"),
        (lambda: T.AspectBuckets((224, 224)), "pairs"),
        (lambda: T.AspectBuckets([(8, 8)], crop="top"), "crop must"),
        (lambda: T.RandomApply([]), "at least one"),
        (lambda: T.RandomChoice([T.Pad(1)], [0]), "weights"),
        (lambda: T.RandomResize(8, 8), "max_size"),
        (lambda: T.RandomZoomOut(side_range=(0.5, 2)), "side_range"),
        (lambda: T.AugMix(alpha=0), "alpha"),
        (lambda: T.ScaleJitter((4, 4), (0.01, 0.01))(np.zeros((4, 4), np.uint8)), "0x0 pixels"),
        (lambda: T.ScaleJitter((4, 4), (1e300, 1e300))(np.zeros((4, 4), np.uint8)), "past the limit"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("width", [3, 37, 300])
def test_the_scalar_kernels_give_the_same_bytes(picture, width, monkeypatch):
    def results():
        warps = [T.RandomRotation(180, "bicubic"), T.RandomPerspective(interpolation="bicubic")]
        resizes = [T.RandomResize(3, 40, "bicubic"), T.RandomResize(3, 40, "lanczos")]
        step = T.RandomChoice([*warps, *resizes, T.AugMix(), T.TimmRandAugment()])
        return [step(picture(45, width), seed=n).tobytes() for n in range(60)]

    fastest = results()
    monkeypatch.setenv("HEADRACE_ISA", "scalar")
    assert results() == fastest
