"""The decoder of progressive JPEGs, several scans and rare samplings, against Pillow."""

import contextlib
import io
import itertools
import random
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from headrace import Loader, SampleError
from headrace import transforms as T
from headrace._loading import _native

SAMPLINGS = [
    "grey",
    "1x1",
    "2x1",
    "1x2",
    "2x2",
    "4x1",
    "4x2",
    "3x1",
    "1x4",
    "2x3",
    "2x2,1x2,1x2",
    "2x1,2x1,2x1",
]
SCAN = re.compile(rb"\xff\xda.*?(?=\xff[^\0\xd0-\xd7])", re.DOTALL)


@pytest.fixture
def cjpeg(native, picture, encode, tmp_path):
    def write(width, height, sampling="2x2", scans=None, *options):
        command = [native.need("cjpeg"), *(["-grayscale"] if sampling == "grey" else ["-sample", sampling])]
        if scans:
            (script := tmp_path / "scans").write_text("\n".join(scans))
            command += ["-scans", script]
        pixels = encode(picture(width, height, width), "PPM")
        return subprocess.run([*command, *options], input=pixels, capture_output=True, check=True).stdout

    return write


def scan(components, first, last, high, low):
    """A line of a script for cjpeg."""
    return f"{' '.join(map(str, components))}: {first} {last} {high} {low};"


def groups(choose, count):
    """The components, shared out among scans."""
    return choose.choice(
        [[[0, 1, 2]], [[0], [1], [2]], [[1, 2], [0]], [[0, 2], [1]]] if count > 1 else [[[0]]]
    )


def progression(choose, count):
    """Random bands, bit depths and orders. A refinement may span the bands of several earlier scans."""
    dc_low = choose.randrange(3)
    scans = [scan(group, 0, 0, 0, dc_low) for group in groups(choose, count)]
    queues = [[scan(g, 0, 0, low + 1, low) for low in reversed(range(dc_low)) for g in groups(choose, count)]]
    for component in range(count):
        queues.append(queue := [])
        top = choose.randrange(4)
        for low in range(top, -1, -1):
            cuts = [1, *sorted(choose.sample(range(2, 64), choose.randrange(3))), 64]
            bands = choose.sample(list(itertools.pairwise(cuts)), len(cuts) - 1)
            queue += [scan([component], a, b - 1, 0 if low == top else low + 1, low) for a, b in bands]
    while queues := [queue for queue in queues if queue]:
        scans.append(choose.choice(queues).pop(0))
    return scans


def decode(file, box, index=None):
    planes = _native.jpeg_crop(file, box, index)
    assert planes is not None, "the decoder declined the file"
    left, top, right, bottom = box
    return np.frombuffer(planes, np.uint8).reshape(3, bottom - top, right - left).transpose(1, 2, 0)


def assert_crops_equal(file, expected, choose, crops=4):
    height, width, _ = expected.shape
    boxes = [(0, 0, width, height)]
    for _ in range(crops):
        (left, right), (top, bottom) = (sorted(choose.sample(range(side + 1), 2)) for side in (width, height))
        boxes.append((left, top, right, bottom))
    for (left, top, right, bottom), index in itertools.product(boxes, [None, _native.jpeg_index(file)]):
        pixels = decode(file, (left, top, right, bottom), index)
        assert np.array_equal(pixels, expected[top:bottom, left:right]), (left, top, right, bottom)


@pytest.fixture(params=sorted({"scalar", _native.isa(), _native.isa().replace("avx512", "avx2")}))
def isa(request, monkeypatch):
    monkeypatch.setenv("HEADRACE_ISA", request.param)


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_any_crop_of_any_script_equals_pillows(isa, cjpeg, pillow, sampling):
    choose, count = random.Random(sampling), 1 if sampling == "grey" else 3
    for turn in range(12):
        size = choose.randint(1, [6, 70, 600][turn % 3]), choose.randint(1, 70)
        sequential = [scan(group, 0, 63, 0, 0) for group in groups(choose, count)]
        scans = sequential if turn % 4 == 0 else progression(choose, count)
        quality, restart = choose.choice(["5", "50", "90", "100"]), choose.choice(["0", "0", "1", "1B", "7B"])
        file = cjpeg(*size, sampling, scans, "-quality", quality, "-restart", restart)
        assert_crops_equal(file, pillow(file), choose)


@pytest.mark.parametrize("sampling", ["2x2", "4x1", "1x2", "3x2"])
def test_each_single_row_and_column_equals_pillows(cjpeg, pillow, sampling):
    width, height = 271, 35
    file = cjpeg(width, height, sampling, None, "-progressive")
    expected, index = pillow(file), _native.jpeg_index(file)
    columns = [decode(file, (x, 0, x + 1, height), index) for x in range(width)]
    rows = [decode(file, (0, y, width, y + 1), index) for y in range(height)]
    np.testing.assert_array_equal(np.hstack(columns), expected)
    np.testing.assert_array_equal(np.vstack(rows), expected)


