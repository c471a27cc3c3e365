"""Several views of each image, and ragged batches."""

import io

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

CROP, SMALL = T.RandomResizedCrop(16), T.RandomResizedCrop(8)


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


NOISE = [np.random.default_rng(n).integers(0, 256, (30 + n, 40, 3), np.uint8) for n in range(6)]
TABLE = {"image": list(map(png, NOISE))}


def first(steps, **options):
    with hr.Loader(TABLE, steps, **{"fields": ("image",), "workers": 2, **options}) as loader:
        return next(iter(loader))[0]


def add_noise(image, rng):
    return image + rng.integers(0, 256, image.shape, np.uint8)


@pytest.mark.parametrize("view", [CROP, [CROP, add_noise], [add_noise, CROP], T.Compose([CROP])])
def test_each_view_has_its_own_seeded_draws(view):
    views = first(T.Views([view, view, SMALL]))
    assert type(views) is list
    assert [each.shape for each in views] == [(6, 16, 16, 3)] * 2 + [(6, 8, 8, 3)]
    np.testing.assert_array_equal(views[0], first(view))
    assert (views[0] != views[1]).any(axis=(1, 2, 3)).all()
    np.testing.assert_equal(first(T.Views([view, view, SMALL]), workers=1), views)
    assert (first(T.Views([view, view]), seed=1)[1] != views[1]).any()


@pytest.mark.parametrize("before", [[CROP, T.ColorJitter(0.9)], [CROP, add_noise, T.RandomHorizontalFlip()]])
def test_steps_before_are_shared_and_steps_after_apply_to_each(before):
    plain, flipped, cut = first([*before, T.Views([[], T.RandomVerticalFlip(1), SMALL]), T.ToTensor()])
    assert (plain.dtype, plain.shape, cut.shape) == (np.float32, (6, 3, 16, 16), (6, 3, 8, 8))
    np.testing.assert_allclose(flipped, plain[:, :, ::-1], atol=1e-6)


def test_a_step_that_works_in_place_spoils_no_other_view():
    def blacken(image):
        image[:] = 0
        return image

    for before in ([CROP], [CROP, np.copy]):
        black, plain = first([*before, T.Views([blacken, []])])
        assert not black.any()
        np.testing.assert_array_equal(plain, first(CROP))


def test_all_views_come_from_one_read():
    with hr.Loader(TABLE, T.Views([CROP] * 5), fields=("image",)) as loader:
        list(loader)
        assert loader.stats().bytes_read == sum(map(len, TABLE["image"]))


def test_views_of_torchvision():
    v2 = pytest.importorskip("torchvision.transforms.v2")
    view = v2.Compose([v2.RandomResizedCrop(16), v2.Lambda(lambda image: image.rotate(180))])
    turned, other = first(T.Views([view, v2.RandomResizedCrop(8)]))
    np.testing.assert_array_equal(turned, first(CROP)[:, ::-1, ::-1])
    assert other.shape == (6, 8, 8, 3)


@pytest.mark.parametrize("steps", [[], [np.copy]])
def test_ragged_images_keep_their_sizes(steps):
    images = first(steps, ragged=True)
    assert type(images) is list
    np.testing.assert_equal(images, NOISE)
    with pytest.raises(ValueError, match="ragged=True"):
        first(steps)


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("python", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"drop_last": True}, {"world_size": 2, "rank": 0}, {"world_size": 2, "rank": 1, "shuffle": True}],
    ids=str,
)
def test_all_fields_stay_in_line_when_samples_move(options, python, ragged):
    bad, numbers = {1, 4, 8, 10, 12, 14, 17}, range(23)
    table = {
        "image": [b"bad" if n in bad else png(np.full((12, 12), n, np.uint8)) for n in numbers],
        "mask": [png(np.full((12, 12), n, np.uint8)) for n in numbers],
        "points": [[[1.0, 1.0]] * n for n in numbers],
    }
    fields = {"x": "image", "y": hr.Mask("mask"), "p": hr.Points("points"), "m": "matrix", "i": "index"}
    steps = T.Views([CROP, [SMALL, *[T.Photometric(np.copy)] * python]])
    options = {"batch_size": 4, "on_error": "skip", "ragged": ragged, "fields": fields, **options}
    with hr.Loader(table, steps, **options) as loader:
        batches = list(loader)
    assert len(batches) >= 3
    for batch in batches:
        index = batch["i"].tolist()
        assert bad.isdisjoint(index)
        for view, side in enumerate([16, 8]):
            assert type(batch["x"][view]) is type(batch["y"][view]) is (list if ragged else np.ndarray)
            assert [np.unique(each).item() for each in batch["x"][view]] == index
            assert [np.unique(each).item() for each in batch["y"][view]] == index
            assert {each.shape for each in batch["y"][view]} == {(side, side)}
            assert list(map(len, batch["p"][view])) == index
            for points, matrix in zip(batch["p"][view], batch["m"][view], strict=True):
                assert np.allclose(points, (matrix @ [1, 1, 1])[:2], atol=1e-4)


def test_lists_hold_tensors_for_torch():
    torch = pytest.importorskip("torch")
    table = {**TABLE, "mask": [png(each[..., 0]) for each in NOISE], "boxes": ["[]", "[[1, 2, 3, 4]]"] * 3}
    fields = ("image", hr.Mask("mask"), hr.Boxes("boxes"))
    with hr.Loader(table, T.Views([[], CROP]), fields=fields, ragged=True, output="torch") as loader:
        [batch] = loader
    for field, dtype in zip(batch, [torch.uint8, torch.int64, torch.float32], strict=True):
        assert [[each.dtype for each in view] for view in field] == [[dtype] * 6] * 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: T.Views([]), "at least one"),
        (lambda: T.Views([T.Views([CROP])]), "cannot hold Views"),
        (lambda: [T.Views([CROP]), T.Views([CROP])], "twice"),
        (lambda: [T.ToTensor(), T.Views([CROP])], "after Views"),
    ],
)
def test_unclear_views_are_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        first(make())


def test_views_of_one_array():
    views = T.Views([CROP, CROP])
    one, other = views(NOISE[0], seed=3)
    assert (one != other).any()
    np.testing.assert_equal(views(NOISE[0], seed=3), [one, other])
