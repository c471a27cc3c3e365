"""What the native decoder declines: other formats go through Pillow, and bad files follow `on_error`."""

import os
import pickle
import zlib

import numpy as np
import pytest
from PIL import Image

from headrace import Loader, SampleError
from headrace import transforms as T


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGB", "JPEG", {"progressive": True, "keep_rgb": True}),
        ("CMYK", "JPEG", {}),
        ("RGBA", "PNG", {}),
        ("P", "PNG", {}),
        ("1", "PNG", {}),
        ("RGB", "WEBP", {}),
        ("L", "TIFF", {}),
    ],
)
def test_other_content_named_jpg_has_pillows_pixels(folder, picture, encode, pillow, mode, format, options):
    files = {f"{i:02}.jpg": encode(picture(37, 21, i).convert(mode), format, **options) for i in range(12)}
    loader = Loader(folder(files), workers=3)
    [(images, _)] = loader
    np.testing.assert_array_equal(images, [pillow(file) for file in files.values()])
    assert loader.stats().fallbacks == (0 if format == "PNG" else 12)


def test_a_jpeg_named_png_takes_the_native_path(folder, jpeg):
    loader = Loader(folder({"a.png": jpeg(20, 20)}))
    list(loader)
    assert (loader.stats().samples, loader.stats().fallbacks) == (1, 0)


@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:2", "4:2:0", "4:4:0", "grey"])
def test_tiny_jpegs(folder, jpeg, pillow, sampling):
    files = {f"{w}x{h}.jpg": jpeg(w, h, sampling, seed=w) for w in range(1, 7) for h in range(1, 5)}
    for (image,), (key,) in Loader(folder(files), batch_size=1, fields=("image", "key")):
        np.testing.assert_array_equal(image, pillow(files[key]))


@pytest.mark.parametrize("index_memory", [0, None])
@pytest.mark.parametrize("kept_of_the_end", [2, 100, 101, 102])
def test_a_jpeg_with_a_gap_is_an_error_and_not_half_grey(folder, jpeg, index_memory, kept_of_the_end):
    file = jpeg(120, 80)
    root = folder({"a.jpg": file[:-900] + file[-kept_of_the_end:]})
    with pytest.raises(SampleError, match=r"JPEG (ends early|data is damaged)"):
        list(Loader(root, T.CenterCrop(2), index_memory=index_memory))


def test_zeros_that_run_past_the_end_of_a_block_go_to_pillow(folder, encode, pillow):
    file = encode(Image.new("L", (8, 8)))
    # With the standard tables: no DC difference, then four times sixteen zeros, then padding.
    scan = int("00" + "11111111001" * 4 + "11", 2).to_bytes(6).replace(b"\xff", b"\xff\0")
    file = file[: file.index(b"\xff\xda") + 10] + scan + b"\xff\xd9"
    loader = Loader(folder({"a.jpg": file}))
    np.testing.assert_array_equal(next(iter(loader))[0][0], pillow(file))
    assert loader.stats().fallbacks == 1


def huge_png(small):
    header = b"IHDR" + (20_000).to_bytes(4) * 2 + small[24:29]
    return small[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:]


DAMAGE = {
    "JPEG ends early": lambda path, _: os.truncate(path, path.stat().st_size - 40),
    "the file is empty": lambda path, _: path.write_bytes(b""),
    "not an image": lambda path, _: path.write_text("<html>404</html>"),
    "No such file": lambda path, _: path.unlink(),
    "not a regular file": lambda path, _: (path.unlink(), os.mkfifo(path)),
    "limit of 1 GiB": lambda path, _: os.truncate(path, 2**30 + 1),
    "limit of 178956970": lambda path, png: path.write_bytes(huge_png(png)),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_raises_or_is_skipped_and_the_rest_keep_their_labels(photos, encode, cause):
    options = {"transform": T.Resize((9, 9)), "batch_size": 5, "fields": ("key", "label", "image")}
    raising, skipping = Loader(photos, **options), Loader(photos, on_error="skip", **options)
    expected = [sample for batch in raising for sample in zip(*batch, strict=True) if sample[0] != "b/04.jpg"]
    DAMAGE[cause](photos / "b/04.jpg", encode(Image.new("RGB", (1, 1)), "PNG"))

    with pytest.raises(SampleError, match=rf"b/04\.jpg: .*{cause}.*on_error=\"skip\""):
        list(raising)
    for _ in range(2):
        np.testing.assert_equal(
            [sample for batch in skipping for sample in zip(*batch, strict=True)], expected
        )
    assert [(error.path, error.member) for error in skipping.errors] == [(str(photos / "b/04.jpg"), None)]
    assert skipping.stats().skipped == 2


def test_no_batch_is_empty_and_no_epoch_is(folder, jpeg):
    root = folder({"0.jpg": b"", "1.jpg": b"", "2.jpg": jpeg(8, 8)})
    loader = Loader(root, batch_size=2, on_error="skip")
    assert [len(images) for images, _ in loader] == [1]
    (root / "2.jpg").unlink()
    with pytest.raises(ValueError, match="no sample of this epoch could be loaded"):
        list(loader)


def test_an_image_that_a_transform_would_blow_up_is_a_bad_sample(folder, encode):
    root = folder({"sliver.png": encode(Image.new("RGB", (1, 60_000)), "PNG")})
    with pytest.raises(SampleError, match="256x15360000 pixels, past the limit"):
        list(Loader(root, T.Resize(256)))


def test_the_error_names_the_member_and_crosses_processes(tar):
    with pytest.raises(SampleError) as caught:
        list(Loader(path := tar({"cat/17.jpg": b"text"})))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.path, copy.member, str(copy)) == (str(path), "cat/17.jpg", str(caught.value))


def test_one_pixel_and_fifty_megapixels_share_a_batch(folder, encode):
    files = {f"{w}.jpg": encode(Image.new("L", (w, h), 100)) for w, h in [(1, 1), (8660, 5774)]}
    [(images, _)] = Loader(folder(files), T.RandomResizedCrop(32))
    np.testing.assert_array_equal(images, np.full((2, 32, 32, 3), 100))
