"""The reference is torchvision's, and the search finds the crop that was made."""

import random

import numpy as np
import pytest

from headrace._suites.loader.checks import reference
from headrace._suites.loader.checks.crop_search import find_crop
from headrace._suites.loader.recipes import Box, random_crop, shorter_side

SHAPES = [(500, 375), (333, 500), (501, 334), (256, 259), (257, 256), (100, 731), (1, 1)]


@pytest.fixture(scope="module")
def transforms():
    return pytest.importorskip("torchvision.transforms")


@pytest.fixture(scope="module")
def picture(photo_files):
    return reference.decode(photo_files[1])


@pytest.mark.parametrize("size", [224, 97])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_evaluation_reference_equals_torchvision(transforms, picture, shape, size):
    picture = picture.resize(shape)
    expected = transforms.CenterCrop(size)(transforms.Resize(shorter_side(size))(picture))
    np.testing.assert_array_equal(reference.evaluation_image(picture, size), expected)


def test_the_training_reference_equals_torchvision(transforms, picture):
    expected = transforms.functional.hflip(
        transforms.functional.resized_crop(picture, 7, 31, 180, 150, [96, 96])
    )
    crop = reference.Crop(Box(31, 7, 181, 187), flipped=True)
    np.testing.assert_array_equal(reference.training_image(picture, 96, crop), expected)


@pytest.mark.parametrize("shape", [(500, 375), (100, 731)])
def test_random_crops_follow_torchvisions_distribution(transforms, picture, shape):
    from scipy.stats import ks_2samp

    pytest.importorskip("torch").manual_seed(0)
    picture, rng, draw = picture.resize(shape), random.Random(0), transforms.RandomResizedCrop(1)
    theirs = np.array([draw.get_params(picture, draw.scale, draw.ratio) for _ in range(1000)])
    boxes = [random_crop(*shape, rng) for _ in range(1000)]
    ours = np.array([(box.top, box.left, box.bottom - box.top, box.right - box.left) for box in boxes])
    assert ks_2samp(ours, theirs).pvalue.min() > 0.001


@pytest.mark.parametrize(("shape", "size"), [(None, 224), (None, 48), ((40, 32), 224), ((2000, 150), 224)])
def test_the_search_recovers_the_exact_crop(photo_files, shape, size):
    rng = random.Random(size)
    for file in photo_files[:6]:
        picture = reference.decode(file)
        picture = picture.resize(shape or picture.size)
        crop = reference.Crop(random_crop(*picture.size, rng), flipped=rng.random() < 0.5)
        assert find_crop(picture, reference.training_image(picture, size, crop)) == crop
