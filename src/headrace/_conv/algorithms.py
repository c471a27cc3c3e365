"""The algorithms, and the layers that each can compute."""

from dataclasses import dataclass
from typing import Literal

from headrace._conv import _engine
from headrace._conv.geometry import Geometry, Window

Name = Literal["auto", "direct", "wt-4x4", "wt-6x6", "wt-8x8", "ft-8x8", "ft-16x16"]


@dataclass(frozen=True, eq=False)
class Algorithm:
    name: Name
    native: _engine.Algorithm
    side: int = 0  # Of a tile. The direct algorithm has none.
    coefficients: int = 1  # The matrix products per block of tiles.
    group: int = 0  # The coefficients whose weights are transformed together.
    pass_depth: int = 256  # The most terms that are summed in registers.
    winograd_kernels: tuple[int, ...] = ()  # The sides of the square kernels that it has a form for.

    @property
    def is_winograd(self) -> bool:
        return bool(self.winograd_kernels)

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)

    def objection(self, window: Window) -> str | None:
        """Why it cannot compute this layer, if it cannot."""
        kernel = f"{window.kernel[0]}×{window.kernel[1]}"
        if self is DIRECT:
            return None
        if window.stride != (1, 1):
            return f"{self.name} needs stride 1, not {window.stride}"
        if window.dilation != (1, 1) or window.groups > 1:
            return f"{self.name} takes neither dilation nor groups"
        if self.is_winograd and window.kernel not in [(side, side) for side in self.winograd_kernels]:
            forms = " or ".join(f"{side}×{side}" for side in self.winograd_kernels)
            return f"{self.name} needs a {forms} kernel, not {kernel}"
        if max(window.kernel) > self.side:
            return f"{self.name} takes kernels up to {self.side}×{self.side}, not {kernel}"
        return None

    def depth(self, window: Window) -> int:
        """The terms of each sum in a matrix product."""
        return (
            window.channels // window.groups * (window.kernel[0] * window.kernel[1] if self is DIRECT else 1)
        )

    def tiles(self, geometry: Geometry) -> int:
        """In the whole batch. For the direct algorithm, the pixels."""
        count = geometry.batch
        for size, kernel in zip(geometry.output, geometry.window.kernel, strict=True):
            count *= size if self is DIRECT else -(-size // (self.side - kernel + 1))
        return count

    def filled(self, geometry: Geometry) -> float:
        """The share of its coefficients that a tile has on average. Winograd's are short where images end."""
        if not self.is_winograd:
            return 1.0
        share = 1.0
        for size, kernel in zip(geometry.output, geometry.window.kernel, strict=True):
            tiles = -(-size // (self.side - kernel + 1))
            share *= (size + tiles * (kernel - 1)) / (tiles * self.side)
        return share


DIRECT = Algorithm("direct", _engine.Algorithm.direct)
ALGORITHMS = (
    DIRECT,
    Algorithm("wt-4x4", _engine.Algorithm.winograd4, side=4, coefficients=16, group=4, winograd_kernels=(3,)),
    Algorithm("wt-6x6", _engine.Algorithm.winograd6, side=6, coefficients=36, group=6, winograd_kernels=(3,)),
    Algorithm(
        "wt-8x8", _engine.Algorithm.winograd8, side=8, coefficients=64, group=8, winograd_kernels=(3, 5)
    ),
    Algorithm("ft-8x8", _engine.Algorithm.fourier8, side=8, coefficients=94, group=24),
    Algorithm("ft-16x16", _engine.Algorithm.fourier16, side=16, coefficients=382, group=48, pass_depth=128),
)


def candidates(name: str, window: Window) -> tuple[Algorithm, ...]:
    """The algorithm that `name` asks for, or for "auto" all that apply."""
    possible = tuple(algorithm for algorithm in ALGORITHMS if algorithm.objection(window) is None)
    if name == "auto":
        return possible
    for algorithm in ALGORITHMS:
        if algorithm.name == name and algorithm in possible:
            return (algorithm,)
        if algorithm.name == name:
            raise ValueError(f"{algorithm.objection(window)}; use {_choices(possible)}")
    raise ValueError(f"algorithm must be {_choices(ALGORITHMS)}, not {name!r}")


def _choices(algorithms: tuple[Algorithm, ...]) -> str:
    return ", ".join(algorithm.name for algorithm in algorithms) + " or auto"


def _named(name: str) -> Algorithm:
    return next(algorithm for algorithm in ALGORITHMS if algorithm.name == name)
