"""`pixel_cache` never changes a pixel. The reference is the same loader without it."""

import multiprocessing
import os
import random
import tarfile
import time

import numpy as np
import pytest

import headrace as hr
from headrace import transforms as T
from headrace._arguments import byte_count

SIZES = [(97, 61), (40, 120), (64, 64), (150, 33), (31, 47), (80, 96)]
COUNT = 2 * len(SIZES)
EVALUATION = [T.Resize(40), T.CenterCrop(32), T.ToTensor(), T.ImageNetNormalize()]
TRAINING = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor()]
SETTLED_SECONDS = 2.1  # Until then a file is read at each visit, since it might change and keep its stamp.


def write_photos(folder, picture):
    kinds = [("jpg", "RGB"), ("jpg", "L"), ("png", "RGB"), ("webp", "RGB"), ("bmp", "RGB"), ("jpg", "CMYK")]
    for number, size in enumerate(SIZES * 2):
        ending, mode = kinds[(number + number // len(SIZES)) % len(kinds)]
        image = picture(*size, number).convert(mode)
        exif = image.getexif()
        exif[0x0112] = number % 8 + 1
        (folder / str(number % 2)).mkdir(exist_ok=True)
        image.save(folder / str(number % 2) / f"{number:02}.{ending}", exif=exif)
    return folder


@pytest.fixture(scope="module")
def photos(tmp_path_factory, picture):
    return write_photos(tmp_path_factory.mktemp("photos"), picture)


def settle(*files):
    time.sleep(max(0, max(file.stat().st_ctime for file in files) + SETTLED_SECONDS - time.time()))


def epochs(loader, count=2):
    return [batch for _ in range(count) for batch in loader]


def assert_changes_nothing(source, recipe, size="1GB", count=2, **options):
    """Returns the stats under the cache."""
    options = {"batch_size": 5, "shuffle": True, "workers": 2} | options
    with (
        hr.Loader(source, recipe, **options) as plain,
        hr.Loader(source, recipe, pixel_cache=size, **options) as keeping,
    ):
        np.testing.assert_equal(epochs(keeping, count), epochs(plain, count), err_msg=repr(recipe))
        assert plain.stats().pixel_cache_hits == plain.stats().pixel_cache_bytes == 0
        return keeping.stats()


def random_recipe(draws):
    def side():
        return draws.randint(8, 90)

    def resizing():
        return {
            "interpolation": draws.choice(["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"])
        }

    fixed = [
        lambda: T.Resize(side(), **resizing()),
        lambda: T.Resize((side(), side()), **resizing()),
        lambda: T.CenterCrop((side(), side())),
        lambda: T.Pad(draws.randint(1, 5), padding_mode=draws.choice(["constant", "edge"])),
        lambda: T.Grayscale(3),
    ]
    drawn = [
        lambda: T.RandomCrop((side(), side()), pad_if_needed=True),
        lambda: T.RandomCrop(7),
        lambda: T.RandomResizedCrop(side(), **resizing()),
        T.RandomHorizontalFlip,
        T.RandomVerticalFlip,
        lambda: T.ColorJitter(0.4, 0.4),
        lambda: T.RandomErasing(1),
        lambda: T.RandomRotation(20),
    ]
    makers = draws.choices(fixed, k=draws.randint(0, 3)) + draws.choices(fixed + drawn, k=draws.randint(0, 4))
    return [make() for make in makers]


@pytest.mark.parametrize("seed", range(8))
def test_any_recipe_gives_the_same_pixels_and_geometry(photos, seed):
    draws = random.Random(seed)
    for _ in range(25):
        options = {"fields": ("image", "size", "matrix"), "exif_orientation": draws.random() < 0.3}
        stats = assert_changes_nothing(photos, random_recipe(draws), ragged=True, **options)
        assert stats.pixel_cache_hits == COUNT


@pytest.mark.parametrize(
    "recipe",
    [
        EVALUATION,
        TRAINING,
        [T.Resize(48), T.Views([[T.RandomCrop(32), T.ColorJitter(0.5)], [T.CenterCrop(16)]]), T.ToTensor()],
        [T.Resize((32, 32)), lambda image: np.invert(image, out=image), T.RandomCrop(20)],
    ],
    ids=["evaluation", "training", "views", "function"],
)
def test_every_format_is_decoded_once(photos, recipe):
    once = assert_changes_nothing(photos, recipe, count=1)
    thrice = assert_changes_nothing(photos, recipe, count=3)
    assert (once.pixel_cache_hits, thrice.pixel_cache_hits) == (0, 2 * COUNT)
    assert thrice.fallbacks == once.fallbacks > 0


def test_a_photo_that_would_be_decoded_in_bands_is_kept(tmp_path, picture):
    picture(400, 300).resize((2400, 1800)).save(tmp_path / "large.jpg")
    for recipe in (EVALUATION, TRAINING):
        assert assert_changes_nothing(tmp_path, recipe).pixel_cache_hits == 1


def test_a_batch_may_be_changed(photos):
    with hr.Loader(photos, ragged=True, pixel_cache="1GB") as loader:
        expected = [image.copy() for images, _ in loader for image in images]
        for _ in range(2):
            images = [image for images, _ in loader for image in images]
            np.testing.assert_equal(images, expected)
            for image in images:
                image[:] = 0


def test_it_keeps_the_image_after_its_fixed_steps(photos):
    """The size would not hold two of the larger images whole."""
    size = COUNT * 2 * (3 * 16 * 16 + 300)
    stats = assert_changes_nothing(photos, [T.Resize(20), T.CenterCrop(16), T.RandomCrop(8)], size)
    assert stats.pixel_cache_hits == COUNT


@pytest.mark.parametrize("size", [1000, 20_000, 100_000])
def test_what_does_not_fit_is_decoded_and_what_came_first_stays(photos, size):
    assert_changes_nothing(photos, TRAINING, size)
    with hr.Loader(photos, TRAINING, shuffle=True, pixel_cache=size) as loader:
        readings = [(list(loader), loader.stats())[1] for _ in range(4)]
    kept = readings[1].pixel_cache_hits
    assert [each.pixel_cache_hits for each in readings] == [0, kept, 2 * kept, 3 * kept]
    assert (kept > 0) == (size > 1000)
    assert kept < COUNT
    assert readings[0].pixel_cache_bytes == readings[-1].pixel_cache_bytes <= size


def test_fixed_steps_whose_whole_image_is_past_the_limit_run_as_usual(photos):
    oblong = sorted(photos.glob("*/0[0134].*"))
    stats = assert_changes_nothing(oblong, [T.Resize(13_000), T.RandomCrop(8)], "1TB")
    assert stats.pixel_cache_hits == 0


def test_a_kept_file_is_not_read_again_until_it_changes(tmp_path, picture, encode, pillow):
    files = [tmp_path / f"{number}.bmp" for number in range(4)]
    contents = [encode(picture(24, 24, seed), "BMP") for seed in range(5)]
    for file, content in zip(files, contents, strict=False):
        file.write_bytes(content)

    def write_in_place(file, content):
        before = file.stat()
        file.write_bytes(content)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    with hr.Loader(tmp_path, fields=("image",), pixel_cache="1GB", on_error="skip") as loader:

        def files_read_in_an_epoch():
            before = loader.stats().bytes_read
            [(images,)] = loader
            np.testing.assert_equal(images, [pillow(file.read_bytes()) for file in files if file.exists()])
            return (loader.stats().bytes_read - before) / len(contents[0])

        for content in contents:  # Faster than some file systems' clocks tick.
            write_in_place(files[0], content)
            files_read_in_an_epoch()
        settle(*files)
        files_read_in_an_epoch()
        assert files_read_in_an_epoch() == 0
        write_in_place(files[1], contents[0])
        assert files_read_in_an_epoch() == 1
        files[2].unlink()
        files_read_in_an_epoch()
        assert [error.path for error in loader.errors] == [str(files[2])]


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "bytes"])
def test_members_and_bytes_are_kept(photos, tmp_path, kind):
    source = {"image": [file.read_bytes() for file in sorted(photos.glob("*/*"))], "label": range(COUNT)}
    if kind != "bytes":
        with tarfile.open(source := tmp_path / f"all.{kind}", f"w:{kind[4:]}") as archive:
            archive.add(photos, "")
    assert assert_changes_nothing(source, EVALUATION).pixel_cache_hits == COUNT


