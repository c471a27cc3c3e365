"""Real copies, streams and nvJPEG, against the CPU's batches."""

import shutil

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

pytestmark = pytest.mark.may_skip

TRAIN = [T.RandomResizedCrop(96), T.RandomHorizontalFlip()]
EVAL = [T.Resize(112), T.CenterCrop(96), T.ToTensor()]
FLOATS = [T.ToTensor(), T.ImageNetNormalize()]
OPTIONS = {"batch_size": 4, "shuffle": True, "seed": 3}
SLOW_STEP_CYCLES = 10**8


@pytest.fixture(params=["native", "nvjpeg"])
def decoder(request):
    if request.param == "nvjpeg":
        pytest.importorskip("torchcodec")
    return request.param


def assert_same_pictures(images, expected, decoder):
    """nvJPEG has its own IDCT and upsampling of chroma. Another crop would be tens of levels away."""
    images = images.cpu().numpy()
    assert (images.shape, images.dtype) == (expected.shape, expected.dtype)
    levels = np.abs(images.astype(float) - expected) * (1 if expected.dtype == np.uint8 else 255)
    assert levels.mean(axis=(1, 2, 3)).max() <= (2 if decoder == "nvjpeg" else 0)


@pytest.mark.parametrize("transform", [TRAIN, EVAL])
def test_held_batches_are_the_cpus_on_every_gpu(torch, photos, decoder, transform):
    expected = list(hr.Loader(photos, transform, **OPTIONS))
    for index in range(torch.cuda.device_count()):
        place = torch.device("cuda", index)
        held = list(hr.Loader(photos, transform, device=place, decoder=decoder, **OPTIONS))
        for (images, labels), (cpu_images, cpu_labels) in zip(held, expected, strict=True):
            assert images.device == labels.device == place
            assert labels.tolist() == cpu_labels.tolist()
            assert_same_pictures(images, cpu_images, decoder)


@pytest.mark.parametrize(
    "last",
    [
        FLOATS,
        [*FLOATS, T.ToDtype("bfloat16"), T.ChannelsLast()],
        [*FLOATS, T.ToDtype("float16")],
        [*FLOATS, T.RandomErasing(1, value="random"), T.ToDtype("bfloat16"), T.ChannelsLast()],
        [T.Views([FLOATS, [T.CenterCrop(8), T.Grayscale(), T.ToTensor()], []])],
    ],
)
def test_floats_are_the_cpus_to_the_bit(torch, photos, last):
    ours = hr.Loader(photos, [*TRAIN, *last], device="cuda", **OPTIONS)
    for batch, expected in zip(
        ours, hr.Loader(photos, [*TRAIN, *last], output="torch", **OPTIONS), strict=True
    ):
        torch.testing.assert_close(batch, expected, rtol=0, atol=0, check_device=False, check_stride=True)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_dataloader_pins_the_batches_that_it_gives_without_pinning(torch, photos, workers):
    folder = pytest.importorskip("torchvision.datasets").ImageFolder(photos.parent, T.Compose(EVAL))
    pinned, plain = (hr.DataLoader(folder, 5, num_workers=workers, pin_memory=pin) for pin in (True, False))
    for batch, expected in zip(pinned, plain, strict=True):
        assert all(tensor.is_pinned() for tensor in batch)
        torch.testing.assert_close(batch, expected, rtol=0, atol=0)


def test_a_slow_step_reads_its_own_batch_long_after_the_host_has_dropped_it(torch, photos, decoder):
    seen = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for images, _ in hr.Loader(photos, TRAIN, device="cuda", decoder=decoder, **OPTIONS):
            torch.cuda._sleep(SLOW_STEP_CYCLES)
            seen.append(images.clone())
    torch.cuda.synchronize()
    for images, (expected, _) in zip(seen, hr.Loader(photos, TRAIN, **OPTIONS), strict=True):
        assert_same_pictures(images, expected, decoder)


def test_no_pytorch_call_makes_the_host_wait(torch, photos, decoder):
    loader = hr.Loader(photos, EVAL, device="cuda", decoder=decoder, **OPTIONS)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert sum(len(labels) for _, labels in loader) == 24
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.filterwarnings("error:the CPU decodes")
def test_other_formats_orientation_and_bad_files_are_as_on_the_cpu(photos, decoder, tmp_path):
    files, source = sorted(photos.glob("*.jpg")), shutil.copytree(photos, tmp_path / "mixed")
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.open(files[0]).save(source / "upside-down.jpg", exif=exif)
    Image.open(files[1]).save(source / "drawing.png")
    (source / "cut.jpg").write_bytes(files[2].read_bytes()[:-2000] + b"\xff\xd9")
    options = {"on_error": "skip", **OPTIONS}
    ours = hr.Loader(source, TRAIN, device="cuda", decoder=decoder, **options)
    for (images, _), (expected, _) in zip(ours, hr.Loader(source, TRAIN, **options), strict=True):
        assert_same_pictures(images, expected, decoder)
    assert [error.path for error in ours.errors] == [str(source / "cut.jpg")]
