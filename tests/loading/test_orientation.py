"""`exif_orientation`."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from headrace import Loader
from headrace import transforms as T


def exif(orientation, endian="<"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x010F], tags[0x0112] = "a camera", orientation
    return tags.tobytes()


def upright(file):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB"))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_all_orientations_as_pillow_turns_them(folder, picture, encode, pillow, format):
    files = {
        f"{orientation}-{i}.jpg": encode(picture(40, 24), format, exif=exif(orientation, endian))
        for orientation in range(1, 9)
        for i, endian in enumerate("<>")
    }
    for asked, reference in [(True, upright), (False, pillow)]:
        loader = Loader(folder(files), batch_size=1, fields=("image", "key"), exif_orientation=asked)
        for (image,), (key,) in loader:
            np.testing.assert_array_equal(image, reference(files[key]))
        if format == "JPEG":
            assert loader.stats().fallbacks == (14 if asked else 0)


def test_it_comes_before_the_transform_and_may_be_in_xmp(tar, jpeg):
    file = jpeg(40, 24, xmp=b'<rdf:Description tiff:Orientation="6"/>')
    [((image,), _)] = Loader(tar({"a.jpg": file}, mode="w:gz"), T.CenterCrop((30, 20)), exif_orientation=True)
    np.testing.assert_array_equal(image, upright(file)[5:35, 2:22])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_metadata_spoils_no_picture(folder, jpeg, pillow):
    tags, random = exif(1), np.random.default_rng(0)
    damaged = [tags[:length] for length in range(6, len(tags))]
    damaged += [tags[:length] + random.bytes(40) for length in range(6, 18)] + [exif(0), exif(9)]
    root = folder({f"{i}.jpg": jpeg(16, 8, exif=each) for i, each in enumerate(damaged)})
    for images, _ in Loader(root, exif_orientation=True):
        assert (images == pillow(jpeg(16, 8))).all()
