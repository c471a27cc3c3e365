"""ToDtype, ChannelsLast, PILToTensor and ToImage, against PyTorch's own conversions."""

from unittest.mock import Mock

import numpy as np
import pytest

import headrace as hr
from headrace import transforms as T
from headrace._loading import bfloat16
from headrace._loading.batches.outputs import share
from headrace._loading.pixels.gpu.device import Cuda

torch = pytest.importorskip("torch")
pytest.importorskip("ml_dtypes")

FLOATS = [T.RandomResizedCrop((21, 43)), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]
HALVES = ["bfloat16", "float16"]


def tensor(array):
    return share("torch", array)


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", HALVES)
def test_every_kind_of_float_is_rounded_as_by_pytorch(isa, dtype):
    # Each sign, exponent and kept fraction, with what is dropped at and beside a tie.
    ends = np.uint32([0, 1, 0xFFF])
    bits = (np.arange(2**20, dtype=np.uint32)[:, None] << 12) | ends
    floats = bits.view(np.float32).reshape(3, 1024, 1024)
    found, expected = tensor(T.ToDtype(dtype)(floats)), tensor(floats).to(getattr(torch, dtype))
    assert (
        (found.view(torch.int16) == expected.view(torch.int16)) | (found.isnan() & expected.isnan())
    ).all()


@pytest.mark.parametrize("dtype", [*HALVES, "float32"])
@pytest.mark.parametrize("more", [[], [T.RandomErasing(0.7, value="random")]], ids=["plain", "erased"])
def test_a_loader_gives_the_float32_batches_rounded(isa, photos, dtype, more):
    def epoch(*last):
        loader = hr.Loader(photos, [*FLOATS, *more, *last], batch_size=7, workers=1, output="torch")
        return [images for images, _ in loader]

    planar, packed = epoch(T.ToDtype(dtype)), epoch(T.ChannelsLast(), T.ToDtype(dtype))
    for floats, first, second in zip(epoch(), planar, packed, strict=True):
        assert_same(first, floats.to(getattr(torch, dtype)))
        assert_same(second, first)
        assert first.is_contiguous()
        assert second.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("function", [[], [lambda image: image]], ids=["native", "python"])
@pytest.mark.parametrize("drop_last", [False, True])
def test_the_format_survives_bad_samples_and_python_steps(photos, function, drop_last):
    (photos / "a" / "00.jpg").write_bytes(b"")
    options = {"batch_size": 7, "on_error": "skip", "drop_last": drop_last, "output": "torch"}
    ours = hr.Loader(photos, [*FLOATS, *function, T.ToDtype("bfloat16"), T.ChannelsLast()], **options)
    for (images, _), (floats, _) in zip(ours, hr.Loader(photos, FLOATS, **options), strict=True):
        assert_same(images, floats.bfloat16())
        assert images.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("grey", [[], [T.Grayscale()]], ids=["colour", "grey"])
@pytest.mark.parametrize("last", [[], [T.ChannelsLast()]], ids=["planar", "packed"])
@pytest.mark.parametrize("dtype", HALVES)
def test_one_padded_image_is_rounded_too(picture, grey, last, dtype):
    steps = [*grey, T.Resize(20), T.CenterCrop(33), T.ToTensor()]
    floats, found = (T.Compose([*steps, *end])(picture(50, 40)) for end in ([], [T.ToDtype(dtype), *last]))
    assert found.dtype.name == dtype
    assert_same(tensor(found), tensor(floats).to(getattr(torch, dtype)))


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    "steps",
    [
        lambda api: [api.PILToTensor()],
        lambda api: [api.ToImage(), api.CenterCrop((9, 1))],
        lambda api: [api.ToImage(), api.CenterCrop(20), api.RandomSolarize(99, 1), api.RandomVerticalFlip(1)],
        lambda api: [api.ToImage(), api.ToDtype(torch.float32)],
        lambda api: [api.ToImage(), api.ToDtype(torch.float32, scale=True), api.Normalize([0.5], [0.25])],
        lambda api: [api.ToImage(), api.ToDtype(torch.float32), api.Normalize([120], [60])],
        lambda api: [api.ToImage(), api.ToDtype(torch.float16, scale=True)],
        lambda api: [api.ToImage(), api.ToDtype(torch.uint8, scale=True)],
        lambda api: [api.ToImage(), api.ToDtype(torch.float32, True), api.ToDtype(torch.uint8, True)],
    ],
)
def test_the_steps_mean_what_those_of_v2_do(picture, mode, steps):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    image = picture(45, 31).convert(mode)
    torch.testing.assert_close(tensor(T.Compose(steps(T))(image)), v2.Compose(steps(v2))(image))


def test_levels_keep_their_values_in_every_layout(picture):
    levels = np.asarray(picture(45, 31))
    packed = T.ChannelsLast()(levels)
    np.testing.assert_array_equal(packed, levels.transpose(2, 0, 1), strict=True)
    assert packed.strides == (1, 3 * 45, 3)
    np.testing.assert_array_equal(T.ToDtype(np.float16)(levels), levels.astype(np.float16), strict=True)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda: [T.ToDtype("float64")], "dtype must be one of uint8, float32, float16, bfloat16"),
        (lambda: [T.ToDtype(None)], "not None"),
        (lambda: [T.ToImage(), T.ToTensor()], "use ToDtype"),
        (lambda: [T.ToImage(), T.ImageNetNormalize()], r"put ToDtype\(.*\) before it"),
        (lambda: [T.ToTensor(), T.ToDtype("uint8")], "with the same scale"),
        (lambda: [*FLOATS, T.ToDtype("uint8", scale=True)], "no Normalize"),
        (lambda: [T.ToDtype("bfloat16"), T.ToDtype("float32")], "rounded once"),
        (lambda: [T.ToDtype("float32"), T.ColorJitter(0.3)], "before a ToDtype without scale"),
        (lambda: [T.ToImage(), T.Resize(9, antialias=False)], "antialias"),
    ],
)
@pytest.mark.filterwarnings("ignore:antialias=False")
def test_what_would_have_another_meaning_is_refused(photos, steps, message):
    with pytest.raises(ValueError, match=message):
        hr.Loader(photos, steps())


def test_without_ml_dtypes_pytorch_gets_bfloat16_and_numpy_is_refused(photos, picture, monkeypatch):
    steps = [*FLOATS, T.ToDtype(torch.bfloat16)]
    expected, _ = next(iter(hr.Loader(photos, steps)))
    monkeypatch.setattr(bfloat16, "dtype", lambda: bfloat16._OPAQUE)
    assert_same(next(iter(hr.Loader(photos, steps, output="torch")))[0].float(), tensor(expected.astype("f")))
    with pytest.raises(ImportError, match=r'pip install ml_dtypes.*output="torch"'):
        next(iter(hr.Loader(photos, steps)))
    with pytest.raises(ImportError, match="pip install ml_dtypes"):
        T.Compose(steps)(picture(30, 30))


def test_an_upload_keeps_bfloat16_and_channels_last(photos):
    gpu = Cuda.__new__(Cuda)  # With the CPU as its device, which pins nothing.
    gpu.place, gpu._torch = "cpu", Mock(wraps=torch, bfloat16=torch.bfloat16)
    gpu._torch.empty = lambda *shape, pin_memory, **options: torch.empty(*shape, **options)
    images, _ = next(iter(hr.Loader(photos, [*FLOATS, T.ToDtype("bfloat16"), T.ChannelsLast()])))
    assert_same(gpu.upload(images), tensor(images))
    assert gpu.upload(images).is_contiguous(memory_format=torch.channels_last)
