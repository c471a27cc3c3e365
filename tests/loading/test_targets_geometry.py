"""Masks, boxes and points go where torchvision v2 takes its tv_tensors."""

import io

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
tv_tensors = pytest.importorskip("torchvision.tv_tensors")
F = v2.functional

SIZES = [(37, 53), (64, 41), (48, 48)]
FILL = 255
FIELDS = ("image", hr.Mask("mask", fill=FILL), hr.Boxes("boxes"), hr.Points("points"), "matrix")


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


def make_row(height, width):
    random = np.random.default_rng(height)
    corners = np.sort(random.uniform(0, (width, height), (6, 2, 2)), axis=1)
    return {
        "image": png(random.integers(0, 256, (height, width, 3), np.uint8)),
        "mask": random.integers(1, 200, (height, width), np.uint8),
        "boxes": corners.reshape(6, 4).tolist(),
        "points": corners[:, 0].tolist(),
    }


ROWS = [make_row(*size) for size in SIZES]


def loaded(steps, seed=0):
    table = {name: [png(row[name]) if name == "mask" else row[name] for row in ROWS] for name in ROWS[0]}
    with hr.Loader(table, steps, fields=FIELDS, ragged=True, workers=1, seed=seed) as loader:
        [batch] = loader
    return zip(ROWS, *batch, strict=True)


def wrapped(row):
    size = row["mask"].shape
    boxes = tv_tensors.BoundingBoxes(row["boxes"], format="XYXY", canvas_size=size, dtype=torch.float32)
    points = tv_tensors.KeyPoints(row["points"], canvas_size=size, dtype=torch.float32)
    return tv_tensors.Mask(row["mask"]), boxes, points


def check(ours, theirs, wrong_share=0.0, distance=1e-3):
    """torchvision warps in single precision, so a pixel that falls on a border may go either way."""
    assert ours[0].shape == theirs[0].shape
    assert np.mean(ours[0] != theirs[0].numpy()) <= wrong_share
    for own, other in zip(ours[1:], theirs[1:], strict=True):
        assert own.dtype == np.float32
        np.testing.assert_allclose(own, other.numpy(), atol=distance)


EXACT = {
    "shrink": lambda t: [t.Resize((19, 23))],
    "grow": lambda t: [t.Resize((101, 77), interpolation=3)],
    "shorter side": lambda t: [t.Resize(30, max_size=40)],
    "flips": lambda t: [t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1)],
    "flip, resize": lambda t: [t.RandomHorizontalFlip(1), t.Resize((25, 70))],
    "resize, flip": lambda t: [t.Resize((25, 70)), t.RandomHorizontalFlip(1)],
    "two resizes": lambda t: [t.Resize((25, 70)), t.Resize((44, 31))],
    "crop": lambda t: [t.CenterCrop((20, 31))],
    "crop, pad": lambda t: [t.CenterCrop(16), t.Pad([3, 9, 20, 1], fill=FILL)],
    "negative pad": lambda t: [t.Pad([-3, 2, 5, -7], fill=FILL), t.RandomVerticalFlip(1)],
    "shortest size": lambda t: [t.RandomShortestSize(29, 35)],
    "scale jitter": lambda t: [t.ScaleJitter((60, 60), (1.3, 1.3))],
    "choice": lambda t: [t.RandomApply([t.Resize((9, 14)), t.RandomVerticalFlip(1)], p=1)],
    "colours": lambda t: [t.ColorJitter(0.5), t.Resize((30, 30)), t.GaussianBlur(3), t.RandomInvert(1)],
}
WARPS = {
    "rotation": lambda t: [t.RandomRotation((31, 31), fill=FILL)],
    "about a point": lambda t: [t.RandomRotation((-70, -70), center=(10, 21), fill=FILL)],
    "affine": lambda t: [t.RandomAffine((12, 12), None, (1.2, 1.2), (9, 9, -5, -5), fill=FILL)],
    "between others": lambda t: [
        t.Resize((60, 45)),
        t.RandomRotation((20, 20), fill=FILL),
        t.RandomHorizontalFlip(1),
        t.RandomRotation((-55, -55), fill=FILL),
        t.CenterCrop(33),
    ],
}


