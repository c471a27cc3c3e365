"""Sum up a convolution race over many layers, in Markdown: geometric means, then a row for each layer.

    headrace run conv --preset targets -o targets.json
    python benchmarks/conv_summary.py targets.json

Where a run swept layouts or kernel transforms, each rival counts at its fastest. Headrace counts at its
fastest with the kernel transform timed, unless the run has only kept kernels. Each batch size and number of
threads gets tables of its own.
"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import headrace as hr

RIVALS = {
    "pytorch": "oneDNN",
    "nnpack": "NNPACK",
    "onnxruntime": "ONNX Runtime",
    "ncnn": "ncnn",
    "mnn": "MNN",
    "openvino": "OpenVINO",
}
OURS = ("wt-8x8", "wt-6x6", "wt-4x4", "ft-8x8", "ft-16x16", "direct")
SHARED = ("ft-8x8", "ft-16x16", "wt-8x8")
CUSTOM = (
    "{input_channels}→{output_channels}, {input_size}, kernel {kernel_size}, pad {padding}, stride {stride}"
)


@dataclass
class Layer:
    name: str
    seconds: dict[tuple[str, str], float] = field(default_factory=dict)
    """By library and algorithm."""
    errors: dict[str, float] = field(default_factory=dict)
    """By library: the largest of a rival's algorithms, and that of our `auto`."""
    chosen: str = ""
    setting: str = ""
    """Its batch size and threads, where the run swept them."""

    def ours(self, algorithm: str = "auto") -> float | None:
        return self.seconds.get(("headrace", algorithm))

    def fastest(self, *libraries: str) -> float | None:
        return min((s for (library, _), s in self.seconds.items() if library in libraries), default=None)

    def our_best(self) -> float | None:
        return min(filter(None, map(self.ours, OURS)), default=None)


def read_layers(rows: list[dict]) -> list[Layer]:
    ours = {row["params"]["kernel_transform"] for row in rows if row["params"]["library"] == "headrace"}
    swept = [axis for axis in ("batch_size", "threads") if len({row["params"][axis] for row in rows}) > 1]
    layers: dict[tuple[str, str], Layer] = {}
    for row in sorted(rows, key=lambda row: row["params"]["threads"]):
        params = row["params"]
        if params["library"] == "headrace" and params["kernel_transform"] == "kept" and "timed" in ours:
            continue
        name = CUSTOM.format(**params) if params["layer"] == "custom" else params["layer"]
        if params["layer"] == "custom":
            name += "".join(f", {axis} {params[axis]}" for axis in ("dilation", "groups") if params.get(axis))
        setting = ", ".join(f"{axis}={params[axis]}" for axis in swept)
        library, key = params["library"], (params["library"], params["algorithm"])
        layer = layers.setdefault((name, setting), Layer(name, setting=setting))
        if library != "headrace" or params["algorithm"] == "auto":
            layer.errors[library] = max(layer.errors.get(library, 0), row["metrics"]["error"])
        if row["seconds"] < layer.seconds.get(key, float("inf")):
            layer.seconds[key] = row["seconds"]
            if key == ("headrace", "auto"):
                layer.chosen = " ".join(note.removeprefix("auto chose ") for note in row["notes"])
    return list(layers.values())


def mean_row(title: str, layers: list[Layer], pair: Callable[[Layer], tuple]) -> list[str]:
    """`pair` gives their time and ours. Layers that lack either are left out, and the count shows it."""
    ratios = {layer.name: times[0] / times[1] for layer in layers if all(times := pair(layer))}
    if not ratios:
        return [title, "", "", "0"]
    worst = min(ratios, key=ratios.get)
    mean = statistics.geometric_mean(ratios.values())
    return [title, f"{mean:.2f}×", f"{ratios[worst]:.2f}× ({worst})", str(len(ratios))]


def means(layers: list[Layer]) -> list[list[str]]:
    pairs = {
        "`auto` against oneDNN": lambda layer: (layer.fastest("pytorch"), layer.ours()),
        "`auto` against the fastest rival": lambda layer: (layer.fastest(*RIVALS), layer.ours()),
    }
    for name in SHARED:
        pairs[f"`{name}` against NNPACK's"] = lambda layer, name=name: (
            layer.seconds.get(("nnpack", name)),
            layer.ours(name),
        )
    pairs["`auto` against our best algorithm"] = lambda layer: (layer.our_best(), layer.ours())
    rows = [mean_row(title, layers, pair) for title, pair in pairs.items()]
    return [row for row in rows if row[-1] != "0"]


def largest_errors(layers: list[Layer]) -> str:
    names = {"headrace": "Headrace's `auto`"} | RIVALS
    errors = {
        name: [each.errors[key] for each in layers if key in each.errors] for key, name in names.items()
    }
    return ", ".join(f"{name} {max(own):.0e}" for name, own in errors.items() if own)


def layer_row(layer: Layer) -> list[str]:
    ours, rival = layer.ours(), layer.fastest(*RIVALS)
    times = [ours, *map(layer.ours, OURS), *map(layer.fastest, RIVALS)]
    cells = [f"{seconds * 1000:,.{1 if seconds >= 0.01 else 2}f}" if seconds else "" for seconds in times]
    ratios = [f"{other / ours:.2f}×" if ours and other else "" for other in (layer.fastest("pytorch"), rival)]
    return [layer.name, layer.chosen, *cells, *ratios]


def print_table(head: list[str], rows: list[list[str]], text_columns: int) -> None:
    rule = [":--"] * text_columns + ["--:"] * (len(head) - text_columns)
    for cells in (head, rule, *rows):
        print(f"| {' | '.join(cells)} |")


def print_summary(layers: list[Layer]) -> None:
    if summary := means(layers):
        print_table(["Speed of", "Geometric mean", "Worst layer", "Layers"], summary, text_columns=1)
    print(f"\nLargest relative error: {largest_errors(layers)}.")
    print("\nMilliseconds a call. NNPACK's is its fastest algorithm.\n")
    head = ["Layer", "`auto` chose", *(f"`{name}`" for name in ("auto", *OURS)), *RIVALS.values()]
    rows = [[*head, "Against oneDNN", "Against the fastest"], *map(layer_row, layers)]
    filled = [column for place, column in enumerate(zip(*rows, strict=True)) if place < 2 or any(column[1:])]
    head, *body = map(list, zip(*filled, strict=True))
    print_table(head, body, text_columns=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="a result of `headrace run conv`")
    try:
        rows = [row for row in hr.load(parser.parse_args().file).rows() if row["benchmark"] == "conv"]
    except ValueError as error:
        parser.error(str(error))
    if not (layers := read_layers([row for row in rows if row["status"] == "ok"])):
        parser.error("the file has no finished case of `headrace run conv`")

    for setting in dict.fromkeys(layer.setting for layer in layers):
        if setting:
            print(f"\n### {setting}\n")
        print_summary([layer for layer in layers if layer.setting == setting])
    missing = defaultdict(set)
    for row in rows:
        if row["status"] != "ok":
            missing[row["params"]["library"], row["status"], row["reason"]].add(row["params"]["layer"])
    for (library, status, reason), names in missing.items():
        print(f"\nLeft out: {library} on {', '.join(sorted(names))} ({status}: {reason}).")


if __name__ == "__main__":
    main()
