"""The native decoder alone, with no fallback to hide behind, against Pillow."""

import contextlib
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from headrace._loading import _native

SAMPLINGS = ["4:4:4", "4:2:2", "4:2:0", "4:4:0", "grey"]


def decode(file, box, index=None):
    planes = _native.jpeg_crop(file, box, index)
    assert planes is not None, "the decoder declined the file"
    left, top, right, bottom = box
    return np.frombuffer(planes, np.uint8).reshape(3, bottom - top, right - left).transpose(1, 2, 0)


def spans(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


@pytest.mark.parametrize("sampling", SAMPLINGS)
@settings(max_examples=60)
@given(
    width=st.integers(5, 300),
    height=st.integers(1, 100),
    quality=st.sampled_from([1, 30, 75, 96, 100]),
    optimize=st.booleans(),
    restart=st.sampled_from([0, 0, 1, 3, 8, 13]),
    data=st.data(),
)
def test_any_crop_equals_pillows(
    isa, jpeg, pillow, sampling, width, height, quality, optimize, restart, data
):
    file = jpeg(
        width, height, sampling, width, quality=quality, optimize=optimize, restart_marker_blocks=restart
    )
    expected = pillow(file)
    (left, right), (top, bottom) = data.draw(spans(width)), data.draw(spans(height))
    for index in (None, _native.jpeg_index(file)):
        np.testing.assert_array_equal(decode(file, (0, 0, width, height), index), expected)
        np.testing.assert_array_equal(
            decode(file, (left, top, right, bottom), index), expected[top:bottom, left:right]
        )


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_each_single_row_and_column_equals_pillows(isa, jpeg, pillow, sampling):
    width, height = 131, 35
    file = jpeg(width, height, sampling, quality=95)
    expected, index = pillow(file), _native.jpeg_index(file)
    columns = [decode(file, (x, 0, x + 1, height), index) for x in range(width)]
    rows = [decode(file, (0, y, width, y + 1), index) for y in range(height)]
    np.testing.assert_array_equal(np.hstack(columns), expected)
    np.testing.assert_array_equal(np.vstack(rows), expected)


def test_sixteen_bit_quantizers(isa, jpeg, pillow):
    file = jpeg(80, 40, qtables=[[3] * 32 + [300] * 32] * 2)
    assert b"\xff\xc1" in file
    np.testing.assert_array_equal(decode(file, (0, 0, 80, 40)), pillow(file))


def test_grey_ignores_its_sampling_factors(picture, encode, pillow):
    file = bytearray(encode(picture(50, 30).convert("L")))
    file[file.index(b"\xff\xc0\x00\x0b") + 11] = 0x22
    np.testing.assert_array_equal(decode(bytes(file), (0, 0, 50, 30)), pillow(file))


def test_thumbnails_fill_bytes_and_trailers_change_nothing(jpeg, pillow):
    clean = jpeg(90, 60, "4:2:0", restart_marker_rows=1)
    thumbnail = b"Exif\0\0" + jpeg(16, 16, seed=1)
    file = clean[:2] + b"\xff\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + clean[2:]
    file = file.replace(b"\xff\xd1", b"\xff\xff\xff\xd1") + b"a camera's own trailer"
    np.testing.assert_array_equal(decode(file, (0, 0, 90, 60)), pillow(clean))


def walked(file):
    try:
        return _native.jpeg_index(file)
    except RuntimeError as error:
        return str(error)


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize(("quality", "restart"), [(40, 0), (100, 0), (95, 2), (95, 300)])
def test_speculative_readers_find_what_a_lone_walker_does_in_whole_and_damaged_files(
    isa, monkeypatch, jpeg, sampling, quality, restart
):
    whole = jpeg(400, 304, sampling, quality=quality, optimize=True, restart_marker_blocks=restart)
    generator, files = random.Random(0), []
    for damage in [0, *[1, 2, 3] * 15]:
        file = bytearray(whole)
        for _ in range(damage):
            file[generator.randrange(whole.index(b"\xff\xda") + 14, len(file))] = generator.randrange(255)
        files.append(bytes(file))
    outcomes = [walked(file) for file in files]
    assert {type(outcome) for outcome in outcomes} >= {bytes, str}

    # With any restart interval, the scalar kernels do not speculate. A file's own interval replaces it.
    monkeypatch.setenv("HEADRACE_ISA", "scalar")
    never_restarts = b"\xff\xdd\x00\x04\xff\xff"
    assert outcomes == [walked(file[:2] + never_restarts + file[2:]) for file in files]


def random_code(generator, symbols, shortest):
    """A Huffman table as a file holds it, and each symbol's code."""
    symbols, lengths, free = generator.sample(symbols, len(symbols)), [], 0xFFFF
    for after in reversed(range(len(symbols))):
        fitting = [length for length in range(shortest, 17) if (1 << 16 - length) + after <= free]
        lengths.append(generator.choice(fitting))
        free -= 1 << 16 - lengths[-1]
    codes, start = {}, 0
    for symbol, length in zip(symbols, sorted(lengths), strict=True):
        codes[symbol] = f"{start:016b}"[:length]
        start += 1 << 16 - length
    return bytes(map(lengths.count, range(1, 17))) + bytes(symbols), codes


def grey_with_random_codes(generator, width, height, shortest):
    """Every symbol is as likely as any other, whatever the length of its code. No encoder would do that."""
    ac_symbols = [0x00, 0xF0, *(run << 4 | size for run in range(16) for size in range(1, 8))]
    dc_table, dc_codes = random_code(generator, range(10), shortest)
    ac_table, ac_codes = random_code(generator, ac_symbols, shortest)
    bits, dc = [], 0
    for _ in range(width * height // 64):
        size = generator.randrange(10)
        magnitude = generator.randrange(1 << size >> 1, 1 << size) if size else 0
        dc, spelled = (dc - magnitude, ~magnitude) if dc > 0 else (dc + magnitude, magnitude)
        bits += [dc_codes[size], f"{spelled & 0xFFFF:016b}"[16 - size :]]
        done = 1
        while done < 64:
            symbol = generator.choice(ac_symbols) & generator.choice([0xFF, 0x0F, 0x0F])
            done += (symbol >> 4) + 1
            if symbol == 0 or done > 64:
                bits.append(ac_codes[0])
                break
            bits += [ac_codes[symbol], f"{generator.getrandbits(16):016b}"[: symbol & 15]]
    stream = "".join(bits)
    stream += "1" * (-len(stream) % 8)
    segments = {
        0xDB: b"\0" + b"\1" * 64,
        0xC0: b"\x08" + height.to_bytes(2) + width.to_bytes(2) + b"\1\1\x11\0",
        0xC4: b"\x00" + dc_table + b"\x10" + ac_table,
        0xDA: b"\1\1\0\0\x3f\0",
    }
    headers = b"".join(bytes([0xFF, m]) + (len(body) + 2).to_bytes(2) + body for m, body in segments.items())
    scan = int(stream, 2).to_bytes(len(stream) // 8).replace(b"\xff", b"\xff\0")
    return b"\xff\xd8" + headers + scan + b"\xff\xd9"


@pytest.mark.parametrize("shortest", [1, 2, 5, 8, 9, 11, 12, 16])
def test_codes_of_any_lengths(isa, pillow, shortest):
    file = grey_with_random_codes(random.Random(shortest), 256, 192, shortest)
    np.testing.assert_array_equal(decode(file, (0, 0, 256, 192)), pillow(file))


@pytest.mark.parametrize("flat_rows", [slice(0, 480), slice(32, 512)])
def test_a_speculative_reader_may_run_out_of_room_in_a_flat_area(isa, encode, pillow, flat_rows):
    pixels = np.random.default_rng(0).integers(0, 256, (512, 512), np.uint8)
    pixels[flat_rows] = 128
    file = encode(Image.fromarray(pixels), quality=90, optimize=True)
    np.testing.assert_array_equal(decode(file, (0, 0, 512, 512)), pillow(file))


def test_the_index_takes_ten_bytes_per_segment(jpeg):
    assert len(_native.jpeg_index(jpeg(500, 375))) == 10 * 8 * 47


@pytest.mark.parametrize(("mode", "options"), [("CMYK", {}), ("RGB", {"keep_rgb": True})])
def test_other_kinds_of_jpeg_are_declined(picture, encode, mode, options):
    assert _native.jpeg_index(encode(picture(40, 40).convert(mode), **options)) is None


@pytest.mark.parametrize("restart", [0, 2])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_a_file_cut_off_anywhere_is_never_decoded(isa, jpeg, pillow, restart, ending):
    file = jpeg(40, 24, "4:2:0", optimize=True, restart_marker_blocks=restart)
    scan = file.index(b"\xff\xda") + 14
    assert not any(_native.jpeg_index(file[:length]) for length in range(scan))
    for length in range(scan, len(file) - 3):
        with pytest.raises(RuntimeError, match="JPEG ends early"):
            _native.jpeg_index(file[:length] + ending)
    np.testing.assert_array_equal(decode(file[:-2] + ending, (0, 0, 40, 24)), pillow(file))


def test_a_small_file_that_claims_a_huge_size_is_refused(jpeg):
    file = bytearray(jpeg(16, 16))
    frame = file.index(b"\xff\xc0")
    file[frame + 5 : frame + 9] = (13_000).to_bytes(2) * 2
    with pytest.raises(RuntimeError, match="ends early"):
        _native.jpeg_index(bytes(file))


def test_restart_markers_out_of_order_are_refused(jpeg):
    file = jpeg(64, 16, restart_marker_blocks=2)
    with pytest.raises(RuntimeError, match="lacks a restart marker"):
        _native.jpeg_index(file.replace(b"\xff\xd2", b"\xff\xd5"))


def test_another_files_index_is_refused_or_gives_pixels_of_the_right_size(isa, jpeg):
    file, box = jpeg(200, 64, quality=90), (0, 0, 200, 64)
    points = len(_native.jpeg_index(file)) // 10
    for index in (b"\0" * 10, b"\xff" * 10 * points):
        with pytest.raises(ValueError, match="does not belong"):
            decode(file, box, index)
    generator, decoded = random.Random(0), 0
    for _ in range(100):
        index = b"".join(
            generator.randrange(8 * len(file) - 5000).to_bytes(4, "little") + generator.randbytes(6)
            for _ in range(points)
        )
        with contextlib.suppress(ValueError):
            decoded += decode(file, box, index).shape == (64, 200, 3)
    assert decoded > 50
