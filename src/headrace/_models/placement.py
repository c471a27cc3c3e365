"""Which layers the engine could run, but PyTorch keeps because it runs them faster."""

from headrace._models.layers import Layer
from headrace._models.recording import layout_of

# The engine's vectors run along a group's filters, or a depthwise layer's channels. With fewer than this, so
# much of each vector is idle that the layer runs at 0.3 to 0.75 of oneDNN's speed.
_FEWEST_FILTERS_IN_A_GROUP = 16
_FEWEST_DEPTHWISE_CHANNELS = 4
# Beyond this, many taps lie in the padding. oneDNN skips them, and the engine multiplies their zeros.
_MOST_DILATION = 6


def reason_to_leave(layer: Layer) -> str | None:
    """Why a convolution or a linear layer stays with PyTorch, or None if the engine takes it."""
    filters, channels, *_ = layout_of(layer.weight).shape
    groups = layer.options.get("groups", 1)
    if 1 < groups == filters and channels == 1:
        is_narrow = filters < _FEWEST_DEPTHWISE_CHANNELS
        return f"it has fewer than {_FEWEST_DEPTHWISE_CHANNELS} channels" if is_narrow else None
    if groups > 1 and filters // groups < _FEWEST_FILTERS_IN_A_GROUP:
        return f"its groups have fewer than {_FEWEST_FILTERS_IN_A_GROUP} filters"
    if max(layer.options.get("dilation", [1])) > _MOST_DILATION:
        return f"its dilation is above {_MOST_DILATION}"
    return None
