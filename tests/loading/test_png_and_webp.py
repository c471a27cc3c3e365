"""The direct PNG and WebP decoders give Pillow's pixels, or decline."""

import struct
import zlib

import numpy as np
import pytest

from headrace import Loader
from headrace._loading.pixels.codecs import decode
from headrace._loading.pixels.png import decode_png
from headrace._loading.pixels.webp import decode_webp

LIMIT = 10**6


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png(width, height, colour, stream):
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8, colour))
    parts = b"".join(chunk(b"IDAT", stream[start : start + 999]) for start in range(0, len(stream), 999))
    return b"\x89PNG\r\n\x1a\n" + header + parts + chunk(b"IEND", b"")


def filtered_rows(width, height, channels, seed=0):
    """Every filter, with skewed differences for long codes, and with runs and repeats for matches."""
    random = np.random.default_rng(seed)
    rows = (random.geometric(0.3, (height, 1 + width * channels)) * random.choice([-1, 1], (height, 1))) % 256
    rows[2::7], rows[5::7, : width // 2] = rows[0], 255
    rows[:, 0] = random.integers(0, 5, height)
    return rows.astype(np.uint8).tobytes()


def compress(rows, level=6, strategy=zlib.Z_DEFAULT_STRATEGY):
    packer = zlib.compressobj(level, strategy=strategy)
    return (
        packer.compress(rows[:50])
        + packer.flush(zlib.Z_SYNC_FLUSH)
        + packer.compress(rows[50:])
        + packer.flush()
    )


@pytest.mark.parametrize(("colour", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (2, 9), (301, 120)])
def test_every_filter_and_kind_of_block(pillow, width, height, colour, channels):
    rows = filtered_rows(width, height, channels)
    for settings in [(0,), (1,), (9,), (6, zlib.Z_FIXED), (6, zlib.Z_HUFFMAN_ONLY), (6, zlib.Z_RLE)]:
        file = png(width, height, colour, compress(rows, *settings))
        np.testing.assert_array_equal(decode_png(file, LIMIT), pillow(file), strict=True)


def test_a_white_picture_does_not_overflow_the_checksum():
    file = png(1000, 200, 2, compress((b"\0" + b"\xff" * 3000) * 200))
    assert (decode_png(file, LIMIT) == 255).all()


@pytest.mark.parametrize("settings", [(0,), (6,), (6, zlib.Z_FIXED)])
def test_damage_is_declined_unless_pillow_reads_the_same(pillow, settings):
    file = png(40, 30, 2, compress(filtered_rows(40, 30, 3), *settings))
    random = np.random.default_rng(0)
    for place in range(len(file) - 4):
        damaged = bytearray(file)
        damaged[place] ^= 1 << random.integers(8)
        pixels = decode_png(bytes(damaged), LIMIT)
        assert pixels is None or np.array_equal(pixels, pillow(bytes(damaged))), place
        assert decode_png(file[:place], LIMIT) is None


@pytest.mark.parametrize("height", [29, 31])
def test_data_of_another_size_is_declined(height):
    assert decode_png(png(40, height, 2, compress(filtered_rows(40, 30, 3))), LIMIT) is None


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"exif": b"Exif\0\0II*\0"}])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_webp(picture, encode, pillow, mode, options):
    image = picture(71, 53).convert(mode)
    if mode == "RGBA":
        image.putalpha(picture(71, 53, seed=1).convert("L"))
    file = encode(image, "WEBP", **options)
    np.testing.assert_array_equal(decode_webp(file, LIMIT), pillow(file), strict=True)
    assert decode_webp(file[: len(file) // 2], LIMIT) is None
    assert decode_webp(file, 71 * 53 - 1) is None


@pytest.mark.parametrize(("format", "decoder"), [("PNG", decode_png), ("WEBP", decode_webp)])
def test_an_animation_is_left_to_pillow(picture, encode, pillow, folder, format, decoder):
    file = encode(picture(30, 20), format, save_all=True, append_images=[picture(30, 20, seed=1)])
    assert decoder(file, LIMIT) is None
    np.testing.assert_array_equal(next(iter(Loader(folder({"a.png": file}))))[0][0], pillow(file))


@pytest.mark.parametrize("upright", [False, True])
def test_a_png_that_ends_in_zeros_gives_no_spoilt_picture(picture, encode, pillow, upright):
    file = encode(picture(60, 40), "PNG")
    for kept in range(0, len(file), 23):
        pixels = decode(file[:kept].ljust(len(file), b"\0"), upright)
        assert isinstance(pixels, str) or np.array_equal(pixels, pillow(file)), kept


def test_sound_pixels_load_though_their_chunk_has_a_wrong_crc(picture, encode, pillow):
    file = encode(picture(60, 40).convert("P"), "PNG")
    np.testing.assert_array_equal(decode(file[:-16] + bytes(4) + file[-12:], False), pillow(file))
