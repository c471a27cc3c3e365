"""Runs a graph of layers in one native call: graph → schedule → memory → program."""

from headrace._conv.network.layers import Convolution, GlobalAveragePool, Layer, MaxPool
from headrace._conv.network.network import LayerTime, Network

__all__ = ["Convolution", "GlobalAveragePool", "Layer", "LayerTime", "MaxPool", "Network"]
