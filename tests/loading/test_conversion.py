"""Pipelines of torchvision, timm and Albumentations as the transform, against the originals."""

import functools
import pickle
import random

import numpy as np
import pytest
from PIL import Image, ImageOps

from headrace import Loader
from headrace import transforms as T

torch = pytest.importorskip("torch")
v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")
tv_tensors = pytest.importorskip("torchvision.tv_tensors")

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MODE = v1.InterpolationMode


@pytest.fixture
def image(picture):
    return Image.fromarray(np.asarray(picture(61, 47)))


def images_of(loader):
    return np.concatenate([images for images, _ in loader])


def python_steps(photos, transform):
    lines = Loader(photos, transform).explain().splitlines()
    return [line.split()[0] for line in lines if "  Python threads" in line]


def assert_same(transform, image, tolerance=0.0):
    """As a loader runs it, on an array, and as a Dataset does."""
    original, converted = transform(image), T.convert(transform)
    in_a_dataset = converted(image)
    assert type(in_a_dataset) is type(original) or isinstance(image, np.ndarray)
    theirs, ours = np.asarray(original), T.Compose([converted])(np.asarray(image))
    np.testing.assert_array_equal(np.asarray(in_a_dataset).squeeze(), ours.squeeze())
    theirs = theirs[..., None] if theirs.ndim == 2 else theirs
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    np.testing.assert_allclose(ours.astype(float), theirs, rtol=0, atol=tolerance + 1e-5)


def assert_same_distribution(transform, image, draws):
    """By the size of the results, and the mean and deviation of each channel."""

    def measures(result):
        array = np.asarray(result, float)
        channels = array.reshape(3, -1) if len(array) == 3 else array.reshape(-1, 3).T
        return [*array.shape, *channels.mean(1), *channels.std(1)]

    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    converted = T.convert(transform)
    ours = np.array([measures(converted(image, seed=seed)) for seed in range(draws)])
    theirs = np.array([measures(transform(image)) for _ in range(draws)])
    error = np.sqrt((ours.var(0) + theirs.var(0)) / draws)
    assert (abs(ours.mean(0) - theirs.mean(0)) <= 4 * error + 0.01 * abs(theirs.mean(0))).all()


def fixed_steps(tv):
    return [
        tv.Resize(30, MODE.NEAREST, max_size=35),
        tv.Resize([20, 31], antialias=None),
        tv.CenterCrop((50, 20)),
        tv.RandomCrop((51, 67), padding=(1, 0, 5, 4), fill=(9, 8, 7)),
        tv.RandomResizedCrop(20, (1, 1), (61 / 47, 61 / 47)),
        tv.Pad([1, 2, 3, 4], padding_mode="reflect"),
        tv.RandomHorizontalFlip(1),
        tv.RandomVerticalFlip(1),
        tv.RandomRotation((90, 90), expand=True),
        tv.RandomAffine((180, 180)),
        tv.RandomPerspective(p=0),
        tv.ColorJitter(brightness=(0.5, 0.5)),
        tv.Grayscale(),
        tv.RandomGrayscale(1),
        tv.RandomPosterize(3, 1),
        tv.RandomSolarize(100, 1),
        tv.RandomInvert(1),
        tv.RandomAutocontrast(1),
        tv.RandomEqualize(1),
        tv.RandomAdjustSharpness(2, 1),
        tv.GaussianBlur((3, 5), 1.5),
        tv.RandomApply([tv.RandomInvert(1), tv.CenterCrop(9)], 1),
        tv.RandomChoice([tv.CenterCrop(3), tv.Compose([tv.RandomInvert(1), tv.CenterCrop(9)])], [0, 1]),
        tv.RandomOrder([tv.RandomInvert(1), tv.RandomVerticalFlip(1)]),
        tv.PILToTensor(),
    ]


@pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])
def test_each_step_is_native_and_gives_the_originals_pixels(photos, image, tv):
    for step in fixed_steps(tv):
        assert python_steps(photos, step) == [], step
        assert_same(step, image, 2 if "Resize" in repr(step) else 1)
    floats = tv.Compose([tv.PILToTensor(), tv.ConvertImageDtype(torch.float32), tv.Normalize(MEAN, STD)])
    assert python_steps(photos, floats) == []
    assert_same(floats, image)


def test_steps_of_v2_on_tensors_give_the_originals_pixels(image):
    others = [v2.Resize(20, MODE.NEAREST_EXACT), v2.Resize(20, MODE.BICUBIC), v2.Resize(20), v2.RGB()]
    others += [v2.RandomRotation((20, 20), MODE.BILINEAR, fill=200), v2.ToPureTensor(), v2.Identity()]
    for step in [*fixed_steps(v2), *others]:
        assert_same(v2.Compose([v2.ToImage(), step]), image, 2)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomResizedCrop", {"size": 9, "scale": (0.3, 0.5), "ratio": (1, 2), "interpolation": 3}),
        ("RandomAffine", {"degrees": 9, "translate": (0.1, 0.2), "scale": (1, 2), "shear": 4, "fill": 3}),
        ("RandomPerspective", {"distortion_scale": 0.3, "p": 0.8, "fill": (1, 2, 3)}),
        ("ColorJitter", {"brightness": 0.4, "contrast": 0.3, "saturation": 0.2, "hue": 0.1}),
        ("RandomErasing", {"p": 0.9, "scale": (0.1, 0.2), "ratio": (1, 2), "value": 5}),
        ("AutoAugment", {"policy": v1.AutoAugmentPolicy.SVHN, "fill": 7}),
        ("RandAugment", {"num_ops": 3, "magnitude": 5, "num_magnitude_bins": 11}),
        ("TrivialAugmentWide", {"num_magnitude_bins": 7, "interpolation": MODE.BILINEAR}),
        ("AugMix", {"severity": 5, "mixture_width": 2, "chain_depth": 2, "alpha": 0.5, "all_ops": False}),
        ("RandomResize", {"min_size": 10, "max_size": 30}),
        ("RandomShortestSize", {"min_size": [10, 20], "max_size": 22}),
        ("ScaleJitter", {"target_size": (30, 20), "scale_range": (0.5, 1.5)}),
        ("RandomZoomOut", {"fill": 9, "side_range": (1.2, 2.0), "p": 0.7}),
        ("RandomPhotometricDistort", {"brightness": (0.5, 0.6), "hue": (0.1, 0.2), "p": 0.7}),
    ],
)
def test_random_steps_keep_their_arguments_and_distribution(image, name, arguments):
    ours = getattr(T, name)(**arguments)
    for theirs in [getattr(tv, name)(**arguments) for tv in (v1, v2) if hasattr(tv, name)]:
        converted = T.convert(theirs)
        for seed in range(8):
            np.testing.assert_array_equal(converted(image, seed=seed), ours(image, seed=seed))
    assert_same_distribution(theirs, image, 100)


def test_the_training_recipe_gives_the_batches_of_ours_and_is_not_altered(photos):
    def recipe(tv, *to_floats):
        steps = [tv.RandomResizedCrop(16), tv.RandomHorizontalFlip(), *to_floats, tv.Normalize(MEAN, STD)]
        return tv.Compose(steps)

    expected = images_of(Loader(photos, recipe(T, T.ToTensor())))
    as_v2 = recipe(v2, v2.ToImage(), v2.ToDtype(torch.float32, scale=True))
    for theirs in (recipe(v1, v1.ToTensor()), as_v2):
        before = [dict(vars(step)) for step in theirs.transforms]
        for given in (
            theirs,
            theirs.transforms,
            T.Compose([theirs]),
            pickle.loads(pickle.dumps(T.convert(theirs))),
        ):
            assert python_steps(photos, given) == []
            np.testing.assert_array_equal(images_of(Loader(photos, given)), expected)
        assert [vars(step) for step in theirs.transforms] == before


