"""What the fuzzers have found, each reduced to its cause."""

import io
import zlib

import numpy as np
import pytest
from PIL import Image
from seeds import jpeg, multiscan, png

from headrace._loading import _native


def test_a_long_code_for_a_blocks_last_coefficient_does_not_end_the_block():
    file = jpeg.long_last_code()
    planes = np.frombuffer(_native.jpeg_crop(file, (0, 0, 16, 16)), np.uint8).reshape(3, 16, 16)
    np.testing.assert_array_equal(planes[0], Image.open(io.BytesIO(file)))


def test_fill_bytes_within_a_scan_leave_the_file_to_pillow():
    noise = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
    Image.fromarray(noise).save(stream := io.BytesIO(), "JPEG", quality=100)
    headers, start, scan = stream.getvalue().partition(b"\xff\xda")
    assert _native.jpeg_index(stream.getvalue())
    assert not _native.jpeg_index(headers + start + scan.replace(b"\xff\0", b"\xff\xff\0", 1))


def test_the_seeds_that_are_meant_to_reach_the_scan_are_all_accepted(native):
    native.need("cjpeg")
    seeds = [*jpeg.scans(), *multiscan.accepted()]
    assert [i for i, file in enumerate(seeds) if not _native.jpeg_index(file)] == []


def test_more_corrections_than_one_word_holds():
    file = multiscan.long_refinements()
    planes = np.frombuffer(_native.jpeg_crop(file, (0, 0, 24, 8)), np.uint8).reshape(3, 8, 24)
    np.testing.assert_array_equal(planes[0], Image.open(io.BytesIO(file)))


@pytest.mark.parametrize("oddity", png.odd_blocks())
def test_a_block_with_odd_codes_is_accepted_only_if_zlib_accepts_it(tmp_path, oddity):
    stream = png.odd_blocks()[oddity]
    try:
        is_sound = zlib.decompress(stream) == b"\0"
    except zlib.error:
        is_sound = False
    assert is_sound == (oddity in ("no distances", "one distance"))
    (path := tmp_path / "a.zip").write_bytes(b"PK\3\4".ljust(30, b"\0") + (bare := stream[2:-4]))
    with path.open("rb") as file:
        member = 0, 1, _native.file_stamp(file.fileno()), len(bare), zlib.crc32(b"\0"), 8
    assert _native.read_files([(bytes(path), member)])[0] == [b"\0" if is_sound else b""]


def test_a_column_whose_end_wraps_around_does_not_fit_its_bitmap():
    with pytest.raises(IndexError, match="too short"):
        _native.blank_nulls(np.zeros(2), np.zeros(1, np.uint8), 2**64 - 1)
