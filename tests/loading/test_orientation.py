"""`exif_orientation`."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from headrace import Loader
from headrace import transforms as T
from headrace._loading.pixels.pillow import decode_with_pillow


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
        assert loader.stats().fallbacks == (0 if format in ("JPEG", "PNG") else 16)


@pytest.mark.parametrize(
    ("format", "mode"), [("JPEG", "RGB"), ("JPEG", "L"), ("PNG", "RGB"), ("WEBP", "RGB")]
)
def test_any_crop_of_a_turned_image(isa, run_pool, picture, encode, format, mode):
    files = [encode(picture(171, 139).convert(mode), format, exif=exif(n)) for n in range(1, 9)] * 2
    for height, width in [(1, 1), (17, 131), (80, 33)]:
        loaded = run_pool(files, [T.RandomCrop((height, width))], upright=True)
        for file, image, size, matrix in zip(files, loaded.images[0], *loaded.geometries[0], strict=True):
            x, y = -matrix[:2, 2].astype(int)
            assert tuple(size) == upright(file).shape[:2]
            np.testing.assert_array_equal(image, upright(file)[y : y + height, x : x + width])


def test_each_place_where_a_png_may_hold_it(run_pool, picture, encode):
    xmp, name = "<tiff:Orientation>8</tiff:Orientation>", "XML:com.adobe.xmp"
    texts = [PngImagePlugin.PngInfo() for _ in range(4)]
    texts[0].add_itxt(name, xmp)
    texts[1].add_itxt(name, xmp, zip=True)
    texts[2].add_text(name, xmp)
    texts[3].add_text("Raw profile type exif", f"\nexif\n{len(exif(8))}\n{exif(8).hex()}", zip=True)
    files = [encode(picture(40, 24), "PNG", pnginfo=each) for each in texts]
    files.append(encode(picture(40, 24), "PNG", pnginfo=texts[0], exif=exif(6)))  # EXIF decides.
    loaded = run_pool(files, upright=True)
    np.testing.assert_array_equal(loaded.images[0], [upright(file) for file in files])
    assert (loaded.images[0].shape[1:3], loaded.counters["fallbacks"]) == ((40, 24), 3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_changed_metadata_is_read_as_pillow_reads_it(run_pool, picture, encode, format):
    random, files, expected = np.random.default_rng(0), [], []
    for _ in range(400):
        tags = bytearray(exif(6, random.choice(["<", ">"])))
        tags[random.integers(6, len(tags))] = random.choice([0, 1, 2, 3, 4, 8, 18, 255])
        files.append(encode(picture(8, 8), format, exif=bytes(tags), xmp=b'tiff:Orientation="3"'))
        pixels, orientation = decode_with_pillow(files[-1], upright=True)
        expected.append(upright(encode(Image.fromarray(pixels), "PNG", exif=exif(orientation))))
    loaded = run_pool(files, upright=True)
    np.testing.assert_array_equal(loaded.images[0], expected)
    assert 0 < loaded.counters["fallbacks"] < 200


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
