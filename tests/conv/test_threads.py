"""Beside PyTorch, the engine runs on PyTorch's threads."""

import subprocess
import sys

import pytest

pytest.importorskip("torch")

SCRIPT = """
import os, pathlib, signal
import torch, headrace as hr

def own_threads():
    return sum("headrace" in name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm"))

def is_right(threads):
    return bool((hr.conv2d(x, weight, algorithm="direct", threads=threads).numpy() == 144).all())

def is_right_in_a_fork():  # PyTorch's threads are gone there, and OpenMP would wait for them for ever.
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(not is_right(threads=3))
    return os.waitpid(child, 0)[1] == 0

torch.set_num_threads(3)
x, weight = torch.ones(8, 16, 20, 20), torch.ones(16, 16, 3, 3)
torch.ones(1 << 20).exp()  # Starts PyTorch's threads.
assert is_right_in_a_fork()  # Before the engine is imported.
assert is_right(threads=3) and own_threads() == 0
assert is_right_in_a_fork()

while own_threads() == 0:  # A new thread takes a moment to name itself.
    assert is_right(threads=2)
"""


def test_they_are_borrowed_unless_there_are_other_counts_or_a_fork():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
