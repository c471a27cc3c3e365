import math

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def picture():
    def make(height=24, width=33):
        random = np.random.default_rng([height, width])
        coarse = Image.fromarray(random.integers((60, 20, 90), (220, 130, 250), (4, 5, 3), np.uint8))
        image = np.array(coarse.resize((width, height), Image.Resampling.BICUBIC), float)
        return (image + random.normal(0, 4, image.shape)).clip(5, 240).astype(np.uint8)

    return make


@pytest.fixture(scope="session")
def assert_alike():
    def check(ours, theirs, slack=0):
        """Kolmogorov and Smirnov's test of each column, at a level of 0.0001, give or take `slack`."""
        for first, second in zip(np.sort(ours, axis=0).T, np.sort(theirs, axis=0).T, strict=True):
            for a, b in ((first, second), (second, first)):
                lead = np.searchsorted(a, a, "right") - np.searchsorted(b, a + slack, "right")
                assert lead.max() < 3.15 * math.sqrt(len(a))

    return check


@pytest.fixture(autouse=True)
def _one_thread():
    """On images this small, PyTorch's threads only wait for each other."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
