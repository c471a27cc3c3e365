"""`--data` without images is refused while the run is planned."""

import tarfile

import pytest
from PIL import Image

from headrace._suites.loader.data.early_check import check_holds_images


@pytest.fixture
def root(tmp_path):
    for name in ("empty/deeper", "texts", "broken", "hidden/.cache", "photos/cats", "bitmaps", "packed"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("texts/notes.txt", "broken/1.jpg", "photos/0.jpg"):
        (tmp_path / name).write_text("no image")
    for name in ("hidden/.cache/1.jpg", "photos/cats/1.png", "bitmaps/1.bmp"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    for name, folder in (("packed/photos.tar", "photos"), ("texts.tar", "texts")):
        with tarfile.open(tmp_path / name, "w") as tar:
            tar.add(tmp_path / folder, folder)
    (tmp_path / "empty/deeper/loop").symlink_to(tmp_path / "empty")
    return tmp_path


@pytest.mark.parametrize("data", ["empty", "texts", "broken", "hidden", "texts.tar", "photos/*.gif", "gone"])
def test_data_without_images_is_refused(root, data):
    with pytest.raises(ValueError, match=f"^--data.*{data.partition('/')[0]}"):
        check_holds_images(root / data)


def test_data_with_an_image_passes(root):
    for data in ("photos", "bitmaps", "packed", "packed/photos.tar", "photos/*/*.png"):
        assert check_holds_images(root / data) is None
