"""Threads end, and nothing hangs or crashes, however a loop or a program ends."""

import gc
import itertools
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from headrace import Loader
from headrace import transforms as T

START = """
import os, sys
from headrace import Loader, transforms as T
steps = [T.Resize((16, 16))] + [lambda image: image[::-1]] * (sys.argv[2] == "function")
make = lambda: Loader([sys.argv[1]] * 20, steps, batch_size=4, workers=3)
loader = make()
"""


@pytest.fixture(params=["native", "function"])
def kind(request):
    """Whether a Python function is among the steps, which brings threads of its own."""
    return request.param


def steps(kind):
    return [T.CenterCrop(8)] + [lambda image: image[::-1]] * (kind == "function")


def script(photos, body, kind="native"):
    return [sys.executable, "-W", "ignore", "-c", START + textwrap.dedent(body), photos, kind]


def run(*arguments):
    return subprocess.run(script(*arguments), capture_output=True, text=True, timeout=60)


def threads_settle_at(count):
    """Native workers, and with none of them no Python thread either. A joined one lingers for a moment."""
    for _ in range(500):
        try:
            names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        except OSError:
            continue
        in_python = any(thread.name.startswith("headrace") for thread in threading.enumerate())
        if names.count("headrace-loader\n") == count and in_python == bool(count):
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("ending", ["close", "collection"])
def test_threads_end_with_the_loader_even_in_mid_epoch(photos, ending, kind):
    gc.collect()
    loader = Loader(photos, steps(kind), batch_size=2, workers=3)
    batches = iter(loader)
    next(batches)
    assert threads_settle_at(3)
    if ending == "close":
        loader.close()
        with pytest.raises(ValueError, match="closed"):
            next(batches)
        with pytest.raises(ValueError, match="closed"):
            iter(loader)
    del loader, batches
    gc.collect()
    assert threads_settle_at(0)


def test_a_whole_epoch_follows_hundreds_of_abandoned_ones(photos, kind):
    with Loader(photos, steps(kind), batch_size=1, workers=8, shuffle=True) as loader:
        for _ in range(300):
            next(iter(loader))
        assert len(list(loader)) == 24


@pytest.mark.parametrize(
    ("body", "status"),
    [("batches = iter(loader); kept = next(batches)", 0), ("for _ in loader: sys.exit(3)", 3)],
)
def test_the_interpreter_exits_in_mid_epoch(photos, body, status, kind):
    result = run(photos, body, kind)
    assert (result.returncode, result.stderr) == (status, "")


@pytest.mark.parametrize("loaders", ["loader", "make()"])
def test_the_interpreter_exits_while_daemon_threads_load(folder, picture, encode, jpeg, loaders, kind):
    files = {"a.png": encode(picture(300, 300), "PNG"), "b.jpg": jpeg(300, 300)}
    body = f"""
        import threading, time
        batches = threading.Semaphore(0)

        def consume():
            while True:
                for _ in {loaders}:
                    batches.release()

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)  # Lets the threads ask for the GIL while Python is being torn down.

        sys.slow = Slow()
        for _ in range(3):
            threading.Thread(target=consume, daemon=True).start()
        for _ in range(25):
            batches.acquire()
    """
    result = run(folder(files), body, kind)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_thread_that_outlives_the_main_one_finishes_its_epoch(photos, kind):
    body = """
        import threading

        def consume():
            threading.main_thread().join()
            print(len(list(loader)))

        threading.Thread(target=consume).start()
    """
    result = run(photos, body, kind)
    assert (result.stdout, result.stderr) == ("120\n", "")


def test_an_exception_in_the_loop_leaves_the_loader_usable_and_then_no_threads(photos, kind):
    gc.collect()
    with Loader(photos, steps(kind), batch_size=2, workers=3) as loader:
        with pytest.raises(ZeroDivisionError):
            _ = [1 / 0 for _ in loader]
        assert len(list(loader)) == 12
    assert threads_settle_at(0)


def test_an_exception_in_a_step_reaches_the_loop_and_leaves_no_threads(photos):
    gc.collect()
    with pytest.raises(ZeroDivisionError):
        list(Loader(photos, [T.CenterCrop(8), lambda image: 1 / 0], batch_size=2, workers=3))
    gc.collect()
    assert threads_settle_at(0)


def test_closing_from_another_thread_ends_the_loop(photos, kind):
    gc.collect()
    loader = Loader(photos, steps(kind), batch_size=2, workers=3)
    list(loader)
    closer = threading.Thread(target=loader.close)
    closer.start()
    with pytest.raises(ValueError, match="closed"):
        all(list(loader) for _ in itertools.count())
    closer.join()
    assert threads_settle_at(0)


def test_a_child_cannot_finish_its_parents_epoch_and_says_so(photos, kind):
    body = """
        batches = iter(loader)
        next(batches)
        if not os.fork():
            list(batches)
        os.wait()
    """
    assert "forked" in run(photos, body, kind).stderr.splitlines()[-1]


def test_loading_goes_on_after_ctrl_c_is_caught(photos, kind):
    body = """
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        list(loader)
        for attempt in range(1, 20):
            try:
                signal.setitimer(signal.ITIMER_REAL, attempt / 2000)
                for _ in loader:
                    pass
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                pass
        print(len(list(loader)))
    """
    result = run(photos, body, kind)
    assert (result.returncode, result.stdout) == (0, "120\n"), result.stderr


def test_parent_and_child_both_load_after_a_fork(photos, kind):
    body = """
        batches = iter(loader)
        kept = next(batches)
        if not os.fork():
            sys.exit(len(list(loader)))
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(list(batches)))
    """
    result = run(photos, body, kind)
    assert (result.stdout, result.stderr) == ("120 119\n", "")


def test_a_fork_waits_for_pillow_to_finish_importing(folder, jpeg, picture, encode):
    files = {f"{i}.jpg": jpeg(20, 20) for i in range(4)} | {"last.bmp": encode(picture(20, 20), "BMP")}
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


def test_ctrl_c_ends_a_loop(photos, kind):
    body = """
        list(loader)
        print("running", flush=True)
        while True:
            list(loader)
    """
    with subprocess.Popen(
        script(photos, body, kind), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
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