def test_runs_of_empty_blocks_cross_rows_and_columns(isa, encode, picture, pillow):
    image = Image.new("L", (2000, 1100), 90)  # More blocks than the longest run.
    image.paste(picture(300, 9).convert("L"), (900, 1080))
    file = encode(image, progressive=True)
    assert_crops_equal(file, pillow(file), random.Random(0), crops=2)


def test_a_component_keeps_the_quantizers_of_its_first_scan(cjpeg, pillow):
    plain = cjpeg(
        60, 40, "2x2", [scan([c], 0, 0, 0, 0) for c in range(3)] + [scan([c], 1, 63, 0, 0) for c in range(3)]
    )
    after_cb = list(SCAN.finditer(plain))[1].end()
    file = plain[:after_cb] + b"\xff\xdb\0\x43\1" + b"\2" * 64 + plain[after_cb:]
    assert not np.array_equal(pillow(file), pillow(plain))
    assert_crops_equal(file, pillow(file), random.Random(0))


def test_a_restart_interval_holds_until_the_next(jpeg, pillow):
    plain, restarting = (jpeg(300, 40, progressive=True, restart_marker_blocks=n) for n in (0, 5))
    a, b = ([found.end() for found in SCAN.finditer(file)] for file in (plain, restarting))
    file = plain[: a[2]] + b"\xff\xdd\0\4\0\5" + restarting[b[2] : b[6]] + b"\xff\xdd\0\4\0\0" + plain[a[6] :]
    assert_crops_equal(file, pillow(plain), random.Random(0))


def test_exif_between_scans_is_ignored_as_pillow_does(run_pool, jpeg, pillow):
    exif = Image.Exif()
    exif[0x0112] = 6
    plain, tags = jpeg(30, 20, progressive=True), exif.tobytes()
    at = SCAN.search(plain).end()
    late = plain[:at] + b"\xff\xe1" + (len(tags) + 2).to_bytes(2) + tags + plain[at:]
    assert not Image.open(io.BytesIO(late)).getexif()
    for file, turns in [(late, 0), (jpeg(30, 20, progressive=True, exif=exif), -1)]:
        done = run_pool([file], upright=True)
        assert done.counters["fallbacks"] == 0
        np.testing.assert_array_equal(done.images[0][0], np.rot90(pillow(plain), turns))


@pytest.mark.parametrize(("precise", "fallbacks"), [(8, 1), (9, 0)])
@pytest.mark.parametrize("rest", ["coarse", "absent"])
def test_what_libjpeg_would_smooth_goes_to_pillow(cjpeg, run_pool, pillow, precise, fallbacks, rest):
    scans = [
        scan([0, 1, 2], 0, 0, 0, 0),
        scan([0], 1, 63, 0, 0),
        scan([1], 1, 63, 0, 0),
        scan([2], 1, precise, 0, 0),
    ]
    file = cjpeg(70, 50, "1x1", scans + [scan([2], precise + 1, 63, 0, 2)] * (rest == "coarse"))
    done = run_pool([file])
    assert done.counters["fallbacks"] == fallbacks
    np.testing.assert_array_equal(done.images[0][0], pillow(file))


def test_scans_out_of_order_and_odd_samplings_are_declined(jpeg, cjpeg):
    file = jpeg(40, 40, progressive=True)
    ends = [found.end() for found in SCAN.finditer(file)]
    repeated, skipped = file[: ends[2]] + file[ends[1] :], file[: ends[4]] + file[ends[5] :]
    odd = [cjpeg(40, 40, sampling) for sampling in ("1x1,2x2,2x2", "2x2,2x1,1x1")]
    assert [_native.jpeg_index(file) for file in (repeated, skipped, *odd)] == [None] * 4


@pytest.mark.parametrize("restart", ["0", "2B"])
@pytest.mark.parametrize("scans", [None, [scan([c], 0, 63, 0, 0) for c in range(3)]])
def test_a_file_cut_off_anywhere_is_an_error(cjpeg, scans, restart):
    file = cjpeg(40, 24, "2x2", scans, "-restart", restart, *["-progressive"] * (not scans))
    coded = [range(found.start() + 2 + found[0][3], found.end() - 1) for found in SCAN.finditer(file)]
    for length in range(coded[0].start, len(file) - 3):
        # With an end marker after a whole scan, a progressive file is only coarse.
        for ending in [b"", b"\xff\xd9"] if any(length in part for part in coded) else [b""]:
            with pytest.raises(RuntimeError, match="JPEG ends early"):
                _native.jpeg_index(file[:length] + ending)


def test_a_download_that_left_zeros_for_the_last_scan_is_an_error(folder, jpeg):
    """Zeros are valid codes, so only the lack of an end marker tells."""
    file = jpeg(64, 48, progressive=True, quality=50)
    cuts = range(file.rindex(b"\xff\xda") + 10, len(file) - 3)
    files = {f"{cut}.jpg": file[:cut].ljust(len(file), b"\0") for cut in cuts}
    with Loader(folder(files | {"whole.jpg": file}), on_error="skip") as loader:
        assert sum(len(images) for images, _ in loader) == 1


