"""Images with more than 8 bits a value are scaled down, or are bad samples that say why."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from headrace import Loader, SampleError
from headrace import transforms as T

RAMP = np.linspace(0, 1, 32 * 48).reshape(32, 48)


def ramp(white, dtype):
    return (RAMP * white).round().astype(dtype)


def saved(values, format, **options):
    file = io.BytesIO()
    Image.fromarray(values).save(file, format, **options)
    return file.getvalue()


def tiff(values, *, bits=None, photometric=None, planes=False, deflate=False):
    """In the byte order of `values`. Pillow writes few of the kinds that it reads."""
    order, channels = ">" if values.dtype.byteorder == ">" else "<", values[0, 0].size
    strips = [each.tobytes() for each in (np.moveaxis(values, 2, 0) if planes else [values])]
    if bits == 12:
        strips = [bytes.fromhex("".join(f"{value:03x}" for value in values.flat))]
    strips = [zlib.compress(strip) if deflate else strip for strip in strips]
    sizes = [len(strip) for strip in strips]
    tags = {
        256: [values.shape[1]],
        257: [values.shape[0]],
        258: [bits or 8 * values.itemsize] * channels,
        259: [8 if deflate else 1],
        262: [(1 if channels == 1 else 2) if photometric is None else photometric],
        273: np.cumsum([8, *sizes[:-1]]).tolist(),
        277: [channels],
        278: [values.shape[0]],
        279: sizes,
        284: [2 if planes else 1],
        339: ["uif".index(values.dtype.kind) + 1] * channels,
    }
    body, entries = b"".join(strips), b""
    for tag, numbers in tags.items():
        field = struct.pack(f"{order}{len(numbers)}H", *numbers)
        if len(field) > 4:
            body, field = body + field, struct.pack(f"{order}I", 8 + len(body))
        entries += struct.pack(f"{order}HHI4s", tag, 3, len(numbers), field)
    header = struct.pack(f"{order}2sHI", b"MM" if order == ">" else b"II", 42, 8 + len(body))
    return header + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def colour(values):
    return np.stack([values] * 3, axis=2).astype(values.dtype)


def netpbm(magic, white, values):
    return b"%s 48 32 %d\n" % (magic, white) + values


RAMPS = {
    "png": lambda: saved(ramp(65535, "u2"), "PNG"),
    "jpeg 2000": lambda: saved(ramp(65535, "u2"), "JPEG2000"),
    "tiff": lambda: tiff(ramp(65535, "<u2")),
    "tiff, big-endian": lambda: tiff(ramp(65535, ">u2")),
    "tiff, big-endian and deflated": lambda: tiff(ramp(65535, ">u2"), deflate=True),
    "tiff, white is zero": lambda: tiff(~ramp(65535, "<u2"), photometric=0),
    "tiff, 12 bits": lambda: tiff(ramp(4095, "<u2"), bits=12),
    "tiff, signed": lambda: tiff(ramp(32767, "<i2")),
    "tiff, signed and big-endian": lambda: tiff(ramp(32767, ">i2")),
    "tiff, signed, big-endian and deflated": lambda: tiff(ramp(32767, ">i2"), deflate=True),
    "tiff, colour": lambda: tiff(colour(ramp(65535, "<u2"))),
    "tiff, deflated planes": lambda: tiff(colour(ramp(65535, "<u2")), planes=True, deflate=True),
    "tiff, 32 bits": lambda: tiff(ramp(2**32 - 1, "<u4")),
    "tiff, 32 bits and signed": lambda: saved(ramp(2**31 - 1, "i4"), "TIFF"),
    "tiff, 32 bits, big-endian and deflated": lambda: tiff(ramp(2**31 - 1, ">i4"), deflate=True),
    "tiff, 16 bits in 32": lambda: saved(ramp(65535, "i4"), "TIFF"),
    "tiff, 8 bits in 32": lambda: saved(ramp(255, "i4"), "TIFF"),
    "pgm": lambda: netpbm(b"P5", 65535, ramp(65535, ">u2").tobytes()),
    "pgm, 12 bits": lambda: netpbm(b"P5", 4095, ramp(4095, ">u2").tobytes()),
    "pgm, text": lambda: netpbm(b"P2", 1000, b" ".join(b"%d" % value for value in ramp(1000, int).flat)),
    "ppm": lambda: netpbm(b"P6", 1023, colour(ramp(1023, ">u2")).tobytes()),
}


@pytest.mark.parametrize("kind", RAMPS)
def test_a_ramp_from_black_to_white_stays_one(folder, kind):
    file = RAMPS[kind]()
    [(images, _)] = Loader(folder({"a.tif": file}))
    np.testing.assert_allclose(images[0], colour(RAMP * 255), atol=1.1)
    direct = T.RandomVerticalFlip(1)(Image.open(io.BytesIO(file)))
    np.testing.assert_array_equal(direct[::-1], images[0] if direct.ndim == 3 else images[0, ..., 0])


def test_a_dark_16_bit_image_stays_dark(folder):
    dark = ramp(255, "u2")
    pgm = netpbm(b"P5", 65535, dark.astype(">u2").tobytes())
    [(images, _)] = Loader(folder({"a.png": saved(dark, "PNG"), "b.pgm": pgm, "c.tif": tiff(dark)}))
    assert (len(images), images.max()) == (3, 0)


REFUSED = {
    "float tiff": (lambda: tiff(RAMP.astype("<f4")), "pixels are floats"),
    "half float tiff": (lambda: tiff(RAMP.astype("<f2")), "pixels are floats"),
    "double tiff": (lambda: tiff(RAMP.astype(">f8")), "pixels are floats"),
    "colour float tiff": (lambda: tiff(colour(RAMP.astype("<f4"))), "pixels are floats"),
    "pfm": (lambda: saved(RAMP.astype("f4"), "PPM"), "pixels are floats"),
    "colour pfm": (lambda: b"PF\n48 32\n-1.0\n" + colour(RAMP.astype("<f4")).tobytes(), "pixels are floats"),
    "negative": (lambda: tiff(ramp(4000, "<i2") - np.int16(1000)), "go down to -1000"),
    "20 bits in 32": (lambda: saved(ramp(10**6, "i4"), "TIFF"), "go up to 1000000"),
    "64 bits": (lambda: tiff(ramp(255, "<u8")), "this kind of TIFF, with 64 bits"),
    "planes": (lambda: tiff(colour(ramp(65535, "<u2")), planes=True), "uncompressed planes"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_values_without_a_scale_are_a_bad_sample_that_says_why(folder, kind):
    make, cause = REFUSED[kind]
    with pytest.raises(SampleError, match=cause):
        list(Loader(folder({"a.tif": make()})))


def test_a_step_refuses_a_float_image():
    with pytest.raises(ValueError, match="pixels are floats"):
        T.Resize(8)(Image.fromarray(RAMP.astype("f4")))


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_tiff_is_at_worst_a_bad_sample(folder):
    random, files = np.random.default_rng(0), {"whole.tif": tiff(ramp(65535, "<u2"))}
    for number in range(600):
        file = bytearray(tiff(ramp(100, random.choice(["<u2", ">i2", "<u4", ">f8"]))[:2, :2]))
        for place in random.integers(len(file), size=3):
            file[place] = random.choice([0, 1, 2, 5, 11, 43, 255])
        files[f"{number}.tif"] = bytes(file)
    loader = Loader(folder(files), T.Resize((2, 2)), on_error="skip")
    assert sum(len(images) for images, _ in loader) + len(loader.errors) == len(files)
