"""The generated photos resemble ImageNet's, and their cache can be trusted."""

import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image, JpegImagePlugin

from headrace._suites.loader.data import synthetic


def generate(folder, count):
    return synthetic.generate(folder, count, lambda text: None)


def test_sizes_bit_rate_and_subsampling_are_imagenets(tmp_path):
    files = generate(tmp_path, synthetic.DISTINCT_PICTURES)
    nbytes, pixels, samplings = 0, 0, Counter()
    for file in files:
        with Image.open(file) as image:
            nbytes += file.stat().st_size
            pixels += image.width * image.height
            samplings["grey" if image.mode == "L" else JpegImagePlugin.get_sampling(image)] += 1 / len(files)
    assert nbytes / len(files) == pytest.approx(110_000, rel=0.05)
    assert 8 * nbytes / pixels == pytest.approx(4.35, rel=0.05)
    assert [samplings[kind] for kind in (0, 2, "grey")] == pytest.approx([0.76, 0.20, 0.025], abs=0.025)


def test_every_file_has_huffman_tables_of_its_own(photo_files):
    contents = [file.read_bytes() for file in photo_files]
    tables = {content[content.index(b"\xff\xc4") : content.index(b"\xff\xda")] for content in contents}
    assert len(tables) == len(contents)


def test_the_cache_is_reused_and_only_its_gaps_are_filled(tmp_path):
    kept, emptied, deleted = generate(tmp_path, 3)
    written = kept.stat().st_ino, kept.stat().st_mtime_ns
    emptied.write_bytes(b"")
    deleted.rename(tmp_path / "left-by-a-kill.partial")
    assert [file.read_bytes() for file in generate(tmp_path, 4)] == [synthetic.photo(n) for n in range(4)]
    assert (kept.stat().st_ino, kept.stat().st_mtime_ns) == written


def test_runs_that_generate_at_once_all_see_whole_files(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        seen = list(pool.map(lambda _: [file.read_bytes() for file in generate(tmp_path, 6)], range(3)))
    assert seen[0] == seen[1] == seen[2]
    for content in seen[0]:
        Image.open(io.BytesIO(content)).load()
    assert len(list(tmp_path.iterdir())) == 6


def test_the_cache_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert synthetic.cache_folder().parent == tmp_path / "headrace"


def test_a_progressive_photo_has_the_pixels_of_its_baseline_twin(tmp_path):
    for number, file in enumerate(synthetic.generate(tmp_path, 3, lambda text: None, "progressive")):
        image = Image.open(file)
        assert image.info["progressive"]
        assert image.tobytes() == Image.open(io.BytesIO(synthetic.photo(number))).tobytes()


def test_a_camera_photo_has_12_megapixels_and_a_cameras_bit_rate(tmp_path):
    [file] = synthetic.generate(tmp_path, 1, lambda text: None, "12mp")
    assert Image.open(file).size == (4000, 3000)
    assert 1.5 < 8 * file.stat().st_size / 12e6 < 2.5
