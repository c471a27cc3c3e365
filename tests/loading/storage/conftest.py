import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

START = """
import ctypes, json, os, sys, time
import headrace as hr
from headrace import transforms as T

OPEN, READ, CLOSE, STAT, LIST = range(5)
_library = ctypes.CDLL(None)
microseconds, most_at_once, made = (
    (ctypes.c_int * 5).in_dll(_library, name) for name in ("microseconds", "most_at_once", "made")
)
spins, holds, held = (ctypes.c_int.in_dll(_library, name) for name in ("spins", "holds", "held"))
source = sys.argv[1]

def report(*values):
    print(json.dumps(values), flush=True)

def wait_until(condition):
    while not condition():
        time.sleep(0.002)
"""


@pytest.fixture(scope="session")
def on_slow_storage(tmp_path_factory, native):
    """Runs a program with `slow.c` preloaded, and returns the values that it reports."""
    library = tmp_path_factory.mktemp("preloaded") / "slow.so"
    source = Path(__file__).with_name("slow.c")
    subprocess.run([native.need("cc"), "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)

    def run(body, *arguments):
        command = [sys.executable, "-W", "ignore", "-c", START + textwrap.dedent(body), *arguments]
        environment = os.environ | {"LD_PRELOAD": str(library)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, "")
        return [value for line in done.stdout.splitlines() for value in json.loads(line)]

    return run


@pytest.fixture
def slow_folder(tmp_path):
    """Writes files where `slow.c` acts on them."""

    def write(files):
        root = tmp_path / "slow"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return root

    return write
