"""Threads end, and nothing hangs or crashes, however a loop or a program ends."""

import gc
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from headrace import Loader
from headrace import transforms as T

START = """
import os, sys
from headrace import Loader, transforms as T
loader = Loader([sys.argv[1]] * 20, T.Resize((16, 16)), batch_size=4, workers=3)
"""


def script(photos, body):
    return [sys.executable, "-W", "ignore", "-c", START + textwrap.dedent(body), photos]


def native_threads_settle_at(count):
    """A joined thread lingers in /proc for a moment."""
    for _ in range(500):
        try:
            names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        except OSError:
            continue
        if names.count("headrace-loader\n") == count:
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("ending", ["close", "collection"])
def test_threads_end_with_the_loader_even_in_mid_epoch(photos, ending):
    gc.collect()
    loader = Loader(photos, T.CenterCrop(8), batch_size=2, workers=3)
    batches = iter(loader)
    next(batches)
    assert native_threads_settle_at(3)
    if ending == "close":
        loader.close()
        with pytest.raises(ValueError, match="closed"):
            next(batches)
        with pytest.raises(ValueError, match="closed"):
            iter(loader)
    del loader, batches
    gc.collect()
    assert native_threads_settle_at(0)


def test_a_whole_epoch_follows_hundreds_of_abandoned_ones(photos):
    with Loader(photos, T.CenterCrop(8), batch_size=1, workers=8, shuffle=True) as loader:
        for _ in range(300):
            next(iter(loader))
        assert len(list(loader)) == 24


@pytest.mark.parametrize(
    ("body", "status"),
    [("batches = iter(loader); kept = next(batches)", 0), ("for _ in loader: sys.exit(3)", 3)],
)
def test_the_interpreter_exits_in_mid_epoch(photos, body, status):
    result = subprocess.run(script(photos, body), capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (status, "")


def test_parent_and_child_both_load_after_a_fork(photos):
    body = """
        batches = iter(loader)
        kept = next(batches)
        if not os.fork():
            sys.exit(len(list(loader)))
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(list(batches)))
    """
    result = subprocess.run(script(photos, body), capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == ("120 119\n", "")


def test_a_fork_waits_for_pillow_to_finish_importing(folder, jpeg, picture, encode):
    files = {f"{i}.jpg": jpeg(20, 20) for i in range(4)} | {"last.png": encode(picture(20, 20), "PNG")}
    body = """
        import signal, threading, time
        importing = threading.Event()

        def linger(event, arguments):
            if event == "import" and arguments[0] == "PIL._binary" and not importing.is_set():
                importing.set()
                time.sleep(0.5)

        sys.addaudithook(linger)
        batches = iter(loader)
        next(batches)
        assert importing.wait(30)
        if not os.fork():
            signal.alarm(20)
            sys.exit(len(list(loader)))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert subprocess.check_output(script(folder(files), body), timeout=60) == b"25\n"


def test_ctrl_c_ends_a_loop(photos):
    body = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        list(loader)
        print("running", flush=True)
        while True:
            list(loader)
    """
    with subprocess.Popen(
        script(photos, body), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert errors.endswith("KeyboardInterrupt\n")


def test_jpegs_load_with_numpy_alone(folder, jpeg):
    body = "list(loader); print(*{'PIL', 'pydantic', 'rich', 'scipy', 'psutil'} & set(sys.modules))"
    assert subprocess.check_output(script(folder({"a.jpg": jpeg(20, 20)}), body), timeout=60) == b"\n"