def test_fills_and_dtypes_by_type(photos, image):
    pad = v2.Pad(2, fill={tv_tensors.Image: (1, 2, 3), tv_tensors.Mask: 255, "others": 9})
    dtype = v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, scale=True)
    assert python_steps(photos, v2.Compose([v2.ToImage(), pad, dtype, v2.ToPureTensor()])) == []
    assert python_steps(photos, v2.Pad(2, fill={tv_tensors.Mask: 255, "others": 9})) == []
    for first in ([], [v2.ToImage()], [v2.PILToTensor()], [v2.ToImage(), v2.ToPureTensor()]):
        assert_same(v2.Compose([*first, pad]), image)
        assert_same(v2.Compose([*first, v2.ToDtype(dtype.dtype)]), image)


def test_a_pipeline_that_was_written_for_arrays(photos, image):
    theirs = v1.Compose([v1.ToPILImage(), v1.CenterCrop(9), v1.ToTensor()])
    assert python_steps(photos, theirs) == []
    assert_same(theirs, np.array(image))


def test_the_preset_of_pretrained_weights(photos, image):
    preset = pytest.importorskip("torchvision.models").ResNet18_Weights.DEFAULT.transforms()
    assert python_steps(photos, preset) == []
    assert_same(preset, image, 2 / 255 / min(STD))


class Mirror:
    def __call__(self, image):
        return ImageOps.mirror(image)


class Larger(v1.CenterCrop):
    def forward(self, image):
        return v1.functional.center_crop(image, [side + 2 for side in self.size])


def test_other_steps_run_as_they_are_between_native_ones(photos, pillow):
    hooked = v1.RandomInvert(0)
    hooked.register_forward_hook(lambda module, given, result: ImageOps.flip(result))
    steps = [v1.CenterCrop(30), Mirror(), Larger(20), hooked, v1.RandomApply([Mirror()], 1), v1.ToTensor()]
    steps += [torch.nn.AvgPool2d(2), lambda x: x.mul_(2), v1.Normalize(MEAN, STD), v1.CenterCrop(7)]
    theirs = v1.Compose(steps)
    expected = ["Mirror", "Larger", "RandomInvert", "RandomApply", "AvgPool2d", "<lambda>", "CenterCrop"]
    assert python_steps(photos, theirs) == expected
    loader = Loader(photos, theirs, fields=("image", "key"))
    assert "on a PIL image: it is a subclass of CenterCrop" in loader.explain()
    for images, keys in loader:
        originals = [theirs(Image.fromarray(pillow((photos / key).read_bytes()))) for key in keys]
        np.testing.assert_allclose(images, torch.stack(originals), atol=1e-5)


def test_steps_follow_whatever_the_one_before_returns(image):
    def stack(crops):
        return torch.stack([v1.functional.to_tensor(crop) for crop in crops])

    floats = [v1.ToTensor(), v1.Normalize(MEAN, STD)]
    for steps in (
        [v1.Lambda(v1.functional.pil_to_tensor), v2.CenterCrop(9), v2.ToDtype(torch.float32, True)],
        [v1.Lambda(np.array), *floats],
        [v1.Lambda(lambda x: x.convert("RGBA")), v1.CenterCrop(9), v2.RGB()],
        [v1.Grayscale(), Mirror(), v2.RGB(), *floats],
        [v1.FiveCrop(9), stack, v1.Normalize(MEAN, STD)],
        [v1.ToTensor(), v1.ToPILImage(), v1.CenterCrop(9), *floats],
        [*floats, v1.RandomInvert(1), v1.Pad(1, fill=9)],
        [v1.ToTensor(), v1.Resize(20, antialias=False), v1.Resize(45, MODE.BICUBIC)],
        [v2.ToDtype(torch.float32), v2.ToImage(), v2.ToDtype(torch.float64, True)],
    ):
        assert_same(v1.Compose(steps), image)
    with pytest.raises(TypeError, match=r"FiveCrop returned a tuple.*T\.Views"):
        T.Compose([v1.FiveCrop(9)])(image)


