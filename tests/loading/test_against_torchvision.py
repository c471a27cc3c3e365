"""Each transform, on one array and at fixed parameters, against torchvision."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from headrace import transforms as T

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
F = v2.functional
FILTERS = {name: v2.InterpolationMode(name) for name in ("nearest", "bilinear", "bicubic")}
FILL = (200, 30, 90)


def photo(height=75, width=101):
    """Smooth, with edges and grain, and short of the full range."""
    random = np.random.default_rng([height, width])
    coarse = Image.fromarray(random.integers(20, 220, (6, 7, 3), np.uint8))
    image = np.array(coarse.resize((width, height), Image.Resampling.BICUBIC), float)
    image[height // 3 : height // 2, : width // 2] *= 0.4
    return (image + random.normal(0, 4, image.shape)).clip(5, 240).astype(np.uint8)


def theirs(function, image, *arguments, **options):
    return np.asarray(function(Image.fromarray(image), *arguments, **options))


def gap(ours, expected):
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    return np.abs(ours.astype(float) - expected)


def assert_same_warp(ours, expected, interpolation):
    """A sample that falls within rounding of a pixel's border may land on either side of it."""
    assert (gap(ours, expected).max(axis=2) > (interpolation != "nearest")).mean() < 0.01


sizes = st.tuples(st.integers(1, 70), st.integers(1, 140))


@pytest.fixture(autouse=True, params=["", "scalar"])
def _isa(request, monkeypatch):
    monkeypatch.setenv("HEADRACE_ISA", request.param)


EXACT = [
    ("RandomHorizontalFlip", {"p": 1}),
    ("RandomVerticalFlip", {"p": 1}),
    ("RandomVerticalFlip", {"p": 0}),
    ("CenterCrop", {"size": (31, 40)}),
    ("Pad", {"padding": 3, "fill": FILL}),
    ("Pad", {"padding": 1, "fill": (123.675, 116.28, 103.53)}),
    ("Pad", {"padding": (5, 0), "padding_mode": "edge"}),
    ("Pad", {"padding": (1, 90, 3, 4), "padding_mode": "reflect"}),
    ("Pad", {"padding": (150, 2, 3, 4), "padding_mode": "symmetric"}),
    ("Grayscale", {"num_output_channels": 3}),
    ("RandomPosterize", {"bits": 3, "p": 1}),
    ("RandomSolarize", {"threshold": 100.5, "p": 1}),
    ("ColorJitter", {"brightness": (1.5, 1.5)}),
    ("ColorJitter", {"contrast": (0.25, 0.25)}),
    ("ColorJitter", {"saturation": (1.75, 1.75)}),
    ("RandomRotation", {"degrees": (90, 90), "expand": True}),
    ("RandomRotation", {"degrees": (180, 180)}),
]


@pytest.mark.parametrize(("name", "options"), EXACT)
@settings(max_examples=8)
@given(size=sizes)
def test_the_same_bytes(name, options, size):
    image = photo(*size)
    assert gap(getattr(T, name)(**options)(image), theirs(getattr(v2, name)(**options), image)).max() == 0


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_negative_padding_crops(mode):
    options = {"padding": (-90, 2, 30, -5), "padding_mode": mode}
    assert gap(T.Pad(**options)(photo()), theirs(v2.Pad(**options), photo())).max() == 0


def test_one_grey_channel():
    ours = T.Compose([T.Grayscale(), T.ToTensor(), T.Normalize(0.5, 0.2)])(photo())
    expected = F.normalize(F.pil_to_tensor(F.rgb_to_grayscale(Image.fromarray(photo()))) / 255, [0.5], [0.2])
    assert gap(ours, expected.numpy()).max() < 1e-5


@pytest.mark.parametrize("hue", [-0.5, -0.13, 0.02, 0.31, 0.5])
def test_hue_is_that_of_tensors(hue):
    image = np.random.default_rng(0).integers(0, 256, (60, 70, 3), np.uint8)
    expected = F.adjust_hue(torch.from_numpy(image).permute(2, 0, 1), hue).permute(1, 2, 0).numpy()
    assert gap(T.ColorJitter(hue=(hue, hue))(image), expected).max() <= 1


