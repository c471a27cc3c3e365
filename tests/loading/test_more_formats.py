"""HEIC, and the less common extensions that count as images."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from headrace import Loader, SampleError

HEIC_START = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"


@pytest.fixture
def heic(tmp_path, picture):
    """Writes a picture, and gives the path with the library's own decoding of it."""
    pillow_heif = pytest.importorskip("pillow_heif")

    def write(name, **options):
        pillow_heif.from_pillow(picture(96, 64)).save(tmp_path / name, quality=90, **options)
        return tmp_path / name, np.asarray(pillow_heif.open_heif(tmp_path / name))

    return write


@pytest.mark.parametrize("name", ["a.heic", "a.HEIF", "a.hif", "a.jpg"])
def test_heic(heic, picture, name):
    path, expected = heic(name)
    [((image,), _)] = Loader(path.parent)
    np.testing.assert_array_equal(image, expected)
    assert np.abs(image - np.asarray(picture(96, 64), float)).mean() < 20


@pytest.mark.parametrize("upright", [False, True])
def test_a_turned_heic_is_turned_just_once(heic, picture, run_pool, upright):
    exif = Image.Exif()
    exif[0x0112] = 6
    path, _ = heic("a.heic", exif=exif.tobytes())
    [[image]] = run_pool([path.read_bytes()], upright=upright).images
    assert np.abs(image - np.rot90(np.asarray(picture(96, 64), float), -1)).mean() < 20


def test_a_heic_that_is_cut_off_is_a_bad_sample(heic, run_pool):
    file = heic("a.heic")[0].read_bytes()
    cuts = [file[:length] for length in range(12, len(file), len(file) // 9)]
    assert len(run_pool(cuts).causes) == len(cuts)


def test_pillow_is_left_as_it_was(heic):
    script = """if True:
        import sys, headrace
        from PIL import Image
        [_] = headrace.Loader(sys.argv[1])
        assert ".heic" not in Image.registered_extensions() and "HEIF" not in Image.OPEN
    """
    subprocess.run([sys.executable, "-c", script, heic("a.heic")[0].parent], check=True)


def test_without_the_extra_heic_names_the_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(SampleError, match=r"a\.heic: HEIC needs .* `pip install pillow_heif`"):
        list(Loader(folder({"a.heic": HEIC_START})))


def test_an_avif_with_a_general_brand_is_not_taken_for_heic(picture, encode, pillow, run_pool, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    file = encode(picture(32, 24), "AVIF", speed=10)
    np.testing.assert_array_equal(run_pool([file.replace(b"ftypavif", b"ftypmif1")]).images, [[pillow(file)]])


@pytest.mark.parametrize("extension", ["apng", "dib", "j2c", "j2k", "jp2", "jpf", "jpx", "pcx", "qoi", "tga"])
def test_lossless_formats_by_their_extensions(tmp_path, picture, run_pool, extension):
    picture(37, 21).save(path := tmp_path / f"a.{extension}")
    [(images, _)] = Loader(tmp_path)
    np.testing.assert_array_equal(images, [picture(37, 21)])
    assert run_pool([path.read_bytes()[: path.stat().st_size // 2]]).causes


def test_a_stereo_photo_gives_its_first_picture(folder, picture, encode, pillow):
    file = encode(picture(40, 24), "MPO", save_all=True, append_images=[picture(40, 24, seed=1)])
    [(images, _)] = Loader(folder({"a.mpo": file, "b.jif": file}))
    np.testing.assert_array_equal(images, [pillow(file)] * 2)
