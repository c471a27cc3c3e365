"""The seek index on disk: who gains from it, and that nothing done to it changes a pixel."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from headrace import Loader
from headrace import transforms as T

JPEGS = 23
RECIPE = T.RandomResizedCrop(32)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "not yet" / "caché"


def pixels(loader):
    return np.concatenate([images for images, _ in loader])


def hits(source, cache, **options):
    """How many indexes a new loader finds. Its pixels must be those of a loader without a cache."""
    with Loader(source, RECIPE, index_cache=cache, **options) as cached, Loader(source, RECIPE) as plain:
        np.testing.assert_array_equal(pixels(cached), pixels(plain))
        return cached.stats().indexed


def logs(cache, suffix="*"):
    return sorted(cache.glob(f"*/*.{suffix}"))


def start_process(photos, cache, before="", after=""):
    code = f"""
import os, resource, sys, zlib
from headrace import Loader, transforms as T
{before}
loader = Loader(sys.argv[1], T.RandomResizedCrop(32), index_cache=sys.argv[2])
print(zlib.crc32(next(iter(loader))[0]), loader.stats().indexed, flush=True)
{after}
"""
    return subprocess.Popen([sys.executable, "-c", code, photos, cache], stdout=subprocess.PIPE, text=True)


def report(process):
    return tuple(map(int, process.communicate(timeout=60)[0].split()))


def test_a_second_loader_starts_warm_and_writes_nothing(photos, cache):
    assert hits(photos, cache) == 0
    written = {path: path.read_bytes() for path in logs(cache)}
    assert len(written) == 2
    assert hits(photos, cache) == hits(photos, cache, index_memory=0) == JPEGS
    assert {path: path.read_bytes() for path in logs(cache)} == written


def test_entries_follow_content_and_not_names(folder, jpeg, cache):
    one, two, three = (jpeg(200, 100, seed=seed).ljust(50_000, b"\0") for seed in range(3))
    images = folder({"a.jpg": one, "b.jpg": two})
    hits(images, cache)
    (images / "a.jpg").write_bytes(three)
    assert hits(images, cache) == 1
    assert hits(folder({"x.jpg": two, "y.jpg": one}), cache) == 2


def test_running_loaders_gain_from_one_another_in_the_next_epoch(folder, jpeg, cache):
    # Each sees the other's images only in its second epoch, as ranks do.
    files = [{f"{i}.jpg": jpeg(80, 80, seed=10 * half + i) for i in range(5)} for half in range(2)]
    folders = [folder(half) for half in files]
    loaders = [Loader(images, RECIPE, index_cache=cache) for images in folders]
    for loader in loaders:
        list(loader)
    for images, half in zip(folders, reversed(files), strict=True):
        for name, content in half.items():
            (images / name).write_bytes(content)
    for loader in loaders:
        list(loader)
        assert loader.stats().indexed == 5


def test_the_cache_holds_what_memory_does_not(photos, cache):
    with Loader(photos, RECIPE, index_cache=cache, index_memory=0) as loader:
        list(loader), list(loader)
        assert (loader.stats().indexed, loader.stats().index_bytes) == (JPEGS, 0)


def test_processes_write_at_once_and_are_killed(photos, cache):
    processes = [start_process(photos, cache, after="os.kill(os.getpid(), 9)") for _ in range(4)]
    (checksum,) = {report(process)[0] for process in processes}
    assert report(start_process(photos, cache)) == (checksum, JPEGS)
    assert hits(photos, cache) == JPEGS


def flip_bits(content):
    damaged = np.frombuffer(content, np.uint8).copy()
    damaged[np.random.default_rng(0).choice(len(damaged), 12, replace=False)] ^= 4
    return damaged.tobytes()


DAMAGE = {
    "flipped bits": flip_bits,
    "cut off": lambda content: content[: len(content) // 2 + 1],
    "empty": lambda content: b"",
    "zeros": lambda content: bytes(len(content)),
    "ones": lambda content: b"\xff" * len(content),
    "shifted": lambda content: content[8:],
}


@pytest.mark.parametrize("suffix", ["keys", "points"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entries_are_built_again_once(photos, cache, suffix, damage):
    hits(photos, cache)
    (path,) = logs(cache, suffix)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert hits(photos, cache) < JPEGS
    assert hits(photos, cache) == JPEGS


def test_a_key_that_leads_to_another_images_points_is_not_used(folder, jpeg, cache):
    images = folder({f"{seed}.jpg": jpeg(200, 100, seed=seed) for seed in range(2)})
    hits(images, cache)
    (path,) = logs(cache, "keys")
    keys = np.fromfile(path, np.uint64).reshape(2, 3)
    keys[:, 0] = keys[::-1, 0].copy()
    keys.tofile(path)
    assert hits(images, cache) == 0


@pytest.mark.parametrize("suffix", ["keys", "points"])
@pytest.mark.parametrize("replace", [os.mkfifo, os.mkdir, lambda path: None], ids=["pipe", "folder", "gone"])
def test_a_log_that_is_no_file_is_passed_over(photos, cache, suffix, replace):
    hits(photos, cache)
    (path,) = logs(cache, suffix)
    path.unlink()
    replace(path)
    assert hits(photos, cache) == 0


def test_a_folder_deleted_in_mid_run_is_filled_again(photos, cache):
    with Loader(photos, RECIPE, index_cache=cache, index_memory=0) as cached, Loader(photos, RECIPE) as plain:
        for _ in range(2):
            np.testing.assert_array_equal(pixels(cached), pixels(plain))
            shutil.rmtree(cache, ignore_errors=True)
        time.sleep(1.05)  # The writer opens its files again once a second.
        np.testing.assert_array_equal(pixels(cached), pixels(plain))
    assert hits(photos, cache) == JPEGS


def test_a_full_disk_keeps_the_entries_that_fit(photos, cache):
    limited = start_process(photos, cache, "resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))")
    checksum, _ = report(limited)
    same, found = report(start_process(photos, cache))
    assert (limited.returncode, same) == (0, checksum)
    assert 0 < found < JPEGS


def test_a_read_only_cache_is_read(photos, cache):
    hits(photos / "a", cache)
    paths = [*cache.rglob("*"), cache]
    for path in paths:
        path.chmod(0o555)
    assert hits(photos, cache) == 8
    for path in paths:
        path.chmod(0o755)


def test_a_folder_that_cannot_be_made_is_a_warning_and_a_file_an_error(photos, tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="index_cache.*cannot be made"):
        assert hits(photos, tmp_path / "file" / "cache") == 0
    with pytest.raises(ValueError, match="index_cache must be a folder"):
        Loader(photos, index_cache=tmp_path / "file")


def test_logs_expire_unless_they_are_used(photos, cache):
    def age(days):
        for path in [*logs(cache), cache / "notes.points"]:
            os.utime(path, (path.stat().st_mtime - days * 86_400,) * 2)

    hits(photos / "a", cache), hits(photos / "b", cache)
    (cache / "notes.points").touch()
    for _ in range(2):
        age(20)
        assert hits(photos / "a", cache) == 8
    assert len(logs(cache)) == 2
    assert (cache / "notes.points").exists()
