"""From a stretch and its weights to the engine's `Network`, which all graphs with that stretch then share."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from headrace._conv.network import Convolution, GlobalAveragePool, MaxPool, Network
from headrace._conv.weight_watch import WeightWatch, address_of, read_only_array
from headrace._models.constants import evaluate, formula_of
from headrace._models.layers import Image, Layer, Step
from headrace._models.stretches import Stretch, outside


class LayerRecipe(NamedTuple):
    """A layer with its values numbered as `Network` numbers them, and with formulas for its weights."""

    kind: str
    options: tuple[tuple[str, Any], ...]
    weight: Any
    bias: Any
    steps: tuple[Step, ...]


class Recipe(NamedTuple):
    """All that a network is made from, but for the values of its weights."""

    inputs: int
    layers: tuple[LayerRecipe, ...]
    outputs: tuple[int, ...]


class FoldedNetwork:
    """A network, and a watch on the weights that it was made from."""

    def __init__(self, recipe: Recipe, weights: Sequence[Any]) -> None:
        self.watch = WeightWatch(weights)
        with torch.no_grad():
            layers = [_engine_layer(layer, weights) for layer in recipe.layers]
        self.network = Network(recipe.inputs, layers, recipe.outputs)


_in_use: weakref.WeakValueDictionary[Any, FoldedNetwork] = weakref.WeakValueDictionary()


def network_for(recipe: Recipe, weights: Sequence[Any]) -> FoldedNetwork:
    """One that is in use already, as for another image size, if its weights have not changed since."""
    key = recipe, tuple((address_of(each), each.shape, each.stride(), each.dtype) for each in weights)
    folded = _in_use.get(key)
    if folded is None or not folded.watch.matches(weights):
        folded = _in_use[key] = FoldedNetwork(recipe, weights)
    return folded


def recipe_of(stretch: Stretch) -> tuple[Recipe, list[Node]]:
    """With the placeholders of the weights that it needs."""
    values: list[Image | Layer] = [*stretch.inputs, *stretch.layers]
    numbers = {value: number for number, value in enumerate(values)}

    def number(image: Image) -> int:
        return numbers[image.source if image.source in numbers else outside(image)]

    weights: list[Node] = []
    layers = []
    for layer in stretch.layers:
        options = layer.options | {"input": number(layer.input)}
        if layer.residual:
            options["residual"] = number(layer.residual)
        formulas = formula_of((layer.weight, layer.bias, tuple(layer.steps)), weights)
        layers.append(LayerRecipe(layer.kind, tuple(options.items()), *formulas))
    outputs = tuple(numbers[layer] for layer in stretch.outputs)
    return Recipe(len(stretch.inputs), tuple(layers), outputs), weights


def _engine_layer(layer: LayerRecipe, weights: Sequence[Any]) -> Convolution | MaxPool | GlobalAveragePool:
    options = dict(layer.options)
    if layer.kind == "max_pool":
        return MaxPool(**options)
    if layer.kind == "average_pool":
        return GlobalAveragePool(**options)
    weight, bias = _folded(*evaluate((layer.weight, layer.bias, layer.steps), weights))
    if layer.kind == "linear":
        weight = weight[:, :, None, None]
    return Convolution(
        weight=read_only_array(weight), bias=None if bias is None else read_only_array(bias), **options
    )


def _folded(weight: Any, bias: Any, steps: Sequence[Step]) -> tuple[Any, Any]:
    """The weight and bias that include the steps. A weight that no step scales is not copied."""
    if not steps:
        return weight, bias
    scale = torch.ones(len(weight), dtype=torch.float64, device="cpu")
    shift = torch.zeros_like(scale) if bias is None else bias.double()
    for kind, operands in steps:
        factor, term = _factor_and_term(kind, *map(_per_channel, operands))
        scale, shift = scale * factor, shift * factor + term
    if (scale != 1).any():
        weight = weight * scale.float().view(-1, *[1] * (weight.ndim - 1))
        # A channel that training has switched off may now be subnormal, which some CPUs are very slow with.
        weight.masked_fill_(weight.abs() < torch.finfo(torch.float32).tiny, 0)
    return weight, shift.float()


def _per_channel(value: Any) -> Any:
    return None if value is None else torch.as_tensor(value, dtype=torch.float64, device="cpu").flatten()


def _factor_and_term(kind: str, *operands: Any) -> tuple[Any, Any]:
    if kind == "batch_norm":
        gain, offset, mean, variance, epsilon = operands
        factor = (variance + epsilon).rsqrt() * (1 if gain is None else gain)
        return factor, (0 if offset is None else offset) - mean * factor
    [value] = operands
    return {"add": (1, value), "sub": (1, -value), "mul": (value, 0), "div": (1 / value, 0)}[kind]