def test_a_rewritten_archive_gives_no_kept_pixels(photos, tmp_path):
    with tarfile.open(source := tmp_path / "all.tar", "w") as archive:
        archive.add(photos, "")
    with hr.Loader(source, EVALUATION, pixel_cache="1GB") as loader:
        list(loader)
        source.write_bytes(b"\0" * 512 + source.read_bytes())
        with pytest.raises(hr.SampleError, match="archive changed"):
            list(loader)


def test_masks_and_boxes_follow_a_kept_image(tmp_path, picture):
    for number, size in enumerate(SIZES):
        picture(*size, number).save(tmp_path / f"{number}.jpg")
        picture(*size, number).convert("L").save(tmp_path / f"{number}.png")
    names = {kind: sorted(map(str, tmp_path.glob(f"*.{kind}"))) for kind in ("jpg", "png")}
    table = {"image": names["jpg"], "mask": names["png"], "boxes": [[[3, 4, 20, 25]]] * len(SIZES)}
    recipe = [T.Resize(50), T.RandomCrop(32), T.RandomHorizontalFlip()]
    stats = assert_changes_nothing(table, recipe, fields=("image", hr.Mask("mask"), hr.Boxes("boxes")))
    assert stats.pixel_cache_hits == len(SIZES)


def test_a_sample_that_several_workers_meet_at_once_is_right(photos):
    assert_changes_nothing(photos, TRAINING, sampler=[0, 3] * 40, shuffle=False, workers=4)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_gets_the_right_pixels(photos):
    with hr.Loader(photos, EVALUATION, pixel_cache="1GB") as loader:
        expected = list(loader)
        child = multiprocessing.get_context("fork").Process(
            target=lambda: np.testing.assert_equal(epochs(loader), expected * 2)
        )
        child.start()
        child.join()
        assert child.exitcode == 0
        np.testing.assert_equal(list(loader), expected)


def test_closing_frees_the_pixels(photos):
    with hr.Loader(photos, EVALUATION, pixel_cache="1GB") as loader:
        list(loader)
        assert loader.stats().pixel_cache_bytes > 0
    assert loader.stats().pixel_cache_bytes == 0


@pytest.mark.parametrize(
    ("given", "count"),
    [
        *[("8GB", 8 * 10**9), (" 8 gb ", 8 * 10**9), ("1.5GiB", 3 << 29), ("512 MiB", 2**29), ("2kB", 2000)],
        *[("100", 100), ("100 B", 100), (8e9, 8 * 10**9), (np.int64(7), 7), (0, 0)],
    ],
)
def test_sizes_as_people_type_them(given, count):
    assert byte_count("pixel_cache", given) == count


@pytest.mark.parametrize(
    "size", [-1, 8, "8", "-1GB", "8G", "1,5GB", "much", "", True, float("inf"), [8], "1" * 30]
)
def test_other_sizes_are_refused(photos, size):
    with pytest.raises((TypeError, ValueError), match="pixel_cache"):
        hr.Loader(photos, pixel_cache=size)
