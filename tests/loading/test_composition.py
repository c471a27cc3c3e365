"""Steps together: fusion, order, Python functions, and what goes in and comes out."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from headrace import Loader
from headrace import transforms as T

IMAGE = np.random.default_rng(0).integers(0, 256, (45, 70, 3), np.uint8)
FIXED = [
    T.RandomHorizontalFlip(1),
    T.RandomVerticalFlip(1),
    T.CenterCrop((33, 50)),
    T.Pad((2, 3, 4, 5), fill=9),
    T.Pad((-1, 6), padding_mode="reflect"),
    T.Resize((40, 37), "nearest"),
    T.RandomRotation((20, 20), "bilinear", expand=True),
    T.GaussianBlur(5, 1),
    T.ColorJitter(contrast=(1.5, 1.5)),
    T.ColorJitter(hue=(0.2, 0.2)),
    T.RandomSolarize(128, 1),
    T.Grayscale(),
    T.Grayscale(3),
    lambda image: image[1:],
]


@given(steps=st.lists(st.sampled_from(FIXED), min_size=1, max_size=6))
def test_fused_steps_give_what_they_give_one_by_one(steps):
    original = expected = IMAGE.copy()
    for step in steps:
        expected = step(expected)
    np.testing.assert_array_equal(T.Compose(steps)(original), expected, strict=True)
    np.testing.assert_array_equal(original, IMAGE)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_the_loader_applies_the_same_steps(tmp_path, name, mode):
    """The first step works in place, on what the decoder gave."""
    Image.fromarray(IMAGE).convert(mode).save(tmp_path / name)
    steps = T.Compose([T.ColorJitter((0.8, 0.8)), *FIXED[:-2], T.ToTensor(), T.Normalize(0.5, 0.2)])
    [(images, _)] = Loader(tmp_path, steps)
    np.testing.assert_array_equal(images[0], steps(Image.open(tmp_path / name).convert("RGB")), strict=True)


def test_changes_to_a_compose_and_its_steps_take_effect():
    flip = T.RandomHorizontalFlip(0)
    steps = T.Compose([flip])
    np.testing.assert_array_equal(steps(IMAGE), IMAGE)
    flip.p = 1
    np.testing.assert_array_equal(steps(IMAGE), IMAGE[:, ::-1])
    steps.transforms.insert(0, T.RandomVerticalFlip(1))
    np.testing.assert_array_equal(steps(IMAGE), IMAGE[::-1, ::-1])


def test_a_subclass_is_called_as_it_was_written(tmp_path):
    class InvertedFlip(T.RandomVerticalFlip):
        def __call__(self, image):
            return 255 - super().__call__(image)

    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    [(images, _)] = Loader(tmp_path, [InvertedFlip(1)])
    for result in (images[0], InvertedFlip(1)(IMAGE), T.Compose([InvertedFlip(1)])(IMAGE)):
        np.testing.assert_array_equal(result, 255 - IMAGE[::-1])


def test_arguments_may_come_from_numpy():
    steps = T.Compose([T.Resize(np.array([9, 7]), np.int64(3)), T.Pad(np.array([1, 2]), np.uint8([1, 2, 3]))])
    assert repr(steps) == repr(T.Compose([T.Resize((9, 7), "bicubic"), T.Pad((1, 2), (1, 2, 3))]))


def test_a_step_after_to_tensor_takes_its_fill_as_a_float():
    normalise = T.Normalize(0.4, 0.5)
    padded = T.Compose([T.ToTensor(), normalise, T.Pad(2, fill=0), T.RandomHorizontalFlip(1)])(IMAGE)
    expected = np.pad(normalise(T.ToTensor()(IMAGE)), [(0, 0), (2, 2), (2, 2)])[..., ::-1]
    np.testing.assert_allclose(padded, expected, atol=1e-5)


def test_an_erased_box_is_normalised_by_later_steps():
    steps = [T.ToTensor(), T.RandomErasing(1, value=(2, 3, 4)), T.Normalize(1, 0.5)]
    assert T.Compose(steps)(IMAGE).max(axis=(1, 2)).tolist() == [2, 4, 6]


def test_random_erasing_is_standard_normal():
    erased = T.RandomErasing(1, (0.5, 0.5), (1, 1), "random")(np.full((3, 200, 200), 99, np.float32), seed=0)
    noise = erased[erased != 99]
    assert noise.size == 3 * 141**2
    assert (noise.mean(), noise.std(), np.mean(abs(noise) < 1)) == pytest.approx((0, 1, 0.683), abs=0.015)


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (2, 3), (300, 1)])
def test_every_random_step_takes_a_tiny_image(size):
    image = np.full((*size, 3), 77, np.uint8)
    steps = [
        T.TrivialAugmentWide(interpolation="bicubic"),
        T.RandomPerspective(1, 1),
        T.RandomErasing(1),
        T.AutoAugment(),
    ]
    steps += [
        T.RandomAffine(180, (1, 1), (0.01, 50), 90, "bilinear"),
        T.RandomCrop(size, 5, padding_mode="reflect"),
    ]
    assert {step(image, seed=seed).shape for step in steps for seed in range(60)} == {image.shape}


def test_randomness_follows_the_seed_on_any_thread_and_after_pickling():
    steps = T.Compose([T.RandomResizedCrop(32), T.RandAugment(), T.ColorJitter(0.4, 0.4, 0.4, 0.1)])
    expected = [steps(IMAGE, seed=seed).tobytes() for seed in range(64)]
    assert len(set(expected)) == 64
    copy = pickle.loads(pickle.dumps(steps))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: copy(IMAGE, seed=seed).tobytes(), range(64))) == expected
    runs = [(random.seed(1), steps(IMAGE).tobytes(), steps(IMAGE).tobytes())[1:] for _ in range(2)]
    assert runs[0] == runs[1] != runs[0][::-1]


def test_images_of_other_kinds():
    flip = T.RandomHorizontalFlip(1)
    np.testing.assert_array_equal(flip(IMAGE[::2, :, ::-1]), IMAGE[::2, ::-1, ::-1])
    np.testing.assert_array_equal(flip(IMAGE[..., 0]), IMAGE[:, ::-1, 0], strict=True)
    palette = Image.fromarray(IMAGE).quantize(8)
    np.testing.assert_array_equal(flip(palette), np.asarray(palette.convert("RGB"))[:, ::-1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: T.Resize(8)(IMAGE.astype(float)), TypeError, "takes one image, uint8"),
        (lambda: T.Resize(8)(IMAGE.transpose(2, 0, 1)), ValueError, r"not uint8 \(3, 45, 70\)"),
        (lambda: T.Resize(8)(IMAGE[:0]), ValueError, "takes one image"),
        (lambda: T.Resize(8)(T.ToTensor()(IMAGE)), TypeError, "Resize takes a uint8 image"),
        (lambda: T.RandomCrop(50)(IMAGE), ValueError, "needs 50x50 pixels, but the image has 70x45"),
        (lambda: T.GaussianBlur(91)(IMAGE), ValueError, "more than twice as large"),
        (lambda: T.Pad(-30)(IMAGE), ValueError, "makes an image of 10x-15"),
        (lambda: T.Pad(60_000)(IMAGE), ValueError, "past the limit"),
        (lambda: T.Compose([lambda image: None])(IMAGE), TypeError, "returned None"),
        (
            lambda: T.Compose([T.ToTensor(), T.ImageNetNormalize(), T.AutoAugment()])(IMAGE),
            ValueError,
            "before Normalize",
        ),
        (
            lambda: T.Compose([T.ToTensor(), T.RandomErasing(), T.Resize(8)])(IMAGE),
            ValueError,
            "cannot follow",
        ),
        (
            lambda: T.Compose([T.Grayscale(), T.ToTensor(), T.ImageNetNormalize()])(IMAGE),
            ValueError,
            "has one",
        ),
        (lambda: T.Pad(1, (1, 2, 3))(IMAGE[..., 0]), ValueError, "has one; give one number"),
        (lambda: type("Mine", (T.Resize,), {"forward": None}), TypeError, "Mine.forward would never be"),
        (lambda: T.Resize(None), ValueError, "needs a size"),
        (lambda: T.RandomRotation(1e308), ValueError, "degrees must be within"),
        (lambda: T.Pad(1, padding_mode="wrap"), ValueError, "padding_mode must be one of"),
        (lambda: T.RandomRotation(-5), ValueError, "must not be negative"),
        (lambda: T.RandomRotation(5, "lanczos"), ValueError, "nearest, bilinear, bicubic"),
        (lambda: T.ColorJitter(hue=0.6), ValueError, "within -0.5 to 0.5"),
        (lambda: T.ColorJitter(brightness=-1), ValueError, "brightness must be"),
        (lambda: T.GaussianBlur(4), ValueError, "must be odd"),
        (lambda: T.AutoAugment("mnist"), ValueError, "policy must be one of"),
        (lambda: T.RandAugment(magnitude=31), ValueError, "between 0 and 30"),
    ],
)
def test_a_mistake_is_refused_with_its_reason(call, error, message):
    with pytest.raises(error, match=message):
        call()
