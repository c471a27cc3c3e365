"""Several outputs from one decode, their formats and geometry, and what a draw decides."""

import itertools

import numpy as np
import pytest
from PIL import Image

from headrace import transforms as T
from headrace._loading import _native

CROP = [T.RandomResizedCrop(24), T.RandomHorizontalFlip()]


@pytest.fixture
def files(jpeg, picture, encode):
    """One for each codec, and one for Pillow."""
    return [jpeg(150, 90, "4:2:0"), encode(picture(90, 70), "PNG"), encode(picture(60, 80), "BMP")]


def test_the_first_output_is_what_it_would_be_alone_and_the_others_draw_their_own(run_pool, files):
    [alone] = run_pool(files, CROP).images
    together = run_pool(files, CROP, CROP, CROP)
    np.testing.assert_array_equal(together.images[0], alone)
    assert len({image.tobytes() for images in together.images for image in images}) == 9
    np.testing.assert_array_equal(run_pool(files, [T.CenterCrop(5)], CROP).images[1], together.images[1])
    assert together.counters["fallbacks"] == 1
    assert together.counters["bytes_read"] == sum(map(len, files))


def test_each_output_is_the_crop_that_its_geometry_names(run_pool, files, pillow):
    loaded = run_pool(files, [T.RandomCrop((9, 14))], [T.RandomCrop((30, 7))])
    for images, (sizes, matrices) in zip(loaded.images, loaded.geometries, strict=True):
        for file, image, size, matrix in zip(files, images, sizes, matrices, strict=True):
            assert tuple(size) == pillow(file).shape[:2]
            (x, y), (height, width) = (-matrix[:2, 2]).astype(int), image.shape[:2]
            np.testing.assert_array_equal(image, pillow(file)[y : y + height, x : x + width])


def test_an_output_that_works_in_place_spoils_no_other(run_pool, files, pillow):
    steps = [T.CenterCrop(40), T.RandomSolarize(0, p=1)]
    first, second, third = run_pool(files, steps, steps[:1], steps).images
    np.testing.assert_array_equal(second, [steps[0](pillow(file)) for file in files])
    np.testing.assert_array_equal([first, third], [255 - second] * 2)


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomResizedCrop((50, 70), scale=(0.3, 1)), T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
        [T.Resize((70, 60), interpolation="bicubic"), T.RandomHorizontalFlip(), T.CenterCrop((90, 50))],
        [T.RandomCrop(80, padding=9), T.RandomVerticalFlip(), T.Resize(50), T.Pad((3, 8), fill=255)],
        [T.RandomRotation(90, interpolation="bilinear", expand=True), T.Resize((64, 64))],
        [T.RandomHorizontalFlip(), T.RandomPerspective(0.4, p=1), T.CenterCrop(70)],
    ],
)
def test_the_matrix_takes_a_point_to_where_its_pixel_went(run_pool, encode, steps):
    y, x = np.mgrid[:100, :120]
    ramps = np.dstack([2 * x + 1, 2 * y + 1, np.full_like(x, 100)]).astype(np.uint8)  # Twice each centre.
    loaded = run_pool([encode(Image.fromarray(ramps), "PNG")] * 8, steps)
    for image, matrix in zip(loaded.images[0], loaded.geometries[0][1], strict=True):
        rows, columns = np.nonzero(image[..., 2] == 100)  # Not the padding.
        moved = matrix @ [*(image[rows, columns, :2].T / 2), np.ones(len(rows))]
        misses = moved[:2] / moved[2] - [columns + 0.5, rows + 0.5]
        assert len(rows) > 500
        assert np.abs(misses).max() < 1
        assert np.abs(misses.mean(axis=1)).max() < 0.3


def test_every_dtype_in_every_layout(run_pool, files, pillow):
    pytest.importorskip("ml_dtypes")
    crop, to_float = (
        _native.CenterCrop(_native.Size(21, 10), [0] * 3, _native.PadMode.constant),
        _native.ToFloat([1, 2, 4], [0, 1, 2]),
    )
    levels = np.array([T.CenterCrop((10, 21))(pillow(file)) for file in files])
    for dtype, layout in itertools.product(_native.Dtype, _native.Layout):
        [images] = run_pool(
            files, _native.Recipe([crop], _native.Format(dtype, layout, to_float), [], 3)
        ).images
        wanted = levels if dtype.name == "uint8" else (levels * [1, 2, 4] + [0, 1, 2]).astype(images.dtype)
        wanted = wanted if layout.name == "hwc" else wanted.transpose(0, 3, 1, 2)
        assert (images.dtype.name, images.flags.c_contiguous) == (dtype.name, layout.name != "channels_last")
        np.testing.assert_array_equal(images, wanted, strict=True)


def test_sizes_need_only_agree_within_an_output_and_a_failure_costs_all_outputs(run_pool, files):
    loaded = run_pool(files, [], [T.RandomCrop(65)])
    assert loaded.sizes == [{0: "150x90", 1: "90x70"}, {}]
    assert list(loaded.causes) == [2]


def test_a_sample_drawn_twice_gets_two_crops_and_one_index(run_pool, files):
    loaded = run_pool(files[:1] * 3, CROP, indexes=[7, 7, 7], keys=[7, 2**63 + 7, 7])
    first, second, third = loaded.images[0]
    assert np.array_equal(first, third)
    assert not np.array_equal(first, second)
    assert loaded.counters["indexed"] == 2
    assert loaded.counters["index_bytes"] == run_pool(files[:1], CROP).counters["index_bytes"]
