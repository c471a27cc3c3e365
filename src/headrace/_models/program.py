"""The rewriting, from a recording to a program that runs on the engine and on PyTorch in turns."""

import time
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.fx import Interpreter, Node

from headrace._conv.network import Network
from headrace._models import report
from headrace._models.aliasing import Aliasing, reads_strides, updates_statistics
from headrace._models.constants import constant_nodes
from headrace._models.emitting import Emitter
from headrace._models.matching import Matching
from headrace._models.networks import network_for, recipe_of
from headrace._models.recording import DROPOUTS, Recording, arguments_of
from headrace._models.report import LayerProfile, Part
from headrace._models.stretches import Stretch, schedule


class Program:
    """A rewritten recording, without the values of its weights.

    Its values are the recording's inputs, and then the tensors that it found. `weights` are the placeholders
    among those that may be folded.
    """

    def __init__(self, recording: Recording, weights: Collection[Node]) -> None:
        graph = recording.graph
        placeholders = [*recording.inputs, *recording.found]
        aliasing = Aliasing(graph)
        matching = Matching(graph, constant_nodes(graph, weights, aliasing), aliasing)
        order = schedule(graph, matching.layers, aliasing)
        output = next(iter(reversed(graph.nodes)))
        self._module = Emitter(placeholders, aliasing).emit(order, output)
        self.forward = self._module.forward

        stretches = [step for step in order if isinstance(step, Stretch)]
        places = {node: place for place, node in enumerate(placeholders)}
        self.recipes = [
            (recipe, [places[node] for node in nodes]) for recipe, nodes in map(recipe_of, stretches)
        ]
        self.has_effects = bool(aliasing.effects)
        self.writes_weights = not aliasing.written.isdisjoint(weights)
        owners = [aliasing.owner(node) for node in output.args[0] if isinstance(node, Node)]
        self.returns_aliases = len(set(owners)) < len(owners) or not places.keys().isdisjoint(owners)
        sees_memory = any(reads_strides(node) for node in graph.nodes if node is not output)
        self.takes_any_strides = not (self.has_effects or self.returns_aliases or sees_memory)

        self._layers = [[report.engine_part(layer) for layer in stretch.layers] for stretch in stretches]
        operators = [step for step in order if isinstance(step, Node) and not report.is_free(step)]
        self._operators = {
            node.name: report.pytorch_part(node, matching.left.get(node)) for node in operators
        }
        self._modules = {node.name: node.meta.get("module", "") for node in graph.nodes}

    def parts(self) -> list[list[Part]]:
        """What runs, in order: the layers of each stretch, and each operator alone."""
        return [parts for node in self._module.graph.nodes if (parts := self.parts_of(node))]

    def parts_of(self, node: Node) -> list[Part]:
        if "stretch" in node.meta:
            return self._layers[int(node.meta["stretch"])]
        if "restores" in node.meta:
            return [Part(self._modules[node.meta["restores"]], "restore layout", "pytorch")]
        part = self._operators.get(node.meta.get("original"))
        return [part] if part else []

    def profile(self, networks: list[Network], values: Sequence[Any], rows: list[LayerProfile]) -> Any:
        """Runs as `forward` does, and adds the time of each part to `rows`."""
        return _Profiler(self._module, self, rows).run(networks, values)


class FoldedWeights:
    """The networks of a program, for one set of values of its weights."""

    def __init__(self, program: Program, values: Sequence[Any]) -> None:
        self._places = [places for _, places in program.recipes]
        self._folded = [
            network_for(recipe, [values[at] for at in places]) for recipe, places in program.recipes
        ]
        self.networks = [folded.network for folded in self._folded]

    def matches(self, values: Sequence[Any]) -> bool:
        """Whether the weights among `values` are still those that were folded."""
        return all(
            folded.watch.matches([values[at] for at in places])
            for folded, places in zip(self._folded, self._places, strict=True)
        )


def sign_of_training(graph: torch.fx.Graph) -> str | None:
    """What a graph of ATen operators does that a model does only in training mode."""
    for node in graph.nodes:
        if updates_statistics(node):
            return "updates the statistics of a normalisation"
        if getattr(node.target, "overloadpacket", None) in DROPOUTS and arguments_of(node)["train"]:
            return "applies dropout"
    return None


class _Profiler(Interpreter):  # type: ignore[misc]
    def __init__(self, module: Any, program: Program, rows: list[LayerProfile]) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self._program, self._rows = program, rows

    def run_node(self, node: Node) -> Any:
        parts = self._program.parts_of(node)
        if not parts:
            return super().run_node(node)
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        if "stretch" in node.meta:
            network, *images = args
            arrays = [image.numpy(force=True) for image in images]
            outputs, times = network.profile(arrays, torch.get_num_threads())
            for part, layer in zip(parts, times, strict=True):
                self._rows.append(
                    LayerProfile(part.name, part.kind, part.engine, layer.algorithm, layer.seconds)
                )
            return list(map(torch.from_numpy, outputs))
        started = time.perf_counter()
        result = node.target(*args, **kwargs)
        seconds = time.perf_counter() - started
        self._rows.append(LayerProfile(parts[0].name, parts[0].kind, "pytorch", None, seconds))
        return result
