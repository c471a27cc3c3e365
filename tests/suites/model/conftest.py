import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def nets(tmp_path_factory):
    """The path of a user's file with models."""
    pytest.importorskip("torch")
    return shutil.copy(Path(__file__).with_name("nets.py"), tmp_path_factory.mktemp("project"))
