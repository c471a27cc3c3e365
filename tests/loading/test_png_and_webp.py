"""The native PNG codec and the direct WebP decoder give Pillow's pixels, or decline."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import Loader
from headrace import transforms as T
from headrace._loading.pixels.webp import decode_webp

LIMIT = 10**6
CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # By colour type.
DEPTHS = {0: [1, 2, 4, 8, 16], 2: [8, 16], 3: [1, 2, 4, 8], 4: [8, 16], 6: [8, 16]}
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


@pytest.fixture
def decode_png(run_pool):
    """The native codec's pixels, or None if it declines the file."""

    def decode(file):
        loaded = run_pool([file])
        return None if loaded.causes or loaded.counters["fallbacks"] else loaded.images[0][0]

    return decode


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png(width, height, colour, stream, depth=8, interlaced=False, extra=b""):
    header = chunk(b"IHDR", struct.pack(">IIBB2xB", width, height, depth, colour, interlaced))
    parts = b"".join(chunk(b"IDAT", stream[start : start + 999]) for start in range(0, len(stream), 999))
    return b"\x89PNG\r\n\x1a\n" + header + extra + parts + chunk(b"IEND", b"")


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
def test_every_filter_and_kind_of_block(decode_png, pillow, width, height, colour, channels):
    rows = filtered_rows(width, height, channels)
    for settings in [(0,), (1,), (9,), (6, zlib.Z_FIXED), (6, zlib.Z_HUFFMAN_ONLY), (6, zlib.Z_RLE)]:
        file = png(width, height, colour, compress(rows, *settings))
        np.testing.assert_array_equal(decode_png(file), pillow(file), strict=True)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("colour", "depth"), [(c, depth) for c in DEPTHS for depth in DEPTHS[c]])