def test_jitter_takes_every_order():
    steps = [(F.adjust_brightness, 1.75), (F.adjust_contrast, 2.5), (F.adjust_saturation, 3)]
    expected = set()
    for order in itertools.permutations(steps):
        image = photo()
        for function, factor in order:
            image = theirs(function, image, factor)
        expected.add(image.tobytes())
    jitter = T.ColorJitter((1.75, 1.75), (2.5, 2.5), (3, 3))
    assert {jitter(photo(), seed=seed).tobytes() for seed in range(60)} == expected


@pytest.mark.parametrize(("kernel", "sigma"), [(3, 0.1), (5, 1.3), ((9, 3), 2), (23, 2), (1, 1), (101, 40)])
def test_blur(kernel, sigma):
    assert (
        gap(T.GaussianBlur(kernel, sigma)(photo()), theirs(v2.GaussianBlur(kernel, sigma), photo())).max()
        <= 1
    )


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandomRotation", {"degrees": (31, 31)}),
        ("RandomRotation", {"degrees": (-100, -100), "expand": True}),
        ("RandomRotation", {"degrees": (12, 12), "center": (10, 50)}),
        ("RandomAffine", {"degrees": (20, 20), "scale": (0.7, 0.7), "shear": (10, 10, -25, -25)}),
        ("RandomAffine", {"degrees": 0, "scale": (1.9, 1.9), "shear": (7, 7), "center": (3, 4)}),
    ],
)
def test_warps(name, options, interpolation):
    expected = theirs(getattr(v2, name)(**options, interpolation=FILTERS[interpolation], fill=FILL), photo())
    assert_same_warp(
        getattr(T, name)(**options, interpolation=interpolation, fill=FILL)(photo()), expected, interpolation
    )


def places(height, width):
    """An image whose red and green are each pixel's x and y, and whose blue is never the fill."""
    y, x = np.mgrid[:height, :width]
    return np.stack([x, y, np.full_like(x, 255)], axis=2).astype(np.uint8)


def test_translation_is_by_whole_pixels_within_its_bounds():
    step, shifts = T.RandomAffine(0, translate=(0.1, 0.05), fill=FILL), set()
    for seed in range(150):
        x, y, _ = step(places(40, 40), seed=seed)[20, 20].tolist()
        shifts.add(shift := (20 - x, 20 - y))
        expected = theirs(F.affine, photo(40, 40), 0, list(shift), 1, [0, 0], fill=FILL)
        assert gap(step(photo(40, 40), seed=seed), expected).max() == 0
    assert [set(axis) for axis in zip(*shifts, strict=True)] == [set(range(-4, 5)), set(range(-2, 3))]


