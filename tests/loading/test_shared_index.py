"""The seek index that a machine's ranks share: who finds it, and that nothing done to it changes a pixel."""

import json
import os
import secrets
import stat
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest

from headrace import Loader
from headrace import transforms as T
from headrace._loading import _native
from headrace._loading.pixels import rank_memory

JPEGS = 23
RECIPE = T.RandomResizedCrop(32)
RANK = """
import json, sys, zlib
from headrace import Loader, transforms as T
loader = Loader(sys.argv[1], T.RandomResizedCrop(32), shuffle=True, repeat_samples=False)
for line in sys.stdin:
    loader.set_epoch(int(line))
    before = loader.stats().indexed
    digest = [zlib.crc32(images) for images, _ in loader]
    print(json.dumps([digest, loader.stats().indexed - before, loader.stats().index_bytes]), flush=True)
"""


@pytest.fixture(autouse=True)
def job(monkeypatch):
    """Keeps tests that run at the same time apart."""
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", secrets.token_hex(8))


@pytest.fixture
def start_rank(photos):
    """Starts a process as torchrun would. Its `epoch` gives digests, the indexes found, and their bytes."""
    with ExitStack() as stack:

        def start(rank):
            process = subprocess.Popen(
                [sys.executable, "-c", RANK, photos],
                env=os.environ | {"RANK": str(rank), "WORLD_SIZE": "3"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)

            def epoch(number):
                print(number, file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            process.epoch = epoch
            return process

        yield start


def as_rank(photos, **options):
    """Every epoch has the same half of the photos."""
    return Loader(photos, RECIPE, rank=0, world_size=2, **options)


def visit(loader):
    """The first epoch's pixels, and the number of indexes that were found."""
    before = loader.stats().indexed
    loader.set_epoch(0)
    return np.concatenate([images for images, _ in loader]).tobytes(), loader.stats().indexed - before


def memories(process="self"):
    links = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):
            links += [link] * link.readlink().name.startswith("memfd:headrace-index")
    return links


def test_ranks_are_warm_from_their_second_epoch_and_hold_one_copy_that_outlives_any_of_them(start_rank):
    ranks = [start_rank(rank) for rank in range(3)]
    first = [rank.epoch(0) for rank in ranks]
    second = [rank.epoch(1) for rank in ranks]
    assert sum(indexed for _, indexed, _ in first) == 0
    assert sum(indexed for _, indexed, _ in second) == JPEGS
    assert {size for _, _, size in second} == {first[-1][2]}
    statuses = [link.stat() for rank in ranks for link in memories(rank.pid)]
    assert len(statuses) == 3
    assert {(each.st_ino, stat.S_IMODE(each.st_mode), each.st_nlink) for each in statuses} == {
        (statuses[0].st_ino, 0o600, 0)
    }

    ranks[0].kill()  # It made the memory.
    ranks[0].wait()
    ranks[0] = start_rank(0)
    again = [rank.epoch(0) for rank in ranks]
    assert [digest for digest, _, _ in again] == [digest for digest, _, _ in first]
    assert sum(indexed for _, indexed, _ in again) == JPEGS

    for rank in ranks:
        rank.kill()
        rank.wait()
    assert start_rank(0).epoch(0) == first[0]


def test_ranks_that_start_at_once_find_one_memory():
    inodes, seats, all_ready = [], [], threading.Barrier(8)

    def join(stack):
        def use(descriptor, size):
            stack.callback(os.close, os.dup(descriptor))
            inodes.append(os.fstat(descriptor).st_ino)

        all_ready.wait()
        seats.append(stack.enter_context(rank_memory.join("test", 4096, use)))

    with ExitStack() as stack:
        threads = [threading.Thread(target=join, args=(stack,)) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (len(seats), len(set(inodes))) == (8, 1)


def test_only_ranks_of_one_job_share(photos, monkeypatch):
    with as_rank(photos) as first, as_rank(photos) as second, Loader(photos, RECIPE) as alone:
        visit(first)
        assert visit(second)[1] > 0
        assert visit(alone)[1] == 0
        monkeypatch.setenv("MASTER_PORT", "1")
        with as_rank(photos) as of_another_job:
            assert visit(of_another_job)[1] == 0


def test_the_memory_of_another_user_is_not_taken(photos, monkeypatch):
    with as_rank(photos) as first, as_rank(photos) as second:
        visit(first)
        # Only root can be two users, so what the socket says of its process is changed.
        monkeypatch.setattr(rank_memory, "_peer", lambda _: (os.getpid(), os.geteuid() + 1))
        assert visit(second)[1] == 0
        assert visit(second)[1] > 0


def test_a_rank_that_cannot_share_keeps_its_own(photos, monkeypatch):
    create = _native.create_shared_memory  # Linux refuses so long a name.
    monkeypatch.setattr(_native, "create_shared_memory", lambda name, size: create(name * 100, size))
    with as_rank(photos) as first, as_rank(photos) as second:
        assert [visit(each)[1] > 0 for each in (first, second, first)] == [False, False, True]


def test_all_ranks_together_stay_under_one_cap(folder, jpeg):
    photos = folder({f"{i}.jpg": jpeg(200, 200, seed=i) for i in range(24)})
    ranks = [Loader(photos, RECIPE, rank=rank, world_size=2, index_memory=16_000) for rank in range(2)]
    indexed = [visit(rank)[1] for rank in ranks * 2]
    assert 0 < sum(indexed) < 24
    assert 12_000 < ranks[0].stats().index_bytes == ranks[1].stats().index_bytes <= 16_000


def test_more_images_than_the_first_table_holds_are_all_found(folder, jpeg):
    image = jpeg(8, 8)
    photos = folder({f"{i}.jpg": image[:2] + b"\xff\xfe\0\6%4d" % i + image[2:] for i in range(9000)})
    ranks = [Loader(photos, batch_size=1500, rank=rank, world_size=2) for rank in range(2)]
    assert [visit(rank)[1] for rank in ranks * 2] == [0, 0, 4500, 4500]


def test_indexes_from_a_folder_are_shared_in_memory_and_new_ones_are_written_to_it(photos, tmp_path):
    with as_rank(photos, index_cache=tmp_path) as writer:
        pixels, _ = visit(writer)
        warm = visit(writer)
    with as_rank(photos, index_cache=tmp_path) as reader, as_rank(photos) as other:
        assert visit(reader) == visit(other) == warm
    assert warm[0] == pixels


def test_rubbish_in_the_memory_changes_no_pixel(photos):
    random, size, missed = np.random.default_rng(0), 1 << 15, 0
    with as_rank(photos, index_memory=size) as loader:
        pixels, _ = visit(loader)
        _, all_found = visit(loader)
        [link] = [each for each in memories() if each.stat().st_size == size]
        with link.open("r+b", buffering=0) as memory:
            with pytest.raises(PermissionError):
                memory.truncate(0)
            whole = np.frombuffer(memory.read(), np.uint8)
            used = np.flatnonzero(whole)
            for count in [1, 3, 10, 100, len(used)] * 8:
                damaged = whole.copy()
                damaged[random.choice(used, count)] = random.integers(0, 256, count)
                for content in (damaged, np.roll(whole, 8 * count), random.bytes(size)):
                    os.pwrite(memory.fileno(), content, 0)
                    again, found = visit(loader)
                    assert again == pixels
                    missed += all_found - found
    assert missed > 0
