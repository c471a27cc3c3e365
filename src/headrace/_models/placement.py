"""The one rule for which layers the engine could run, but PyTorch keeps because they would be slower."""

from headrace._models.layers import Layer
from headrace._models.recording import layout_of

# The engine's vectors run along the filters of one group, so a smaller group leaves much of each vector idle.
_FEWEST_FILTERS_IN_A_GROUP = 8


def reason_to_leave(layer: Layer) -> str | None:
    """Why a convolution or a linear layer stays with PyTorch, or None if the engine takes it."""
    filters, channels, *_ = layout_of(layer.weight).shape
    groups = layer.options.get("groups", 1)
    is_depthwise = channels == 1 and filters == groups
    if groups > 1 and not is_depthwise and filters // groups < _FEWEST_FILTERS_IN_A_GROUP:
        return f"its groups have fewer than {_FEWEST_FILTERS_IN_A_GROUP} filters"
    return None
