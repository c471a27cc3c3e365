"""The native equivalents of timm's steps, against timm."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from headrace import transforms as T
from headrace._loading.transforms.from_timm import CONVERTERS
from headrace._loading.transforms.timm_operations import GRADINGS

torch = pytest.importorskip("torch")
data = pytest.importorskip("timm.data")
augment, steps = data.auto_augment, data.transforms
FILL = (200, 30, 90)
DRAWS = 1000


@pytest.fixture(autouse=True)
def _seeded():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def native(step):
    return CONVERTERS[f"{type(step).__module__}.{type(step).__qualname__}"](step)


@pytest.fixture
def compare(assert_alike):
    def check(summary, ours, theirs, image, draws=DRAWS, slack=0):
        source = Image.fromarray(image)
        assert_alike(
            [summary(ours(image, seed=n)) for n in range(draws)],
            [summary(np.asarray(theirs(source))) for _ in range(draws)],
            slack,
        )

    return check


@pytest.mark.parametrize("name", GRADINGS)
@pytest.mark.parametrize(("magnitude", "filter"), [(0, 3), (3, 2), (7, 3), (13, 3)])
def test_each_operation_gives_the_same_pixels(picture, name, magnitude, filter):
    image = picture(41, 53)
    options = {"img_mean": FILL, "interpolation": filter, "translate_const": 17, "magnitude_max": 12}
    theirs = augment.AutoAugment([[augment.AugmentOp(name, 1, magnitude, options)]])
    step = native(theirs)
    ours = np.unique([step(image, seed=n) for n in range(16)], axis=0).astype(int)
    expected = np.unique([theirs(Image.fromarray(image)) for _ in range(16)], axis=0)
    moves = name.startswith(("Rotate", "Shear", "Translate"))
    wrong = (np.abs(ours[:, None] - expected) > moves).any(axis=4).mean(axis=(2, 3))
    assert max(*wrong.min(axis=0), *wrong.min(axis=1)) <= (0.01 if moves else 0)


def _colours(image):
    def summary(result):
        filled = (result == FILL).all(axis=2).mean() * 100
        return [*result.mean(axis=(0, 1)), result.std(), np.abs(result.astype(int) - image).mean(), filled]

    return summary


@pytest.mark.parametrize(
    "config", ["rand-m9-mstd0.5-inc1", "rand-m6-n3-p0.9-mstd101", "rand-m14-mmax20-n1-p1-mstd4"]
)
def test_rand_augment_from_its_config(picture, compare, config):
    image, theirs = picture(), augment.rand_augment_transform(config, {"img_mean": FILL})
    compare(_colours(image), T.TimmRandAugment(config, fill=FILL), theirs, image, slack=0.5)


@pytest.mark.parametrize(
    ("make", "config"),
    [
        (augment.rand_augment_transform, "rand-m9-mstd0.5-inc1"),
        (augment.rand_augment_transform, "rand-m8-n4-p1-tweights"),
        (augment.auto_augment_transform, "original-mstd0.5"),
        (augment.auto_augment_transform, "v0r"),
        (augment.augment_and_mix_transform, "augmix-m7-w2-a0.5"),
    ],
)
def test_converted_policies(picture, compare, make, config):
    image, theirs = picture(), make(config, {"img_mean": FILL, "translate_const": 10})
    slack = 1.1 if config.startswith("augmix") else 0.5  # timm drops a fraction of a level twice.
    compare(lambda result: _colours(image)(result)[:5], native(theirs), theirs, image, slack=slack)


def test_the_magnitudes_noise(compare):
    image = np.full((2, 2, 3), 100, np.uint8)
    theirs = augment.RandAugment([augment.AugmentOp("Brightness", 0.8, 9, {"magnitude_std": 2})], 1)
    compare(lambda result: [int(result[0, 0, 0])], native(theirs), theirs, image, 4000)


def test_what_has_no_exact_equivalent_is_left_alone():
    replaced = augment.rand_augment_transform("rand")
    replaced.ops[0].aug_fn = lambda image, **_: image
    others = augment.auto_augment_transform("3a"), augment.augment_and_mix_transform("augmix-b1"), replaced
    assert [native(step) for step in others] == [None] * 3


@pytest.mark.parametrize(
    "theirs",
    [
        steps.ResizeKeepRatio((30, 41)),
        steps.ResizeKeepRatio(37, longest=1),
        steps.ResizeKeepRatio(37, 0.5, "nearest", 1, (0.8, 0.8), True, 1, (1.2, 1.2)),
        steps.CenterCropOrPad((40, 33), fill=FILL),
        steps.CenterCropOrPad(47, padding_mode="reflect"),
        steps.TrimBorder(3),
        steps.ToNumpy(),
        steps.MaybePILToTensor(),
        steps.MaybeToTensor(),
    ],
    ids=lambda step: type(step).__name__,
)
@settings(max_examples=25)
@given(height=st.integers(9, 70), width=st.integers(9, 70))
def test_steps_without_chance(picture, theirs, height, width):
    image = picture(height, width)
    ours, expected = native(theirs)(image), np.asarray(theirs(Image.fromarray(image)))
    assert ours.dtype == expected.dtype
    np.testing.assert_allclose(ours, expected, atol=2 if isinstance(theirs, steps.ResizeKeepRatio) else 1e-6)


@pytest.mark.parametrize(
    "theirs",
    [
        steps.RandomResizedCropAndInterpolation(12, interpolation="random"),
        steps.ResizeKeepRatio(40, 0, "random", 0.5, (0.5, 1), True, 0.5, (0.6, 1.5)),
        steps.RandomCropOrPad((30, 20), padding_mode="reflect"),
    ],
    ids=lambda step: type(step).__name__,
)
def test_crops_and_sizes_have_the_same_distribution(compare, theirs):
    rows, columns = np.mgrid[:24, :33]
    ramps = np.dstack([rows * 10, columns * 7, 0 * rows]).astype(np.uint8)
    compare(lambda a: np.array([*a.shape, *a[0, 0], *a[-1, -1]]), native(theirs), theirs, ramps, slack=1)


def test_random_interpolation_is_a_coin(picture):
    image, whole = picture(30, 30), {"scale": (1, 1), "ratio": (1, 1)}
    step = T.RandomResizedCropAndInterpolation(20, interpolation="random", **whole)
    results = [step(image, seed=n).tobytes() for n in range(400)]
    counts = [results.count(T.Resize(20, name)(image).tobytes()) for name in ("bilinear", "bicubic")]
    assert sum(counts) == 400
    assert min(counts) > 160


@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
def test_erasing(assert_alike, mode):
    theirs = data.random_erasing.RandomErasing(0.8, mode=mode, max_count=3, device="cpu")
    ours, floats = native(theirs), np.full((3, 24, 33), 9, np.float32)

    def summary(result):
        erased = result[0] != 9
        values = result[:, erased] if erased.any() else np.zeros((3, 1))
        shape = erased.sum(), erased.any(axis=0).sum(), erased.any(axis=1).sum()
        return [*shape, min(len(np.unique(values[0])), 5), values.mean(), values.std()]

    assert_alike(
        [summary(ours(floats, seed=n)) for n in range(DRAWS)],
        [summary(theirs(torch.tensor(floats)).numpy()) for _ in range(DRAWS)],
    )


@pytest.mark.parametrize(
    "config", ["", "m9", "rand-", "rand-m", "rand-m9.5", "rand-t3a", "rand-m9-m8", "rand-p2"]
)
def test_a_bad_config_is_refused(config):
    with pytest.raises(ValueError, match=r"rand|between 0 and 1"):
        T.TimmRandAugment(config)


@given(st.lists(st.from_regex(r"(m|n|p|mstd|mmax|inc|x)?[0-9.e]{0,3}", fullmatch=True), max_size=3))
@settings(max_examples=60)
def test_any_config_runs_or_is_refused(picture, sections):
    try:
        step = T.TimmRandAugment("-".join(["rand", *sections]))
    except ValueError:
        return
    assert step(picture(5, 7), seed=0).shape == (5, 7, 3)
