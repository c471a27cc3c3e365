"""The activations that the engine applies as it writes an output."""

from typing import Literal, NamedTuple, get_args

from headrace._arguments import real_numbers
from headrace._conv import _engine

ActivationName = Literal[
    "relu", "relu6", "leaky_relu", "silu", "hardswish", "gelu", "gelu_tanh", "sigmoid", "hardsigmoid"
]
_NAMES = get_args(ActivationName)


class Activation(NamedTuple):
    kind: _engine.ActivationKind
    negative_slope: float


def activation_of(name: str | None, negative_slope: float) -> Activation:
    if name is not None and name not in _NAMES:
        raise ValueError(f"activation must be None or one of {', '.join(_NAMES)}, not {name!r}")
    slope = real_numbers("negative_slope", negative_slope, 1)[0] if name == "leaky_relu" else 0.0
    return Activation(_engine.ActivationKind[name or "none"], slope)
