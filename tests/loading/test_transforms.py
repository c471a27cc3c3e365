"""The fused transforms against torchvision on PIL images."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from headrace import Loader
from headrace import transforms as T

FILTERS = ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]


@pytest.fixture(scope="module")
def vision():
    return pytest.importorskip("torchvision.transforms")


@pytest.fixture
def apply(tmp_path, encode):
    """Runs steps through the Loader. Returns its output, and the picture as Pillow decodes it."""

    def run(picture, steps, format="JPEG"):
        path = tmp_path / "picture.img"
        path.write_bytes(encode(picture, format, quality=95))
        with Loader(path, steps, workers=1) as loader:
            [(images, _)] = loader
        return images[0], Image.open(path).convert("RGB")

    return run


def assert_close(actual, expected, most=2, mean=0.4):
    assert actual.shape == np.shape(expected)
    error = np.abs(actual.astype(int) - np.asarray(expected))
    assert error.max() <= most
    assert error.mean() < mean or error.size < 1000  # A few pixels have no meaningful mean.


@pytest.mark.parametrize("name", FILTERS)
@settings(max_examples=40)
@given(source=st.tuples(st.integers(1, 400), st.integers(4, 300)), to=st.tuples(*[st.integers(1, 150)] * 2))
def test_resize_matches_pillow(isa, apply, picture, name, source, to):
    actual, decoded = apply(picture(*source), [T.Resize(to, name)])
    assert_close(
        actual, decoded.resize(to[::-1], Image.Resampling[name.upper()]), 0 if name == "nearest" else 2
    )


@pytest.mark.parametrize("reduction", [4.4, 4.6, 4.7, 5, 17, 300])
def test_strong_reductions(isa, apply, picture, reduction):
    actual, decoded = apply(
        picture(int(20 * reduction), 120), [T.Resize((24, 20)), T.RandomHorizontalFlip(1)]
    )
    assert_close(actual[:, ::-1], decoded.resize((20, 24), Image.Resampling.BILINEAR))


sizes = st.integers(1, 90) | st.tuples(st.integers(1, 90), st.integers(1, 90))
exact_steps = st.one_of(
    st.tuples(st.just("CenterCrop"), st.tuples(sizes)),
    st.tuples(st.just("RandomHorizontalFlip"), st.tuples(st.sampled_from([0, 1, 1]))),
    st.tuples(st.just("Resize"), st.tuples(st.tuples(st.integers(1, 90), st.integers(1, 90)), st.just(0))),
)


def build(module, steps):
    return [getattr(module, name)(*arguments) for name, arguments in steps]


@settings(max_examples=300)
@given(source=st.tuples(st.integers(1, 120), st.integers(1, 120)), steps=st.lists(exact_steps, max_size=5))
def test_chains_of_crops_pads_flips_and_nearest_resizes_are_exact(isa, vision, apply, picture, source, steps):
    actual, decoded = apply(picture(*source), build(T, steps))
    np.testing.assert_array_equal(actual, vision.Compose(build(vision, steps))(decoded))


@settings(max_examples=100)
@given(
    source=st.tuples(st.integers(20, 300), st.integers(20, 300)),
    before=st.lists(exact_steps, max_size=2),
    size=sizes,
    interpolation=st.sampled_from([2, 3]),
    after=st.lists(exact_steps, max_size=2),
    format=st.sampled_from(["JPEG", "BMP"]),
)
def test_a_resize_among_other_steps(
    vision, apply, picture, source, before, size, interpolation, after, format
):
    steps = [*before, ("Resize", (size, interpolation)), *after]
    actual, decoded = apply(picture(*source), build(T, steps), format)
    assert_close(actual, vision.Compose(build(vision, steps))(decoded), mean=1)


@pytest.mark.parametrize("source", [(500, 375), (333, 500), (257, 256), (100, 131), (1203, 300)])
def test_the_evaluation_recipe(isa, vision, apply, picture, source):
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    steps = [("Resize", (256,)), ("CenterCrop", (224,)), ("ToTensor", ())]
    actual, decoded = apply(picture(*source), [*build(T, steps), T.ImageNetNormalize()])
    expected = vision.Compose([*build(vision, steps), vision.Normalize(mean, std)])(decoded).numpy()
    levels = np.abs(actual - expected) * np.reshape(std, (3, 1, 1)) * 255
    assert actual.dtype == np.float32
    assert levels.max() < 2.01
    assert levels.mean() < 0.4


def test_max_size_and_torchvisions_interpolation_modes(vision, apply, picture):
    arguments = (60, vision.InterpolationMode.BICUBIC, 100)
    actual, decoded = apply(picture(310, 101), [T.Resize(*arguments)])
    assert_close(actual, vision.Resize(*arguments)(decoded))


@pytest.mark.parametrize("width", [1, 7, 33, 64])
def test_floats_are_the_normalised_bytes(isa, folder, jpeg, pillow, width):
    files = {f"{i}.jpg": jpeg(width, 5, seed=i) for i in range(3)}
    steps = [
        T.ToTensor(),
        T.Normalize([0.1, 0.2, 0.3], [1, 2, 4]),
        T.RandomHorizontalFlip(1),
        T.Normalize(0.5, 0.25),
    ]
    [(images, _)] = Loader(folder(files), steps)
    levels = np.stack([pillow(file)[:, ::-1] for file in files.values()])
    expected = ((levels / 255 - [0.1, 0.2, 0.3]) / [1, 2, 4] - 0.5) / 0.25
    np.testing.assert_allclose(images, expected.transpose(0, 3, 1, 2), atol=1e-6)


@pytest.mark.parametrize("source", [20, 60, 150, 190, 500])
@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_resized_floats_are_the_normalised_bytes(isa, folder, jpeg, source, name):
    path = folder({"0.jpg": jpeg(source, 30)})
    resize = T.Resize((21, 48), interpolation=name)  # Rows of whole cache lines have a kernel of their own.
    [(levels, _)] = Loader(path, [resize])
    [(images, _)] = Loader(path, [resize, T.ToTensor(), T.Normalize([0.1, 0.2, 0.3], [1, 2, 4])])
    expected = (levels / 255 - [0.1, 0.2, 0.3]) / [1, 2, 4]
    np.testing.assert_allclose(images, expected.transpose(0, 3, 1, 2), atol=1e-6)


def drawn_boxes(folder, encode, width, height, count, *steps):
    """(top, left, height, width, flipped) of each draw. Pixels hold their own coordinates."""
    y, x = np.mgrid[:height, :width].astype(np.uint8)
    path = folder({"grid.bmp": encode(Image.fromarray(np.dstack([x, y, x])), "BMP")}) / "grid.bmp"
    crop = T.RandomResizedCrop((height, width), interpolation="nearest")
    boxes = []
    for images, _ in Loader([path] * count, [crop, *steps]):
        for image in images.astype(int):
            (first, top, _), (last, bottom, _) = image[0, 0], image[-1, -1]
            boxes.append((top, min(first, last), bottom - top + 1, abs(last - first) + 1, first > last))
    return np.array(boxes)


@pytest.mark.parametrize(("width", "height"), [(200, 150), (90, 250), (250, 24)])
def test_crop_boxes_follow_torchvisions_distribution(vision, folder, encode, width, height):
    pytest.importorskip("torch").manual_seed(0)
    blank = Image.new("RGB", (width, height))
    theirs = np.array(
        [vision.RandomResizedCrop.get_params(blank, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(3000)]
    )
    ours = drawn_boxes(folder, encode, width, height, 3000)
    measures = [
        *(lambda b, i=i: b[:, i] for i in range(4)),
        lambda b: b[:, 2] * b[:, 3],
        lambda b: b[:, 3] / b[:, 2],
    ]
    for measure in measures:
        assert stats.ks_2samp(measure(ours), measure(theirs), method="asymp").pvalue > 0.001


def test_flips_have_their_probability_whatever_the_box(folder, encode):
    boxes = drawn_boxes(folder, encode, 100, 100, 2000, T.RandomHorizontalFlip(0.3))
    assert stats.binomtest(boxes[:, 4].sum(), 2000, 0.3).pvalue > 0.001
    assert all(stats.pearsonr(boxes[:, i], boxes[:, 4]).pvalue > 0.001 for i in range(4))


def test_a_random_crop_of_a_jpeg_is_the_resize_of_that_box(isa, folder, encode, jpeg, pillow):
    file = jpeg(240, 180, "4:2:0", quality=90)
    boxes = drawn_boxes(folder, encode, 240, 180, 40, T.RandomHorizontalFlip())
    path = folder({"a.jpg": file}) / "a.jpg"
    [(images, _)] = Loader([path] * 40, [T.RandomResizedCrop(96), T.RandomHorizontalFlip()], batch_size=40)
    for image, (top, left, height, width, flipped) in zip(images, boxes, strict=True):
        crop = Image.fromarray(pillow(file)[top : top + height, left : left + width])
        assert_close(image[:, ::-1] if flipped else image, crop.resize((96, 96), Image.Resampling.BILINEAR))


def test_a_sliver_is_resized_only_where_it_is_kept(apply):
    actual, _ = apply(Image.new("RGB", (1, 60_000), (10, 20, 30)), [T.Resize(256), T.CenterCrop(224)], "BMP")
    np.testing.assert_array_equal(actual, np.broadcast_to([10, 20, 30], (224, 224, 3)))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: [T.Resize(0)], ValueError, "size must be between 1 and"),
        (lambda: [T.Resize(22.4)], TypeError, "size must be a whole number"),
        (lambda: [T.CenterCrop((1, 2, 3))], ValueError, r"\(height, width\)"),
        (lambda: [T.CenterCrop(60_000)], ValueError, "past the limit"),
        (lambda: [T.Resize(8, "cubic")], ValueError, "interpolation must be one of"),
        (lambda: [T.Resize((8, 8), max_size=9)], ValueError, "max_size needs a single size"),
        (lambda: [T.RandomResizedCrop(8, scale=(1, 0.5))], ValueError, "scale must be"),
        (lambda: [T.RandomResizedCrop(8, ratio=(0, 1))], ValueError, "ratio must be"),
        (lambda: [T.RandomHorizontalFlip(2)], ValueError, "p must be between 0 and 1"),
        (lambda: [T.ToTensor(), T.Normalize(0, (1, 0, 1))], ValueError, "std must not be zero"),
        (lambda: [T.ToTensor(), T.Normalize((0, 1), 1)], ValueError, "mean must be 1 or 3"),
        (lambda: [T.ImageNetNormalize()], ValueError, "put ToTensor before it"),
        (lambda: [T.ToTensor(), T.ToTensor()], ValueError, "twice"),
        (lambda: [T.ToTensor], TypeError, r"write ToTensor\(\.\.\.\)"),
        (lambda: ["resize"], TypeError, "steps from headrace.transforms"),
    ],
)
def test_bad_steps_are_refused_with_the_reason(tmp_path, make, error, message):
    with pytest.raises(error, match=message):
        Loader(tmp_path, make())


def test_antialiasing_cannot_be_turned_off_silently():
    with pytest.warns(UserWarning, match="antialias=False has no effect"):
        T.Resize(8, antialias=False)


@pytest.mark.parametrize(
    "steps", [[T.Pad(1, fill=255)], [T.ImageNetNormalize(), T.RandomRotation(9, fill=-5)]]
)
def test_a_fill_that_no_level_stands_for_is_refused(steps):
    with pytest.raises(ValueError, match="darker than black or brighter than white"):
        T.Compose([T.ToTensor(), steps])(np.zeros((4, 4, 3), np.uint8))


@pytest.mark.filterwarnings("ignore:antialias")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Resize(2, antialias=False), "always antialiases"),
        (lambda: T.RandomResizedCrop(2, antialias=False), "always antialiases"),
        (lambda: T.RandomSolarize(128), "above all that ToTensor gives"),
    ],
)
def test_an_argument_that_would_be_lost_on_floats_is_refused_only_there(make, message):
    image = np.zeros((4, 4, 3), np.uint8)
    assert not T.Compose([make(), T.ToTensor()])(image).any()
    with pytest.raises(ValueError, match=message):
        T.Compose([T.ToTensor(), make()])(image)
