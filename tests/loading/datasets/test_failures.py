"""Bad files, and loops that end early."""

import gc
import os
import signal
import threading
import time

import PIL
import psutil
import pytest
from PIL import ImageFile

import headrace as hr
from headrace import transforms as T

torch = pytest.importorskip("torch")
datasets = pytest.importorskip("torchvision.datasets")

from torchvision import transforms as tv  # noqa: E402

CROP = tv.Compose([tv.CenterCrop(32), tv.ToTensor()])
DAMAGE = {
    "cut-off": lambda path: path.write_bytes(path.read_bytes()[:-900]),
    "text": lambda path: path.write_text("Not found"),
    "missing": lambda path: path.unlink(),
}


class Own(torch.utils.data.Dataset):
    def __init__(self, folder, hook=lambda index, image: image):
        self.samples, self.hook, self.transform = folder.samples, hook, T.convert(CROP)

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        return self.transform(self.hook(index, hr.open_image(self.samples[index][0]))), index


@pytest.mark.parametrize(
    ("damage", "workers"), [*((each, 0) for each in DAMAGE), ("cut-off", 2), ("missing", 1)]
)
@pytest.mark.parametrize("kind", [lambda x: x, Own, lambda x: Own(x, lambda _, image: image.rotate(5))])
def test_a_bad_file_is_raised_at_its_batch_and_the_loop_may_go_on(photos, kind, damage, workers):
    folder = datasets.ImageFolder(photos, CROP)
    DAMAGE[damage](photos / (path := folder.samples[9][0]))
    batches = iter(hr.DataLoader(kind(folder), 4, num_workers=workers))
    next(batches), next(batches)
    with pytest.raises(hr.SampleError) as caught:
        next(batches)
    assert caught.value.path == path
    assert "on_error" not in str(caught.value)
    assert len(list(batches)) == 3


def test_a_data_set_may_catch_what_pillow_would_raise(photos):
    with pytest.raises(FileNotFoundError, match="absent"):
        hr.open_image(photos / "absent.jpg")
    with pytest.raises(OSError, match="not an image"):
        hr.open_image(b"Not found").load()


def test_cut_off_files_load_where_the_program_has_told_pillow_so(photos, monkeypatch):
    folder = datasets.ImageFolder(photos, tv.ToTensor())
    DAMAGE["cut-off"](photos / folder.samples[0][0])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    torch.testing.assert_close(next(iter(hr.DataLoader(folder, None)))[0], folder[0][0])


def resources():
    gc.collect()
    process = psutil.Process()
    return {child.pid for child in process.children()}, process.num_threads(), process.num_fds()


def wait_for_no_more_than(before):
    end = time.monotonic() + 30
    while not all(now <= then for now, then in zip(resources(), before, strict=True)):
        assert time.monotonic() < end, (resources(), before)
        time.sleep(0.05)


@pytest.mark.parametrize("persistent", [False, True])
def test_breaking_out_leaves_nothing_and_the_next_epoch_is_whole(photos, persistent):
    dataset = Own(datasets.ImageFolder(photos))
    expected = torch.cat([images for images, _ in torch.utils.data.DataLoader(dataset, 2, num_workers=1)])
    before = resources()
    loader = hr.DataLoader(dataset, 2, num_workers=2, persistent_workers=persistent)
    held = [next(iter(loader))[0] for _ in range(3)]
    assert torch.equal(torch.cat([images for images, _ in loader]), expected)
    del loader
    wait_for_no_more_than(before)
    assert all(torch.equal(images, expected[:2]) for images in held)


def test_a_dead_worker_is_an_error(photos):
    def die(index, image):
        if index == 13:
            os.kill(os.getpid(), signal.SIGKILL)
        return image

    with pytest.raises(RuntimeError, match="DataLoader worker"):
        list(hr.DataLoader(Own(datasets.ImageFolder(photos), die), 2, num_workers=1))


@pytest.mark.parametrize("workers", [0, 1])
def test_ctrl_c_and_timeout_end_a_wait_for_the_native_threads(folder, jpeg, workers):
    slow = tv.Compose([tv.Resize((1500, 1500)), *[tv.GaussianBlur(31)] * 4, CROP])
    images = datasets.ImageFolder(folder({"a/0.jpg": jpeg(64, 64)}), slow)
    dataset = torch.utils.data.Subset(images, [0] * 5000)
    batches = iter(hr.DataLoader(dataset, 5000, num_workers=workers, threads=1, timeout=workers))
    if workers:
        with pytest.raises(RuntimeError, match="timed out"):
            next(batches)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        next(batches)


def bare_except(load):
    try:
        return load()
    except:  # noqa: E722
        return None


def later_clause(load):
    try:
        with threading.Lock():
            return load()
    except KeyError:
        raise
    except (ValueError, PIL.UnidentifiedImageError) as error:
        del error


def outer_try(load):
    try:
        return other_errors(load)
    except OSError:
        return None


def other_errors(load):
    try:
        with threading.Lock():
            return load()
    except (KeyError, FileNotFoundError):
        return None
    finally:
        if load:
            time.sleep(0)


def before_the_try(load):
    sample = load()
    try:
        return tuple(sample)
    except Exception:
        return None


class Guarded(Own):
    def __getitem__(self, index):
        return self.guard(lambda: Own.__getitem__(self, index))


@pytest.mark.parametrize("guard", [bare_except, later_clause, outer_try])
def test_a_data_set_may_skip_its_bad_files(photos, guard):
    dataset = Guarded(folder := datasets.ImageFolder(photos))
    dataset.guard = guard
    DAMAGE["cut-off"](photos / folder.samples[9][0])
    for kind, workers in [(hr.DataLoader, 0), (hr.DataLoader, 1), (torch.utils.data.DataLoader, 0)]:
        [batch] = kind(dataset, 24, num_workers=workers, collate_fn=list)
        assert [index for index, sample in enumerate(batch) if sample is None] == [9]
    assert "would be caught here" in hr.DataLoader(dataset, collate_fn=list).explain()


@pytest.mark.parametrize("guard", [other_errors, before_the_try])
def test_handlers_that_would_not_catch_a_bad_file_keep_the_speed(photos, guard):
    dataset = Guarded(datasets.ImageFolder(photos))
    dataset.guard = guard
    assert hr.DataLoader(dataset, 2, num_workers=1).explain().startswith("Native")
