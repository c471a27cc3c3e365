"""Reads overlap where storage makes them wait, and only there. The tests count calls, and time nothing."""

import zipfile

import numpy as np
import pytest
from PIL import Image

LOADING = """
        import hashlib, pickle

        def make(**options):
            steps = [T.RandomResizedCrop(16)]
            return hr.Loader(source, steps, **{"batch_size": 16, "workers": 2, "shuffle": True} | options)

        def epoch(loader):
            \"""A digest of its batches, and the number of files that were read ahead.\"""
            before = loader.stats().read_ahead
            loader.set_epoch(0)
            digest = hashlib.md5(pickle.dumps(list(loader))).hexdigest()
            return digest, loader.stats().read_ahead - before

        def readers():
            names = []
            for thread in os.listdir("/proc/self/task"):
                try:
                    names.append(open(f"/proc/self/task/{thread}/comm").read())
                except OSError:
                    pass
            return names.count("headrace-reader\\n")
"""
WORKERS = 2


@pytest.fixture(scope="module")
def files(jpeg, picture, encode):
    contents = [jpeg(40 + i, 30, seed=i) for i in range(7)] + [encode(picture(30, 30), "BMP")]
    return {f"{i:03}.{'bmp' if i % 8 == 7 else 'jpg'}": contents[i % 8] for i in range(96)}


@pytest.fixture
def source(request, files, slow_folder, tar):
    if request.param == "folder":
        return slow_folder(files)
    if request.param == "tar":
        return slow_folder({"a.tar": tar(files).read_bytes()}) / "a.tar"
    path = slow_folder({"a.zip": b""}) / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for i, (name, content) in enumerate(files.items()):
            archive.writestr(name, content, [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED][i % 2])
    return path


@pytest.mark.parametrize(
    ("source", "call"),
    [("folder", "OPEN"), ("folder", "CLOSE"), ("tar", "READ"), ("zip", "READ")],
    indirect=["source"],
)
def test_reads_that_wait_overlap_and_give_the_same_batches(on_slow_storage, source, call):
    body = f"""
        loader = make()
        cached = epoch(loader)
        microseconds[{call}] = 20_000
        report(cached, epoch(loader), most_at_once[{call}])
    """
    (cached, _), (slow, read_ahead), most_at_once = on_slow_storage(LOADING + body, source)
    assert slow == cached
    assert read_ahead > 48
    assert most_at_once > 4 * WORKERS


def test_masks_are_read_ahead_with_their_images(on_slow_storage, slow_folder, jpeg, encode):
    masks = [encode(Image.fromarray(np.full((20, 20), i, np.uint8)), "PNG") for i in range(48)]
    files = {f"{i}.jpg": jpeg(20, 20) for i in range(48)} | {f"{i}.seg.png": masks[i] for i in range(48)}
    body = """
        loader = make(fields=("image", hr.Mask("seg.png")))
        cached = epoch(loader)
        microseconds[OPEN] = 10_000
        report(cached, epoch(loader))
    """
    (cached, _), (slow, read_ahead) = on_slow_storage(LOADING + body, slow_folder(files))
    assert slow == cached
    assert read_ahead > len(masks)


