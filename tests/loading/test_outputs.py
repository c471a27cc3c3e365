"""Batches as PyTorch's, TensorFlow's and JAX's arrays."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from headrace import Loader


# A process each: the frameworks' threads would outlive a test, and the exit is under test too.
@pytest.mark.parametrize("output", ["torch", "tensorflow", "jax"])
def test_a_framework_gets_the_loaders_own_memory(photos, output):
    if not find_spec(output):
        pytest.skip(f"{output} is not installed")
    command = [sys.executable, Path(__file__).with_name("framework_checks.py"), output, photos]
    result = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert (result.returncode, result.stdout) == (0, "checked\n"), result.stderr


def test_an_unknown_framework_is_refused(photos):
    with pytest.raises(ValueError, match="output must be one of numpy, torch, tensorflow, jax, not 'mxnet'"):
        Loader(photos, output="mxnet")


def test_a_missing_framework_names_its_install_command(photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(ImportError, match="pip install jax"):
        Loader(photos, output="jax")