def test_in_our_lists_modules_get_tensors_and_functions_get_arrays(photos):
    def check(image):
        assert type(image) is np.ndarray
        assert image.flags.writeable
        return image

    module = torch.nn.Sequential(v2.RandomInvert(1))
    for steps, white in (([T.Resize((8, 8)), T.ToTensor()], 1), ([T.Resize((8, 8))], 255)):
        expected = white - images_of(Loader(photos, steps))
        for step in (module, module.forward, module.__call__, functools.partial(module)):
            for given in ([*steps, step, check], [*steps, check, step]):
                np.testing.assert_allclose(images_of(Loader(photos, given)), expected, atol=1e-6)


def test_pytorchs_randomness_follows_the_seed_and_leaves_its_generator_alone(photos):
    noise = v2.Compose(
        [v2.CenterCrop(4), v2.ToImage(), v2.ToDtype(torch.float32), v2.GaussianNoise(clip=False)]
    )
    theirs = v2.Compose([noise, lambda x: torch.cat([x.flatten()[:1] % 1, torch.empty(1).uniform_()])])
    state = torch.get_rng_state()
    one, other = Loader(photos, theirs, workers=1), Loader(photos, theirs, workers=3, batch_size=5)
    epochs = [images_of(one), images_of(one)]
    np.testing.assert_array_equal([images_of(other), images_of(other)], epochs)
    assert len(np.unique(np.array(epochs)[..., 1])) == 48
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop_mode": "squash", "interpolation": "bicubic"},
        {"crop_mode": "border", "crop_border_pixels": 2},
        {"normalize": False},
        {"use_prefetcher": True},
        {"is_training": True, "no_aug": True},
    ],
)
def test_timms_fixed_pipelines(photos, image, options):
    theirs = pytest.importorskip("timm.data").create_transform(32, **options)
    assert python_steps(photos, theirs) == []
    assert_same(theirs, image, 2 if {"normalize", "use_prefetcher"} & set(options) else 2 / 255 / min(STD))


@pytest.mark.parametrize(
    "options",
    [
        {"vflip": 0.5, "color_jitter_prob": 0.5, "grayscale_prob": 0.3, "gaussian_blur_prob": 0.1},
        {
            "auto_augment": "rand-m9-mstd0.5-inc1",
            "interpolation": "random",
            "re_prob": 0.5,
            "re_mode": "pixel",
        },
        {"auto_augment": "original", "train_crop_mode": "rkrc"},
        {"auto_augment": "augmix-m5-w2", "train_crop_mode": "rkrr"},
    ],
)
def test_timms_training_pipelines_have_its_distribution(photos, image, options):
    theirs = pytest.importorskip("timm.data").create_transform(24, is_training=True, **options)
    assert python_steps(photos, theirs) == []
    assert_same_distribution(theirs, image, 200)


def test_albumentations_is_seeded_by_the_draw(photos, image, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    library = pytest.importorskip("albumentations")
    flip = library.HorizontalFlip(p=1)
    np.testing.assert_array_equal(T.convert(flip)(image), np.asarray(image)[:, ::-1])
    theirs = library.Compose([library.RandomCrop(9, 9), library.GaussNoise(p=1), library.OneOf([flip])])
    state = theirs.py_random.getstate()
    steps = [T.CenterCrop(40), theirs, T.ToTensor()]
    one, other = Loader(photos, steps, workers=1), Loader(photos, steps, workers=4, batch_size=5)
    epochs = [images_of(one), images_of(one)]
    np.testing.assert_array_equal([images_of(other), images_of(other)], epochs)
    assert len({each.tobytes() for epoch in epochs for each in epoch}) == 48
    assert theirs.py_random.getstate() == state