def test_every_kind_of_png_whole_and_cropped(run_pool, colour, depth, interlaced):
    # The palette is short, so that some indexes lie past its end.
    palette = chunk(b"PLTE", np.random.default_rng(0).bytes(3 * (2**depth * 3 // 4))) if colour == 3 else b""
    for width, height in [(1, 1), (2, 5), (4, 3), (9, 1), (37, 22)]:
        rows = b""
        for x, y, across, down in ADAM7 if interlaced else [(0, 0, 1, 1)]:
            columns, count = len(range(x, width, across)), len(range(y, height, down))
            if columns and count:
                rows += filtered_rows(-(-columns * CHANNELS[colour] * depth // 8), count, 1, seed=x + y)
        file = png(width, height, colour, compress(rows), depth, interlaced, palette)
        image = Image.open(io.BytesIO(file))
        if (colour, depth) == (0, 16):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        expected = np.asarray(image.convert("RGB"))
        for h, w in [(height, width), (1, 1), (-(-height // 2), -(-width // 3))]:
            loaded = run_pool([file] * 6, [T.RandomCrop((h, w))])
            assert (loaded.causes, loaded.counters["fallbacks"]) == ({}, 0)
            corners = -loaded.geometries[0][1][:, :2, 2].astype(int)
            np.testing.assert_array_equal(
                loaded.images[0], [expected[y : y + h, x : x + w] for x, y in corners]
            )


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("depth", DEPTHS[0])
@pytest.mark.parametrize("through_pillow", [False, True])
def test_a_grey_mask_of_any_depth_keeps_its_numbers(depth, interlaced, through_pillow):
    values, rows = np.random.default_rng(depth).integers(0, 2**depth, (11, 13)), b""
    for x, y, across, down in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in values[y::down, x::across]:
            rows += b"\0" + np.packbits(row[:, None] >> np.arange(depth)[::-1] & 1).tobytes()
    file = png(13, 11, 0, zlib.compress(rows), depth, interlaced)
    table = {"image": [file], "mask": [file[:-12] if through_pillow else file]}
    with hr.Loader(table, fields=("image", hr.Mask("mask"))) as loader:
        [(_, masks)] = loader
        assert loader.stats().fallbacks == through_pillow
    np.testing.assert_array_equal(masks, [values])


def test_an_unknown_filter_below_the_crop_is_a_bad_sample(run_pool):
    file = png(9, 9, 0, compress(bytes(80) + b"\5" + bytes(9)))
    assert run_pool([file], [T.CenterCrop(1)]).causes


def test_a_white_picture_does_not_overflow_the_checksum(decode_png):
    file = png(1000, 200, 2, compress((b"\0" + b"\xff" * 3000) * 200))
    assert (decode_png(file) == 255).all()


@pytest.mark.parametrize("settings", [(0,), (6,), (6, zlib.Z_FIXED)])
def test_damage_is_declined_unless_pillow_reads_the_same(decode_png, pillow, settings):
    file = png(40, 30, 2, compress(filtered_rows(40, 30, 3), *settings))
    random = np.random.default_rng(0)
    for place in [*range(60), *range(60, len(file) - 20, 7), *range(len(file) - 20, len(file) - 4)]:
        damaged = bytearray(file)
        damaged[place] ^= 1 << random.integers(8)
        pixels = decode_png(bytes(damaged))
        assert pixels is None or np.array_equal(pixels, pillow(bytes(damaged))), place
        assert decode_png(file[:place]) is None


@pytest.mark.parametrize("height", [29, 31])
def test_data_of_another_size_is_declined(decode_png, height):
    assert decode_png(png(40, height, 2, compress(filtered_rows(40, 30, 3)))) is None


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
    assert decode_webp(file, 71 * 53) is not None


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"xmp": b"<x/>"}])
def test_a_damaged_webp_gives_pillows_pixels_or_is_declined(picture, encode, pillow, options):
    file, random, decoded = encode(picture(33, 21), "WEBP", **options), np.random.default_rng(0), 0
    for place in [*range(48)] * 4 + random.integers(len(file), size=100).tolist():
        damaged = bytearray(file)
        damaged[place] ^= 1 << random.integers(8)
        if (pixels := decode_webp(bytes(damaged), LIMIT)) is not None:
            np.testing.assert_array_equal(pixels, pillow(bytes(damaged)), strict=True)
            decoded += 1
        assert decode_webp(file[:place], LIMIT) is None
    assert decoded


@pytest.mark.parametrize("options", [{}, {"exif": b"Exif\0\0II*\0"}, {"xmp": b"<x/>"}])
def test_a_webp_whose_metadata_might_turn_it_is_left_to_pillow(picture, encode, options):
    file = encode(picture(30, 20), "WEBP", **options)
    assert (decode_webp(file, LIMIT, upright=True) is None) == bool(options)


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_an_animation_is_left_to_pillow(picture, encode, pillow, folder, decode_png, format):
    file = encode(picture(30, 20), format, save_all=True, append_images=[picture(30, 20, seed=1)])
    assert decode_png(file) is None
    assert decode_webp(file, LIMIT) is None
    np.testing.assert_array_equal(next(iter(Loader(folder({"a.png": file}))))[0][0], pillow(file))


@pytest.mark.parametrize("upright", [False, True])
def test_a_png_that_ends_in_zeros_gives_no_spoilt_picture(run_pool, picture, encode, pillow, upright):
    file = encode(picture(60, 40), "PNG")
    for kept in range(0, len(file), 23):
        loaded = run_pool([file[:kept].ljust(len(file), b"\0")], upright=upright)
        assert loaded.causes or np.array_equal(loaded.images[0][0], pillow(file)), kept


@pytest.mark.parametrize("end", [12, 0])  # Without its last chunk, the file goes to Pillow.
def test_sound_pixels_load_though_their_chunk_has_a_wrong_crc(run_pool, picture, encode, pillow, end):
    file = encode(picture(60, 40).convert("P"), "PNG")
    loaded = run_pool([file[:-16] + bytes(4) + file[-12:][:end]])
    np.testing.assert_array_equal(loaded.images, [[pillow(file)]])