@pytest.mark.parametrize("name", [*EXACT, *WARPS])
def test_steps_with_fixed_parameters(name):
    make = (EXACT | WARPS)[name]
    for row, image, *ours, _ in loaded(make(T)):
        _, *theirs = v2.Compose(make(v2))(Image.open(io.BytesIO(row["image"])), *wrapped(row))
        assert image.shape[:2] == ours[0].shape
        check(ours, theirs, 0.002 if name in WARPS else 0)


def test_an_expanding_rotation():
    """torchvision centres the picture on the larger canvas, but puts the boxes against its corner."""
    for row, _, *ours, _ in loaded(T.RandomRotation((25, 25), expand=True)):
        check(ours, [F.rotate(each, 25, expand=True, fill=FILL) for each in wrapped(row)], 0.002, distance=1)


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
def test_a_mask_is_padded_as_its_image(mode):
    for row, _, mask, _, points, _ in loaded(T.Pad([4, 5, 6, 7], padding_mode=mode)):
        np.testing.assert_array_equal(mask, F.pad(wrapped(row)[0], [4, 5, 6, 7], padding_mode=mode))
        np.testing.assert_allclose(points, np.add(row["points"], (4, 5)), atol=1e-3)


@pytest.mark.parametrize(
    "step",
    [
        T.RandomCrop(30),
        T.RandomCrop(50, padding=3, pad_if_needed=True),
        T.CenterCrop(57),
        T.RandomZoomOut(p=1),
        T.RandomAffine(0, translate=(0.4, 0.4)),
    ],
    ids=repr,
)
def test_random_windows(step):
    for row, image, *ours, matrix in loaded(step):
        left, top = np.round(matrix[:2, 2]).astype(int).tolist()
        (height, width), margin = image.shape[:2], 200
        padded = [F.pad(each, [margin], fill=FILL) for each in wrapped(row)]
        check(ours, [F.crop(each, margin - top, margin - left, height, width) for each in padded])


@pytest.mark.parametrize("seed", range(3))
def test_a_random_resized_crop(seed):
    for row, _, *ours, matrix in loaded(T.RandomResizedCrop(40), seed):
        corners = np.linalg.inv(matrix) @ [[0, 40], [0, 40], [1, 1]]
        (left, right), (top, bottom), _ = np.round(corners).astype(int).tolist()
        box = top, left, bottom - top, right - left
        check(ours, [F.resized_crop(each, *box, size=[40, 40]) for each in wrapped(row)])


def test_a_random_perspective():
    for row, _, *ours, matrix in loaded(T.RandomPerspective(p=1)):
        inverse = np.linalg.inv(matrix)
        coefficients = (inverse / inverse[2, 2]).ravel()[:8].tolist()
        theirs = [
            F.perspective(each, None, None, fill=FILL, coefficients=coefficients) for each in wrapped(row)
        ]
        check(ours, theirs, 0.005, distance=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_mask_makes_the_draws_of_its_image(seed):
    mask = ROWS[0]["mask"]
    table = {"image": [png(mask)] * 8, "mask": [png(mask)] * 8}
    views = T.Views([[T.RandomCrop(20, padding=4)], [T.RandomVerticalFlip(), T.RandomRotation(40)]])
    steps = [T.RandomHorizontalFlip(), T.RandomCrop(31), views]
    with hr.Loader(table, steps, fields=("image", hr.Mask("mask")), seed=seed, workers=2) as loader:
        [(images, masks)] = loader
    for view, own in zip(images, masks, strict=True):
        assert np.mean(view[..., 0] != own) < 0.001
