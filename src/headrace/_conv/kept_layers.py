"""Finds the `Conv2d` that runs a call of the PyTorch operator, so that kernels are kept within graphs too."""

from typing import Any

from torch.utils.weak import WeakIdKeyDictionary

from headrace._conv.layer import Conv2d, Options, owner_of
from headrace._conv.weight_watch import WeightWatch, address_of, read_only_array

_MOST_FORMS = 8  # Of one weight, which a model may use with several strides or biases.

_kept = WeakIdKeyDictionary()  # For each weight, a layer and a watch by all else that the layer depends on.


def layer_for(weight: Any, bias: Any, options: Options) -> Conv2d:
    """With `keep_kernel`, the same one while the weight lives and neither it nor the bias changes."""
    if not options.keep_kernel:
        return _new_layer(weight, bias, options)
    if owner := owner_of(address_of(weight), options):
        return owner
    tensors = [weight] if bias is None else [weight, bias]
    forms = _kept.setdefault(weight, {})
    form = options, tuple((tensor.shape, tensor.stride()) for tensor in tensors)
    layer: Conv2d
    watch, layer = forms.get(form, (None, None))
    if watch is None or not watch.matches(tensors):
        if len(forms) >= _MOST_FORMS:
            forms.clear()
        watch, layer = forms[form] = WeightWatch(tensors), _new_layer(weight, bias, options)
    return layer


def _new_layer(weight: Any, bias: Any, options: Options) -> Conv2d:
    bias = None if bias is None else read_only_array(bias.resolve_neg())
    return Conv2d(read_only_array(weight.resolve_neg()), bias, **options._asdict())