def test_a_component_without_a_scan_is_an_error(cjpeg):
    file = cjpeg(40, 24, "2x2", [scan([c], 0, 63, 0, 0) for c in range(3)])
    with pytest.raises(RuntimeError, match="JPEG ends early"):
        _native.jpeg_index(file[: SCAN.search(file).end()] + b"\xff\xd9")


@pytest.mark.parametrize("damaged", range(10))
def test_a_gap_in_any_scan_is_an_error_whatever_the_crop(folder, jpeg, damaged):
    file = jpeg(120, 80, progressive=True, quality=95)
    end = list(SCAN.finditer(file))[damaged].end()
    with pytest.raises(SampleError, match=r"JPEG (ends early|data is damaged)"):
        list(Loader(folder({"a.jpg": file[: end - 20] + file[end:]}), T.CenterCrop(2)))


def test_a_small_file_that_claims_a_huge_size_is_refused(jpeg):
    file = bytearray(jpeg(16, 16, progressive=True))
    frame = file.index(b"\xff\xc2")
    file[frame + 5 : frame + 9] = (13_000).to_bytes(2) * 2
    with pytest.raises(RuntimeError, match="ends early"):
        _native.jpeg_crop(bytes(file), (0, 0, 13_000, 13_000))


@pytest.mark.parametrize("repeats", [False, True])
def test_more_than_256_scans_are_refused(encode, repeats):
    flat = encode(Image.new("L", (8, 8), 77), progressive=True)
    only_end_of_block = b"\xff\xc4\0\x14\x10\1" + bytes(16)
    start = flat[: SCAN.search(flat).end()] + only_end_of_block
    steps = [(k, k, (low + 1) % 5 << 4 | low) for low in range(4, -1, -1) for k in range(1, 64)]
    scans = [b"\xff\xda\0\x08\1\1\0" + bytes(steps[0] if repeats else step) + b"\x7f" for step in steps]
    assert _native.jpeg_index(start + b"".join(scans[:255]) + b"\xff\xd9") is None  # Too coarse.
    with pytest.raises(RuntimeError, match="more than 256 scans"):
        _native.jpeg_index(start + b"".join(scans[:256]) + b"\xff\xd9")


def test_the_index_is_about_as_small_as_a_baseline_files(jpeg):
    sizes = [len(_native.jpeg_index(jpeg(500, 375, quality=95, progressive=flag))) for flag in (False, True)]
    assert sizes[1] < 1.25 * sizes[0]


def test_a_wrong_index_is_refused_or_gives_pixels_of_the_right_size(isa, jpeg):
    file, box = jpeg(400, 40, progressive=True), (140, 9, 400, 40)
    right = _native.jpeg_index(file)
    for index in (right[:10], b"\xff" * len(right)):
        with pytest.raises(ValueError, match="does not belong"):
            decode(file, box, index)
    choose, decoded = random.Random(0), 0
    for _ in range(100):
        index = bytearray(right)
        index[choose.randrange(len(index))] = choose.randrange(256)
        with contextlib.suppress(ValueError):
            decoded += decode(file, box, bytes(index)).shape == (31, 260, 3)
    assert 20 < decoded < 100


def test_a_loader_gives_the_batches_of_the_baseline_files_in_every_epoch(folder, jpeg, tmp_path):
    def loader(progressive):
        samplings = enumerate(["4:4:4", "4:2:0", "4:2:2", "grey"] * 2)
        files = {
            f"{i}.jpg": jpeg(300 + 31 * i, 90, name, i, progressive=progressive) for i, name in samplings
        }
        return Loader(folder(files), T.RandomResizedCrop(24), seed=1, index_cache=tmp_path)

    for indexed in (8, 16):  # The second loader finds its indexes on disk.
        ours, baseline = loader(True), loader(False)
        for _ in range(2):
            [(images, _)], [(expected, _)] = ours, baseline
            np.testing.assert_array_equal(images, expected)
        assert (ours.stats().fallbacks, ours.stats().indexed) == (0, indexed)


@pytest.mark.parametrize(("sampling", "side"), [("2x2", 1750), ("1x2", 720), ("4x2", 720), ("grey", 720)])
def test_a_large_crop_that_is_decoded_row_by_row_equals_pillows(folder, cjpeg, pillow, sampling, side):
    file = cjpeg(side + 270, side + 34, sampling, None, "-progressive", "-quality", "30")
    loader, expected = Loader(folder({"a.jpg": file}), T.CenterCrop(side)), pillow(file)[17:-17, 135:-135]
    for indexed in range(2):
        [(images, _)] = loader
        assert np.array_equal(images[0], expected)
        assert (loader.stats().fallbacks, loader.stats().indexed) == (0, indexed)
