"""A program for `mypy --strict`, which reports an ignore that is not needed: each must be an error."""

from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import headrace as hr
from headrace import transforms as T


@hr.benchmark
def sort(state: hr.State, n: int = hr.workload(10, 100), kind: str = hr.knob("quick", "stable")) -> None:
    state.measure(lambda: sorted(range(n)), items=n)
    state.caveat(n)  # type: ignore[arg-type]


def convolve(images: NDArray[np.float32], weight: NDArray[np.float32]) -> None:
    assert_type(hr.conv2d(images, weight, padding=1), NDArray[np.float32])
    assert_type(hr.Conv2d(weight)(images), NDArray[np.float32])
    hr.conv2d(images, weight, algorithm="fastest")  # type: ignore[arg-type]


def load(folder: str) -> None:
    with hr.Loader(folder, transform=[T.RandomResizedCrop(224), T.ToTensor()], batch_size=8) as loader:
        assert_type(loader, hr.Loader)
        for images, labels in loader:
            print(images.shape, labels.shape)
    hr.Loader(folder, batch_size="8")  # type: ignore[arg-type]
    hr.Laoder(folder)  # type: ignore[attr-defined]


def race() -> None:
    assert_type(hr.run(sort, {"n": [10]}, rounds=1).trials_left, int)
