"""Masks and boxes under drawn geometry and in other libraries' recipes, and arrays among their steps."""

import io

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
tv_tensors = pytest.importorskip("torchvision.tv_tensors")

CLASS, FILL = 40000, 255
MASK = np.ones((60, 90), np.uint16)
MASK[20:40, 25:50] = CLASS
IMAGE = np.random.default_rng(0).integers(0, 256, (60, 90, 3), np.uint8)


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


def batch_of(steps, *targets):
    row = {"image": png(IMAGE), "mask": png(MASK), "boxes": [[25, 20, 50, 40]]}
    table = {name: [cell] * 12 for name, cell in row.items()}
    with hr.Loader(table, steps, fields=("image", *targets), ragged=True, workers=1) as loader:
        [batch] = loader
    return batch


@pytest.mark.parametrize(
    "step",
    [
        v2.RandomResize(40, 120),
        v2.RandomShortestSize([48, 80], 100),
        v2.ScaleJitter((80, 60), (0.5, 2)),
        v2.RandomZoomOut(p=0.9),
        v2.RandomApply([v2.Pad((3, 5, 7, 9)), v2.RandomRotation(30)]),
        v2.RandomChoice([v2.Resize(100), v2.RandomVerticalFlip(1), v2.CenterCrop(100)]),
        v2.RandomOrder([v2.RandomHorizontalFlip(1), v2.Pad((9, 0, 0, 2)), v2.Resize((80, 50))]),
        v2.RandAugment(1),
        v2.AugMix(),
        T.TimmRandAugment("rand-m5-n1-p1"),
        T.AspectBuckets([(48, 48)], crop="random"),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_box_stays_around_its_mask(step):
    for image, mask, boxes in zip(*batch_of(step, hr.Mask("mask", FILL), hr.Boxes("boxes")), strict=True):
        assert mask.shape == image.shape[:2]
        assert set(np.unique(mask)) <= {1, CLASS, FILL}
        ys, xs = np.nonzero(mask == CLASS)
        np.testing.assert_allclose(boxes, [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]], atol=1.5)


@pytest.mark.parametrize("fill", [{tv_tensors.Mask: FILL, "others": 0}, {"others": FILL}, FILL])
@pytest.mark.parametrize(
    "around", [lambda step: step, lambda step: v2.RandomApply([step], 1), lambda step: T.Views([step])]
)
def test_their_fill_for_masks_is_not_dropped(fill, around):
    steps = around(v2.Pad(2, fill=fill))
    with pytest.raises(ValueError, match=r"write hr.Mask\('mask', fill=255\)"):
        batch_of(steps, hr.Mask("mask"))
    assert np.ravel(batch_of(steps, hr.Mask("mask", fill=FILL))[1])[0] == FILL


@pytest.mark.parametrize("fill", [{tv_tensors.Mask: 0, "others": 128}, (124, 116, 104)])
def test_a_fill_for_images_leaves_masks_alone(fill):
    assert batch_of(v2.Pad(2, fill=fill), hr.Mask("mask"))[1][0][0, 0] == 0


@pytest.mark.parametrize(
    "step",
    [v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes(), T.Photometric(v2.ConvertBoundingBoxFormat("CXCYWH"))],
)
def test_their_steps_on_boxes_are_refused(step):
    with pytest.raises(ValueError, match="needs the boxes"):
        batch_of(step, hr.Boxes("boxes"))


def test_v2s_usual_ending_may_follow_a_python_step():
    steps = [T.Photometric(np.invert), v2.ToImage(), v2.ToDtype(torch.float32), v2.ToPureTensor()]
    images, masks = batch_of(steps, hr.Mask("mask"))
    np.testing.assert_array_equal(images[0], ~IMAGE.transpose(2, 0, 1))
    np.testing.assert_array_equal(masks[0], MASK)


def test_a_step_after_timms_to_numpy_gets_an_array():
    timm = pytest.importorskip("timm.data.transforms")
    theirs = v2.Compose([v2.CenterCrop(30), timm.ToNumpy(), torch.from_numpy, v2.CenterCrop(20)])
    np.testing.assert_array_equal(batch_of(theirs, "size")[0][0], theirs(Image.fromarray(IMAGE)))


def test_to_image_puts_the_channels_of_a_functions_floats_first():
    images, _ = batch_of([lambda image: np.float32(image), v2.ToImage()], "size")
    np.testing.assert_array_equal(images[0], IMAGE.transpose(2, 0, 1))


def test_their_flip_does_not_reverse_the_channels_of_a_functions_floats():
    with pytest.raises(ValueError, match="ToImage or ToTensor before it"):
        batch_of([lambda image: np.float32(image), v2.RandomHorizontalFlip(1)], "size")
