"""A large crop of a JPEG is decoded and resized in bands. That changes no pixel."""

import io

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

CHAINS = {
    "whole": [],
    "flipped": [T.RandomCrop((701, 903)), T.RandomVerticalFlip(1), T.RandomHorizontalFlip(1)],
    "training": [T.RandomResizedCrop(97, scale=(0.8, 1)), T.RandomVerticalFlip(1)],
    "skipped rows": [T.Resize((9, 300), interpolation="nearest")],
    "padded": [T.Resize((150, 333), interpolation="lanczos"), T.CenterCrop((170, 340))],
    "same height": [T.Resize((777, 120))],
    "effect": [T.Resize((800, 1030)), T.RandomInvert(1)],
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory, jpeg):
    """Large JPEGs, and their pixels as Pillow decodes them, in a format that is always read whole."""
    jpegs, bitmaps = tmp_path_factory.mktemp("jpegs"), tmp_path_factory.mktemp("bitmaps")
    for i, sampling in enumerate(["4:4:4", "4:2:2", "4:2:0", "4:4:0", "grey", "4:2:0"]):
        file = jpeg(1021 - i, 777, sampling, i, restart_marker_blocks=7 if i == 5 else 0)
        (jpegs / f"{i}.jpg").write_bytes(file)
        Image.open(io.BytesIO(file)).save(bitmaps / f"{i}.bmp")
    return jpegs, bitmaps


@pytest.mark.parametrize("name", CHAINS)
def test_a_large_jpeg_gives_what_its_decoded_pixels_give(folders, name):
    def load(folder):
        with hr.Loader(folder, batch_size=1, transform=CHAINS[name], shuffle=False, seed=3) as loader:
            return [np.array(batch[0]) for batch in loader]

    from_jpegs, from_bitmaps = map(load, folders)
    assert len(from_jpegs) == 6
    for ours, expected in zip(from_jpegs, from_bitmaps, strict=True):
        np.testing.assert_array_equal(ours, expected)