def test_a_read_that_is_slow_without_waiting_starts_no_reader(on_slow_storage, slow_folder, files):
    """Eight workers on one core are preempted all the time."""
    body = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        loader = make(workers=8)
        epoch(loader)
        spins.value, microseconds[OPEN] = 1, 6000  # Longer than the scheduler's slice.
        report(epoch(loader)[1], most_at_once[OPEN])
    """
    jpegs = {name: content for name, content in files.items() if name.endswith("jpg")}
    read_ahead, most_at_once = on_slow_storage(LOADING + body, slow_folder(jpegs))
    assert most_at_once > 1
    assert read_ahead == 0


def test_the_readers_step_back_when_the_waits_end(on_slow_storage, slow_folder, files):
    body = """
        loader = make()
        microseconds[OPEN] = 5000
        report(epoch(loader)[1], readers())
        microseconds[OPEN] = 0
        report(any(epoch(loader)[1] == 0 for _ in range(50)))
        microseconds[OPEN] = 5000
        report(epoch(loader)[1])
        loader.close()
        wait_until(lambda: not readers())
    """
    first, readers, stepped_back, again = on_slow_storage(LOADING + body, slow_folder(files))
    assert first > 0
    assert readers > 0
    assert stepped_back
    assert again > 0


def test_an_error_stays_with_its_sample(on_slow_storage, slow_folder, files):
    body = """
        loader = make(on_error="skip", fields=("image", "key"))
        for name in ("050.jpg", "070.jpg"):
            os.remove(f"{source}/{name}")
        os.mkfifo(f"{source}/070.jpg")
        os.truncate(f"{source}/090.jpg", 0)
        microseconds[OPEN] = 5000
        epoch(loader)
        report(epoch(loader)[1], sum(len(keys) for _, keys in loader))
        report({os.path.basename(error.path): error.cause for error in loader.errors})
    """
    read_ahead, loaded, errors = on_slow_storage(LOADING + body, slow_folder(files))
    assert (read_ahead, loaded) == (96, 93)
    assert sorted(errors) == ["050.jpg", "070.jpg", "090.jpg"]
    assert errors["050.jpg"] == "No such file or directory"
    assert errors["070.jpg"] == "not a regular file"


def test_large_files_are_read_ahead_in_bounded_memory(on_slow_storage, slow_folder, jpeg):
    """Those of the batches in flight would take 640 MB."""
    root = slow_folder({"0.jpg": jpeg(20, 20) + bytes(10 << 20)})
    for i in range(1, 64):
        (root / f"{i}.jpg").hardlink_to(root / "0.jpg")
    body = """
        def peak():
            return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) >> 10

        loader = make(batch_size=32)
        cached, before = epoch(loader), peak()
        microseconds[OPEN] = 50_000
        report(cached, epoch(loader), peak() - before)
    """
    (cached, _), (slow, read_ahead), megabytes = on_slow_storage(LOADING + body, root)
    assert slow == cached
    assert read_ahead > 32
    assert megabytes < 80


@pytest.mark.parametrize("latency", [0, 2000], ids=["in a worker", "in a reader"])
def test_a_stuck_read_holds_up_no_ctrl_c_fork_close_or_exit(on_slow_storage, slow_folder, files, latency):
    body = f"""
        import signal, threading

        def interrupt():
            wait_until(lambda: held.value)
            os.kill(os.getpid(), signal.SIGINT)

        loader = make(shuffle=False)
        microseconds[OPEN], holds.value = {latency}, 1
        threading.Thread(target=interrupt).start()
        try:
            list(loader)
        except KeyboardInterrupt:
            report("interrupted")
        if not os.fork():
            holds.value = 0
            report(len(list(loader)))
            sys.exit()
        os.wait()
        loader.close()
        del loader
        report(held.value)
    """
    root = slow_folder(files | {"stuck.jpg": files["000.jpg"]})
    assert on_slow_storage(LOADING + body, root) == ["interrupted", 7, 1]


def test_a_read_that_returns_after_its_loader_is_gone_ends_its_thread(on_slow_storage, slow_folder, files):
    body = """
        import gc
        loader = make(shuffle=False)
        microseconds[OPEN], holds.value = 2000, 1
        batches = iter(loader)
        for _ in range(5):
            next(batches)
        wait_until(lambda: held.value)
        del loader, batches
        gc.collect()
        report(readers())
        holds.value = 0
        wait_until(lambda: not readers())
    """
    root = slow_folder(files | {"stuck.jpg": files["000.jpg"]})
    assert on_slow_storage(LOADING + body, root)[0] >= 1


def test_more_batches_are_in_flight_while_small_ones_would_not_hide_the_wait(
    on_slow_storage, slow_folder, files
):
    """Sixteen samples are in flight from cached files."""
    body = """
        loader = make(batch_size=2)
        cached = epoch(loader)
        microseconds[OPEN] = 50_000
        report(cached, epoch(loader), most_at_once[OPEN])
    """
    (cached, _), (slow, _), most_at_once = on_slow_storage(LOADING + body, slow_folder(files))
    assert slow == cached
    assert most_at_once > 16


def test_the_members_of_fields_are_read_together(on_slow_storage, slow_folder, jpeg):
    files = {f"{i}.jpg": jpeg(8, 8) for i in range(48)} | {f"{i}.txt": b"text %d" % i for i in range(48)}
    body = """
        loader = make(fields=("txt", "key"), on_error="skip")
        os.remove(f"{source}/20.txt")
        cached = epoch(loader)
        microseconds[OPEN] = 10_000
        report(cached, epoch(loader), most_at_once[OPEN], [error.cause for error in loader.errors])
    """
    cached, slow, most_at_once, causes = on_slow_storage(LOADING + body, slow_folder(files))
    assert slow == cached
    assert most_at_once > 4
    assert causes == ["No such file or directory"]


def test_a_dataloader_reads_ahead_too(on_slow_storage, slow_folder, files):
    pytest.importorskip("torch")
    body = """
        import glob

        class Photos:
            paths = sorted(glob.glob(f"{source}/*"))
            crop = T.Compose([T.CenterCrop(16), T.ToTensor()])

            def __len__(self):
                return len(self.paths)

            def __getitem__(self, number):
                return self.crop(hr.open_image(self.paths[number]))

        # A file that was just written is read by the Dataset itself.
        wait_until(lambda: time.time() > max(map(os.path.getctime, Photos.paths)) + 2.1)
        loader = hr.DataLoader(Photos(), batch_size=32)
        cached = list(loader)
        microseconds[OPEN] = 20_000
        report([a.equal(b) for a, b in zip(cached, loader)], readers() > 4)
    """
    assert on_slow_storage(LOADING + body, slow_folder(files)) == [[True] * 3, True]


def test_a_stuck_member_holds_up_no_close_or_exit(on_slow_storage, slow_folder, jpeg):
    root = slow_folder({f"{name}.{end}": jpeg(8, 8) for name in ("a", "stuck") for end in ("jpg", "bin")})
    body = """
        loader = make(fields=("key", "bin"), batch_size=1, shuffle=False)
        holds.value = 1
        batches = iter(loader)
        next(batches)
        wait_until(lambda: held.value)
        loader.close()
        report(held.value)
    """
    assert on_slow_storage(LOADING + body, root) == [1]
