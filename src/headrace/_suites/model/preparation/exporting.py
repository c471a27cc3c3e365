"""Exports a model to ONNX, for the contenders that read that."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch

from headrace._suites.model.images import batch_of
from headrace._suites.model.layers import Layer, has_weights, tagged
from headrace._suites.model.staged import BATCH, Staged
from headrace._suites.user_function import cause_of


class ExportError(Exception):
    """Says in one line why a model has no ONNX file."""


def export(model: Any, staged: Staged, sizes: Sequence[int], progress: Callable[[], None]) -> dict[int, str]:
    """The file for each batch size. One file serves all, and single images too, if the model allows that."""
    if staged.images_apart and max(sizes) > 1:
        progress()
        with suppress(ExportError):
            return dict.fromkeys([1, *sizes], _export(model, staged, None))
    files = {}
    for size in sizes:
        progress()
        files[size] = _export(model, staged, size)
    return files


def _export(model: Any, staged: Staged, batch_size: int | None) -> str:
    """With no `batch_size`, the file takes any. A runtime fixes it before it optimises the graph."""
    example = torch.from_numpy(batch_of(staged.shape, batch_size or 2))
    free = None if batch_size else ({0: torch.export.Dim(BATCH)},)
    try:
        program = torch.onnx.export(model, (example,), dynamo=True, dynamic_shapes=free, verbose=False)
    except Exception as error:
        cause = cause_of(error.__cause__ or error)
        raise ExportError(f"the model cannot be exported to ONNX: {cause}") from None
    graph = program.model.graph
    if not batch_size and isinstance(graph.inputs[0].shape[0], int):
        raise ExportError("the exporter fixed the batch size")
    _name_global_pools(graph)
    _tag_layers(graph, staged.layers)
    file = staged.folder / f"batch-{batch_size or 'any'}.onnx"
    program.save(file, external_data=True)
    return str(file)


def _name_global_pools(graph: Any) -> None:
    """PyTorch exports global pooling as a mean, for which ONNX Runtime would leave its blocked layout."""
    for node in graph:
        if (
            node.op_type != "ReduceMean"
            or len(node.inputs) != 2
            or not node.attributes.get_int("keepdims", 1)
        ):
            continue
        values, axes = node.inputs
        is_known = values.shape is not None and len(values.shape) == 4 and axes.const_value is not None
        if is_known and sorted(axes.const_value.numpy() % 4) == [2, 3]:
            node.op_type = "GlobalAveragePool"
            node.attributes.clear()
            node.resize_inputs(1)
            if not axes.uses():
                graph.initializers.pop(axes.name, None)


def _tag_layers(graph: Any, layers: Sequence[Layer]) -> None:
    """Tags each layer's node, and the values that come from it alone: a fused node is named after one."""
    places = {layer.name: place for place, layer in enumerate(layers)}
    owners: dict[Any, int | None] = {}
    for node in graph:
        if has_weights(node.op_type):
            # A node into which a batch norm was folded has that one's scopes, but its own weight's name.
            scopes = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))
            names = [node.inputs[1].name.removesuffix(".weight"), *scopes[-2:]]
            place = next((places[name] for name in names if name in places), None)
        else:
            sources = {owners[value] for value in node.inputs if value in owners}
            place = sources.pop() if len(sources) == 1 else None
        owners[node.outputs[0]] = place
        if place is not None:
            node.name, node.outputs[0].name = tagged(node.name, place), tagged(node.outputs[0].name, place)