@pytest.mark.parametrize("seed", range(4))
def test_perspective(seed):
    """The corners that were drawn are found from where an image of places ends up."""
    height, width = 200, 240
    moved = T.RandomPerspective(0.5, p=1, interpolation="nearest")(places(height, width), seed=seed)
    y, x = np.nonzero(moved[..., 2])
    (u, v), x, y = moved[y, x, :2].T + 0.5, x + 0.5, y + 0.5
    one, zero = np.ones_like(u), np.zeros_like(u)
    rows = [[u, v, one, zero, zero, zero, -x * u, -x * v], [zero, zero, zero, u, v, one, -y * u, -y * v]]
    forward = np.append(np.linalg.lstsq(np.hstack(rows).T, np.hstack([x, y]))[0], 1).reshape(3, 3)
    start = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
    end = [np.rint(point[:2] / point[2]).astype(int).tolist() for point in (forward @ [*c, 1] for c in start)]
    assert np.all(np.abs(np.subtract(start, end)) <= [width // 4, height // 4])
    for name, mode in FILTERS.items():
        ours = T.RandomPerspective(0.5, 1, name, FILL)(photo(height, width), seed=seed)
        assert_same_warp(ours, theirs(F.perspective, photo(height, width), start, end, mode, FILL), name)


@pytest.mark.parametrize(
    "options",
    [
        {"size": (4, 5)},
        {"size": (6, 7), "padding": (1, 2), "padding_mode": "reflect"},
        {"size": (4, 6), "padding": (-3, -1, 3, 1), "padding_mode": "reflect"},
        {"size": (4, 7), "padding": (-4, 0, 5, 0), "padding_mode": "symmetric"},
        {"size": (8, 5), "pad_if_needed": True, "fill": FILL},
    ],
)
def test_random_crop_has_torchvisions_outcomes(options):
    torch.manual_seed(0)
    image, ours, reference = photo(6, 7), T.RandomCrop(**options), v2.RandomCrop(**options)
    expected = {theirs(reference, image).tobytes() for _ in range(200)}
    assert {ours(image, seed=seed).tobytes() for seed in range(200)} == expected


def test_erased_boxes_are_distributed_as_torchvisions():
    def boxes(erase):
        masks = (np.asarray(erase(seed))[0] == 7 for seed in range(1500))
        return np.array(
            [(mask.any(0).sum(), mask.any(1).sum(), mask.any(0).argmax(), mask.any()) for mask in masks]
        )

    torch.manual_seed(0)
    image, ours, reference = (
        np.zeros((3, 30, 60), np.float32),
        T.RandomErasing(value=7),
        v2.RandomErasing(value=7),
    )
    found, expected = (
        boxes(lambda seed: ours(image, seed=seed)),
        boxes(lambda _: reference(torch.from_numpy(image))),
    )
    np.testing.assert_allclose(found.mean(axis=0), expected.mean(axis=0), rtol=0.12)


def outcomes(reference, image, name, level, bins):
    """What torchvision makes of one operation, for either sign. With nearest, shears are full of ties."""
    magnitudes, signed = reference._AUGMENTATION_SPACE[name]
    magnitudes = magnitudes(bins, image.height, image.width)
    magnitude = 0.0 if magnitudes is None else float(magnitudes[level])
    return [
        reference._apply_image_or_video_transform(image, name, amount, FILTERS["bilinear"], reference._fill)
        for amount in {magnitude, -magnitude if signed else magnitude}
    ]


def match(ours, candidates):
    """The name of the closest candidate, which must be the same picture but for rounding."""
    names, images = zip(*candidates, strict=True)
    differences = np.abs(np.stack(images).astype(np.int16) - ours).reshape(len(images), -1)
    best = differences.sum(axis=1).argmin()
    assert (differences[best] > 2).mean() < 0.03, names[best]
    return names[best]


@pytest.mark.parametrize("policy", list(v2.AutoAugmentPolicy))
def test_auto_augment(policy):
    reference, image = v2.AutoAugment(policy, fill=FILL), Image.fromarray(photo(43, 57))
    candidates = []
    for number, pair in enumerate(reference._policies):
        images = [image]
        for name, chance, level in pair:
            done = [result for each in images for result in outcomes(reference, each, name, level, 10)]
            images = images * (chance < 1) + done * (chance > 0)
        candidates += [(number, np.asarray(each)) for each in images]
    ours = T.AutoAugment(policy, "bilinear", FILL)
    assert len({match(ours(image, seed=seed), candidates) for seed in range(200)}) > 15


@pytest.mark.parametrize(
    ("name", "options", "levels"),
    [
        ("RandAugment", {"num_ops": 1, "magnitude": 20}, [20]),
        ("TrivialAugmentWide", {"num_magnitude_bins": 4}, range(4)),
    ],
)
def test_unlearnt_policies(name, options, levels):
    reference, image = getattr(v2, name)(**options, fill=FILL), Image.fromarray(photo(43, 57))
    candidates = [
        (operation, np.asarray(result))
        for operation, level in itertools.product(reference._AUGMENTATION_SPACE, levels)
        for result in outcomes(reference, image, operation, level, reference.num_magnitude_bins)
    ]
    ours = getattr(T, name)(**options, interpolation="bilinear", fill=FILL)
    counts = Counter(match(ours(image, seed=seed), candidates) for seed in range(280))
    assert counts.keys() == reference._AUGMENTATION_SPACE.keys()


@pytest.mark.parametrize("size", [(75, 101), (101, 75), (30, 30), (7, 50)])
def test_resize_by_the_longer_side(size):
    image, options = photo(*size), {"size": None, "max_size": 60}
    ours = T.Resize(**options, interpolation=T.InterpolationMode.NEAREST)(image)
    assert gap(ours, theirs(v2.Resize(**options, interpolation=FILTERS["nearest"]), image)).max() == 0


def test_interpolation_modes_are_torchvisions():
    assert {m.name: m.value for m in T.InterpolationMode} == {m.name: m.value for m in v2.InterpolationMode}


def test_a_very_wide_blur_does_not_overflow_beside_white():
    image = np.full((160, 8, 3), 255, np.uint8)
    image[:, ::3] = 200
    expected = theirs(v2.GaussianBlur((3, 301), 200), image)
    assert gap(T.GaussianBlur((3, 301), 200)(image), expected).max() <= 2
