"""`distributions.py` and `clean_installs.py` need `make dist`, so only `make test-install` names them."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def built(pattern):
    found = list(ROOT.glob(f"dist/{pattern}"))
    assert len(found) == 1, f"dist/ should hold one {pattern}: run `make dist`"
    return found[0]


@pytest.fixture
def wheel():
    return built("*.whl")


@pytest.fixture
def sdist():
    return built("*.tar.gz")
