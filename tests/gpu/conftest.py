"""Tests on a real GPU. Without one they skip."""

import pytest

from headrace._suites.loader.data import synthetic


@pytest.fixture(scope="session", autouse=True)
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return module


@pytest.fixture(scope="session")
def photos(torch, tmp_path_factory):
    """A folder of 24 generated JPEGs, some of them grey."""
    return synthetic.generate(tmp_path_factory.mktemp("photos"), 24, lambda text: None)[0].parent
