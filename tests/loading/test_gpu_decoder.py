"""The GPU's share of the work, with real torchcodec and PyTorch on the CPU, against the native workers."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T
from headrace._loading import _native, base_loader

torch = pytest.importorskip("torch")
decoders = pytest.importorskip("torchcodec.decoders")

TRAIN = [T.RandomResizedCrop(32), T.RandomHorizontalFlip()]
FLOATS = [T.ToTensor(), T.ImageNetNormalize()]


class CpuAsGpu(threading.local):
    """Stands in for `Cuda`."""

    place, on_side_stream = torch.device("cpu"), False

    @contextmanager
    def side_stream(self):
        self.on_side_stream = True
        try:
            yield
        finally:
            self.on_side_stream = False

    def upload(self, array):
        assert self.on_side_stream
        return torch.tensor(array)

    def mark(self):
        return None

    def hand_over(self, values, ready):
        assert not self.on_side_stream


class Library:
    """torchcodec, watched. It rejects any call that has a file with the `rejected` bytes in it."""

    def __init__(self, gpu):
        self.gpu, self.decoded, self.rejected, self._decode = gpu, 0, None, decoders.decode_jpeg

    def __call__(self, files, **options):
        assert self.gpu.on_side_stream
        if self.rejected and any(self.rejected in file.numpy().tobytes() for file in files):
            raise RuntimeError("status 4")
        self.decoded += len(files)
        return self._decode(files, **options)


@pytest.fixture(autouse=True)
def library(monkeypatch):
    watched = Library(CpuAsGpu())
    monkeypatch.setattr(base_loader, "open_device", lambda name, _: watched.gpu if name == "cuda" else None)
    monkeypatch.setattr(decoders, "decode_jpeg", watched)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield watched
    torch.set_num_threads(threads)


@pytest.fixture
def both(library):
    """Makes a loader with each decoder."""

    def make(source, transform, **options):
        options = {"batch_size": 5, "workers": 2, "fields": ("image", "key"), **options}
        ours = hr.Loader(source, transform, device="cuda", decoder="nvjpeg", **options)
        library.decoded = 0
        return ours, hr.Loader(source, transform, **options)

    return make


def assert_same_epoch(ours, native, most=1):
    """Within `most` levels: the native workers round between the two directions of a resize."""
    for (images, keys), (expected, expected_keys) in zip(ours, native, strict=True):
        assert (keys, images.numpy().dtype, images.shape) == (expected_keys, expected.dtype, expected.shape)
        assert images.is_contiguous()
        level = 1 if expected.dtype == np.uint8 else 1 / 255 / 0.224
        assert np.abs(images.numpy().astype(float) - expected).max() <= (most + 0.01) * level


@pytest.mark.parametrize(
    ("transform", "most"),
    [
        (TRAIN, 1),
        ([*TRAIN, *FLOATS], 1),
        ([T.Resize(40), T.CenterCrop(32), *FLOATS], 1),
        ([T.RandomVerticalFlip(), T.RandomCrop((30, 41)), T.RandomHorizontalFlip(), *FLOATS], 0),
        ([T.RandomHorizontalFlip(), T.Resize(60), T.RandomResizedCrop((20, 70)), T.RandomVerticalFlip()], 2),
        ([T.Resize((48, 20), "bicubic")], 2),
    ],
)
def test_crops_flips_and_pixels_are_the_native_ones_in_every_epoch(both, library, photos, transform, most):
    ours, native = both(photos, transform, shuffle=True, seed=2**63 + 5)
    for _ in range(2):
        assert_same_epoch(ours, native, most)
    assert library.decoded == 2 * 23  # All but the PNG.
    assert ours.stats().bytes_read == native.stats().bytes_read


@pytest.mark.parametrize("batch_size", [1, 5])
@pytest.mark.parametrize(
    "last", [[T.ToImage()], [T.ChannelsLast()], [T.ToTensor(), T.ToDtype("float16"), T.ChannelsLast()]]
)
def test_dtype_and_layout_are_the_native_ones(both, photos, last, batch_size):
    ours, native = both(photos, [T.CenterCrop(32), *last], batch_size=batch_size)
    for (images, _), (expected, _) in zip(ours, native, strict=True):
        torch.testing.assert_close(images, torch.from_numpy(expected))
        assert images.stride()[1:] == torch.from_numpy(expected).stride()[1:]


@pytest.mark.parametrize(
    ("last", "sent"),
    [
        (FLOATS, np.uint8),
        ([*FLOATS, T.ChannelsLast()], np.uint8),
        ([*FLOATS, T.ToDtype("float16")], np.uint8),
        ([T.ToDtype("float32", scale=True)], np.uint8),
        ([T.Grayscale(), T.ToTensor(), T.Normalize([0.4], [0.3])], np.uint8),
        ([T.Views([FLOATS, [T.CenterCrop(8), T.ToTensor()], []])], np.uint8),
        ([*FLOATS, T.RandomErasing(1, value="random")], np.float32),
        ([*FLOATS, np.negative], np.float32),
    ],
)
def test_floats_travel_as_bytes_and_are_the_workers_own(library, photos, monkeypatch, last, sent):
    options = {"transform": [*TRAIN, *last], "batch_size": 5, "fields": {"key": "key", "x": "image"}}
    ours, upload, dtypes = hr.Loader(photos, device="cuda", **options), CpuAsGpu.upload, set()
    monkeypatch.setattr(CpuAsGpu, "upload", lambda gpu, array: dtypes.add(array.dtype) or upload(gpu, array))
    for batch, expected in zip(ours, hr.Loader(photos, output="torch", **options), strict=True):
        assert batch["key"] == expected["key"]
        torch.testing.assert_close(batch["x"], expected["x"], rtol=0, atol=0, check_stride=True)
    assert dtypes == {np.dtype(sent)}


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_it_reads_members_of_tars(both, library, tar, jpeg, mode):
    shard = tar({f"{i}.jpg": jpeg(50, 40, seed=i) for i in range(7)}, mode=mode)
    assert_same_epoch(*both(shard.rename(f"{shard}.gz") if "gz" in mode else shard, None), most=0)
    assert library.decoded == 7


@pytest.mark.parametrize("batch_size", [1, 5])
def test_what_the_gpu_cannot_do_has_the_cpus_very_pixels(
    both, library, folder, picture, encode, jpeg, batch_size
):
    files = {
        "cmyk.jpg": encode(picture(60, 50).convert("CMYK")),
        "drawing.png": encode(picture(60, 50), "PNG"),
        "plain.jpg": jpeg(60, 50),
        "progressive.jpg": jpeg(60, 50, progressive=True),
        "smaller than its crop.jpg": jpeg(20, 50),
    }
    assert_same_epoch(*both(folder(files), [T.CenterCrop(32), *FLOATS], batch_size=batch_size), most=0)
    assert library.decoded == 1


def test_a_resize_too_steep_for_the_gpu_is_left_to_the_cpu(both, library, folder, jpeg):
    assert_same_epoch(*both(folder({"wide.jpg": jpeg(400, 16)}), T.Resize((8, 8))), most=0)
    assert library.decoded == 0


@pytest.mark.parametrize("upright", [False, True])
def test_exif_turns_an_image_only_when_asked(both, library, folder, jpeg, upright):
    exif = Image.Exif()
    exif[0x0112] = 3  # Upside down, which torchcodec would always apply and no size reveals.
    assert_same_epoch(
        *both(folder({"a.jpg": jpeg(60, 50, exif=exif)}), None, exif_orientation=upright), most=0
    )
    assert library.decoded == (not upright)


def test_a_file_that_the_library_rejects_is_decoded_on_the_cpu(both, library, folder, jpeg):
    source = folder({f"{i}.jpg": jpeg(60, 50, seed=i, comment=f"number {i}") for i in range(5)})
    library.rejected = b"number 3"
    with pytest.warns(UserWarning, match="nvJPEG rejects: status 4"):
        assert_same_epoch(*both(source, TRAIN))
    assert library.decoded == 4


def test_a_library_that_rejects_everything_is_an_error_at_once(both, library, photos):
    library.rejected = b"\xff\xd8"
    with pytest.raises(RuntimeError, match=r"torchcodec cannot decode on cpu \(status 4\)"):
        both(photos, TRAIN)


@pytest.fixture
def damaged(folder, jpeg):
    files = {f"{i}.jpg": jpeg(60, 50, seed=i) for i in range(10)}
    cut = files["3.jpg"][:-300]
    return folder(files | {"3.jpg": cut + b"\xff\xd9", "4.jpg": cut, "5.jpg": b"", "7.jpg": jpeg(8, 8)})


@pytest.mark.parametrize("ranks", [{}, {"rank": 1, "world_size": 2}])
def test_bad_samples_are_skipped_or_made_up_for_as_on_the_cpu(both, damaged, ranks):
    ours, native = both(damaged, T.RandomCrop(32), on_error="skip", batch_size=2, **ranks)
    assert_same_epoch(ours, native, most=0)
    assert sorted(map(str, ours.errors)) == sorted(map(str, native.errors))
    assert len(ours.errors) >= 3


def test_a_cut_off_scan_raises_when_due_and_never_reaches_the_library(both, library, damaged):
    batches = iter(both(damaged, TRAIN, batch_size=3)[0])
    assert next(batches)[1] == ["0.jpg", "1.jpg", "2.jpg"]
    with pytest.raises(hr.SampleError, match=r"3\.jpg: JPEG ends early"):
        next(batches)
    assert library.decoded <= 7


def test_a_scan_is_checked_again_if_its_file_has_changed(jpeg):
    file = jpeg(60, 50)
    _, width, height, fingerprint = _native.sound_jpeg(file, False, 0)
    assert (width, height) == (60, 50)
    assert _native.sound_jpeg(file, False, fingerprint)[0].tobytes() == file
    assert _native.sound_jpeg(file[:-300] + b"\xff\xd9", False, fingerprint) is None


def test_sizes_must_agree_between_the_gpus_images_and_the_cpus(both, folder, jpeg, picture, encode):
    ours, _ = both(folder({"a.jpg": jpeg(60, 50), "b.png": encode(picture(50, 60), "PNG")}), None)
    with pytest.raises(ValueError, match=r"a\.jpg is 60x50 and b\.png is 50x60"):
        list(ours)


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (T.AutoAugment(), "AutoAugment"),
        (T.RandomErasing(), "RandomErasing"),
        (T.Resize(8, "lanczos"), "Resize with lanczos interpolation"),
        (T.RandomCrop(8, padding=2), "RandomCrop with padding"),
        (np.flipud, "flipud"),
    ],
)
def test_a_step_that_cannot_run_there_is_refused_by_name(both, step, name):
    with pytest.raises(ValueError, match=f'decoder="nvjpeg" cannot run {name}:'):
        both("absent", [*TRAIN, T.Compose([step])])


@pytest.mark.parametrize("options", [{"ragged": True}, {"fields": ("image", "size")}])
def test_more_than_one_array_of_images_is_refused(both, photos, options):
    with pytest.raises(ValueError, match="gives only one array of images"):
        both(photos, TRAIN, **options)


def test_closing_in_the_middle_of_an_epoch_ends_its_threads(both, photos):
    before = set(threading.enumerate())
    with both(photos, TRAIN, batch_size=2)[0] as ours:
        batches = iter(ours)
        next(batches)
    assert set(threading.enumerate()) <= before
    with pytest.raises(ValueError, match="closed"):
        list(batches)
