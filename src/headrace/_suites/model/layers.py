"""A model's convolutions and linear layers, and the kinds in which the contenders' profiles are compared."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

KINDS = (
    *("conv 3×3", "conv 1×1", "other conv", "depthwise", "linear"),
    *("pooling", "elementwise", "copies", "other"),
)

# Words in the names that the contenders give to operators, by precedence.
_WORDS = {
    "other conv": "conv convolution deconvolution depthwise grouped",
    "linear": "linear addmm mm bmm gemm mat matmul fully attention sdpa",
    "pooling": "pool pooling mean reduce",
    "elementwise": "elementwise norm normalization mvn add sub mul multiply div eltwise math subgraph pow "
    "sqrt erf relu prelu hardtanh clip clamp sigmoid hardsigmoid silu swish hardswish gelu tanh softmax",
    "copies": "reorder transpose permute contiguous clone copy cat concat concatenation "
    "pad reshape flatten view layout",
}
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TAG = re.compile(r"headrace_layer_(\d+)_")


@dataclass(frozen=True)
class Layer:
    """One call of a convolution or a linear module."""

    name: str
    """The module's path in the model."""
    kind: str
    weight_shape: Sequence[int]
    input_shape: Sequence[int]
    """Without the batch."""

    @property
    def label(self) -> str:
        outputs, inputs, *kernel = self.weight_shape
        if not kernel:
            return f"{self.name}: linear {inputs}→{outputs}"
        window, size = ("×".join(map(str, sides)) for sides in (kernel, self.input_shape[1:]))
        channels = "depthwise" if self.kind == "depthwise" else f"{self.input_shape[0]}→{outputs}"
        return f"{self.name}: {window} {channels} on {size}"


@dataclass(frozen=True)
class Step:
    """One entry of a contender's profile. A layer's time includes whatever the contender fused into it."""

    operator: str
    seconds: float
    layer: Layer | None = None

    @property
    def kind(self) -> str:
        return self.layer.kind if self.layer else kind_of(self.operator)


def kind_of(operator: str) -> str:
    """One of `KINDS`, by an operator's name in any library."""
    words = {word.lower() for word in _WORD.findall(operator)}
    return next((kind for kind, own in _WORDS.items() if words.intersection(own.split())), "other")


def has_weights(operator: str) -> bool:
    """Whether an operator of this name may be a layer."""
    return kind_of(operator) in ("other conv", "linear")


def tagged(name: str, place: int) -> str:
    """A name for an ONNX node or value by which the layer at `place` is found in a runtime's profile."""
    return f"headrace_layer_{place}_{name}"


def step_of_node(name: str, operator: str, seconds: float, layers: Sequence[Layer]) -> Step:
    """The step of a runtime's node, whose name is made from those in the ONNX file."""
    tag = _TAG.search(name) if has_weights(operator) else None
    return Step(operator, seconds, layers[int(tag[1])] if tag else None)


def median_run(steps: Sequence[Step], runs: int) -> list[Step]:
    """The steps of successive runs as those of one, in which an interrupted run does not show.

    Each operator of each layer gets the median of its sums in the runs, or their mean if the runs differ.
    """
    alike: dict[tuple[str, str | None], list[Step]] = defaultdict(list)
    for step in steps:
        alike[step.operator, step.layer.name if step.layer else None].append(step)
    typical = []
    for same in alike.values():
        times, (each, extra) = [step.seconds for step in same], divmod(len(same), runs)
        sums = (
            [sum(times) / runs]
            if extra
            else [sum(times[at : at + each]) for at in range(0, len(times), each)]
        )
        typical.append(replace(same[0], seconds=median(sums)))
    return typical


def shares_by_kind(steps: Sequence[Step]) -> dict[str, float]:
    return _shares(((step.kind, step.seconds) for step in _shown(steps)), KINDS)


def shares_by_layer(steps: Sequence[Step], layers: Sequence[Layer]) -> dict[str, float]:
    """The layers in the model's order, and then the steps between them, by kind."""
    labels = {layer.name: layer.label for layer in reversed(layers)}  # A module may be called twice.
    others = {kind: f"between layers: {kind}" for kind in KINDS}
    parts = ((labels[s.layer.name] if s.layer else others[s.kind], s.seconds) for s in _shown(steps))
    return _shares(parts, [*(labels[layer.name] for layer in layers), *others.values()])


def _shown(steps: Sequence[Step]) -> list[Step]:
    """Leaves out the operators that were optimised away, which take no time.

    A layer stays: runtimes count whole microseconds, and a small layer on a fast CPU takes less than one.
    """
    return [step for step in steps if step.layer or step.seconds > 0]


def _shares(parts: Iterable[tuple[str, float]], order: Iterable[str]) -> dict[str, float]:
    sums: Counter[str] = Counter()
    for name, seconds in parts:
        sums.update({name: seconds})
    total = sum(sums.values())
    return {name: sums[name] / total for name in order if name in sums}
