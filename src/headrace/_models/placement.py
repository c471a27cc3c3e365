"""The one rule for which layers the engine could run, but PyTorch runs faster."""

from headrace._models.layers import Layer


def reason_to_leave(layer: Layer) -> str | None:
    """Why a convolution or a linear layer stays with PyTorch, or None if the engine takes it."""
    return None
