"""The convolution race: which algorithm and library suit a layer, and where the time goes.

All of a small layer's output is checked, and a sample of a large one's with its corners and edges. With any
value but the batch size changed, a layer is called `custom`.
"""

from typing import Any, Literal

import headrace as hr
from headrace._machine import usable_cores, usable_memory
from headrace._suites.conv.contenders import CONTENDERS
from headrace._suites.conv.form import FORM
from headrace._suites.conv.layers import CLASSIC, CUSTOM, DEFAULT_LAYER, GROUPS, LAYERS, OTHERS, Layer, Size
from headrace._suites.conv.methods import (
    Algorithm,
    KernelTransform,
    Layout,
    Method,
    objection,
    transformed_kernel_bytes,
)
from headrace._suites.conv.networks import NETWORKS
from headrace._suites.conv.page import PAGE
from headrace._suites.conv.shape_hooks import of_shape
from headrace._suites.environments import KEEP_FREED_MEMORY
from headrace._suites.interpreter import own_python
from headrace._suites.library_axis import library_axis

_LARGEST = 1 << 20
# For the estimate. Direct algorithms are slower than this, and tiled ones faster.
_OPERATIONS_PER_CORE_SECOND = 90e9
_SET_UP_BYTES_PER_SECOND = 1e9
_LEAST_SECONDS, _WINDOW_SECONDS, _QUICK_WINDOW_SECONDS = 0.3, 0.15, 0.05
_TARGETS = {"batch_size": 16, "threads": 2}
_INFERENCE = _TARGETS | {"algorithm": "auto", "kernel_transform": "kept"}
_PRESETS: dict[str, dict[str, Any]] = {
    "targets": {"layer": list(CLASSIC), **_TARGETS},
    "others": {"layer": list(OTHERS), **_TARGETS},
    **{name: {"layer": GROUPS[name], **_INFERENCE} for name in (*NETWORKS, "networks")},
}
# The reference's matrix product must leave no threads spinning into the next case.
_ENVIRONMENT = KEEP_FREED_MEMORY | {"OPENBLAS_NUM_THREADS": "1"}


def _default_layer(
    input_channels: int | None = None,
    output_channels: int | None = None,
    input_size: Size | None = None,
    kernel_size: Size | None = None,
) -> str:
    return CUSTOM if input_channels or output_channels or input_size or kernel_size else DEFAULT_LAYER


def _of_layer(name: str, help: str, minimum: int = 1, if_none: str | None = None) -> Any:
    def default(layer: str) -> Any:
        return getattr(LAYERS[layer], name)

    return hr.workload(default, minimum=minimum, maximum=_LARGEST, if_none=if_none, help=help)


@of_shape
def _algorithms(library: str, shape: Layer) -> list[Algorithm]:
    """All of the library's, so that the run records why some do not apply. If none does, also auto."""
    own = CONTENDERS[library].algorithms
    if all(objection(library, algorithm, shape) for algorithm in own):
        return ["auto", *own]
    return list(own)


def _kernel_transform(library: str, layout: Layout | Literal["best"]) -> KernelTransform:
    contender = CONTENDERS[library]
    if layout == "best" or layout not in contender.layouts:
        layout = contender.best_layout
    return contender.layouts[layout][0]


@hr.benchmark(
    page=PAGE,
    form=FORM,
    example="--layer alexnet --batch-size 16 --quick",
    presets=_PRESETS,
)
def conv(
    state: hr.State,
    layer: str = hr.workload(
        _default_layer,
        choices=LAYERS,
        groups=GROUPS,
        help=f"A layer or a group of them; {DEFAULT_LAYER} unless flags describe a custom one.",
    ),
    batch_size: int = _of_layer("batch_size", "Images in a call."),
    input_channels: int = _of_layer("input_channels", "Channels of an image."),
    output_channels: int = _of_layer("output_channels", "Channels of the output, one for each filter."),
    input_size: Size = _of_layer("input_size", "Height and width, such as 56x56."),  # noqa: B008
    kernel_size: Size = _of_layer("kernel_size", "Height and width, such as 3x3."),  # noqa: B008
    padding: int = _of_layer("padding", "Zeros on each side.", minimum=0),
    stride: int = _of_layer("stride", "The step in both directions."),
    dilation: int | None = _of_layer("dilation", "The step between the kernel's taps.", if_none=""),
    groups: int | None = _of_layer("groups", "As many as channels make it depthwise.", if_none=""),
    iterations: int | None = hr.workload(
        None, minimum=1, maximum=_LARGEST, if_none="auto", help="Timed calls in a trial; else 0.15 s worth."
    ),
    library: str = library_axis(CONTENDERS),
    algorithm: Algorithm = hr.knob(
        _algorithms, help="wt is Winograd and ft is FFT, by tile. By default, all of a library's."
    ),
    layout: Layout | Literal["best"] = hr.knob(
        "best", help="Of input and output. blocked is a library's own interleaving of channels."
    ),
    kernel_transform: KernelTransform = hr.knob(
        _kernel_transform, help="timed: inside every call. kept: done once, outside the time."
    ),
    threads: int = hr.knob(
        usable_cores(), minimum=1, maximum=1024, help="Pinned to as many cores. Also --workers."
    ),
) -> None:
    """Race float32 convolutions, algorithm by algorithm and phase by phase."""
    from headrace._suites.conv.trial import race  # Planning does without NumPy.

    assert layout != "best"  # `_resolved` has named it.
    window = kernel_size, padding, stride, dilation or 1, groups or 1
    shape = Layer(batch_size, input_channels, output_channels, input_size, *window)
    method = Method(algorithm, layout, kernel_transform)
    race(state, CONTENDERS[library].load(), shape, method, threads, iterations)


@conv.amend
def _resolved(library: str, layout: str) -> dict[str, str]:
    return {"layout": CONTENDERS[library].best_layout} if layout == "best" else {}


@conv.amend
def _one_is_none(dilation: int | None, groups: int | None) -> dict[str, None]:
    """So that a plain layer is the same case as in result files that lack these axes."""
    return {name: None for name, value in (("dilation", dilation), ("groups", groups)) if value == 1}


@conv.amend
@of_shape
def _renamed_if_edited(layer: str, shape: Layer) -> dict[str, str]:
    return {} if shape.is_called(layer) else {"layer": CUSTOM}


@conv.validate
@of_shape
def _possible(shape: Layer) -> None:
    size, kernel = ("{}x{}".format(*pair) for pair in (shape.input_size, shape.kernel_size))
    channels = f"{shape.input_channels:,} → {shape.output_channels:,} channels"
    if shape.input_channels % shape.groups or shape.output_channels % shape.groups:
        raise ValueError(
            f"--groups {shape.groups} does not divide {channels}; give a number that divides both"
        )
    if min(shape.output_size) < 1:
        dilated = f" at --dilation {shape.dilation}" if shape.dilation > 1 else ""
        raise ValueError(
            f"--kernel-size {kernel}{dilated} is larger than --input-size {size} with --padding "
            f"{shape.padding}; shrink the kernel, or add padding"
        )
    if shape.bytes_needed > usable_memory():
        raise ValueError(
            f"a batch of {shape.batch_size:,} at {size} with {channels} "
            f"needs about {shape.bytes_needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{usable_memory() / 1e9:,.0f} GB; lower --batch-size or the layer's sizes"
        )


@conv.applies
def _library_has_method(
    library: str, algorithm: Algorithm, layout: Layout, kernel_transform: KernelTransform
) -> bool | str:
    contender = CONTENDERS[library]
    if algorithm not in (*contender.algorithms, "auto"):
        if contender.algorithms == ("auto",):
            return "chooses its own algorithm, so it runs only as --algorithm auto"
        return f"has only --algorithm {', '.join(contender.algorithms)} or auto"
    if layout not in contender.layouts:
        return f"has only --layout {' or '.join(contender.layouts)}"
    if kernel_transform not in (possible := contender.layouts[layout]):
        return f"has only --kernel-transform {possible[0]} in this layout"
    return True


@conv.applies
@of_shape
def _layer_suits(library: str, algorithm: Algorithm, shape: Layer) -> bool | str:
    return CONTENDERS[library].objection(shape) or objection(library, algorithm, shape) or True


@conv.applies
def _kept_kernel_fits(
    algorithm: Algorithm, kernel_transform: KernelTransform, input_channels: int, output_channels: int
) -> bool | str:
    size = transformed_kernel_bytes(algorithm, input_channels, output_channels)
    fits = kernel_transform == "timed" or size < usable_memory() / 2
    return fits or f"its transformed kernel would take {size / 1e9:,.0f} GB; use --kernel-transform timed"


@conv.requires
def _installed(library: str) -> str | None:
    return CONTENDERS[library].missing()


@conv.process
def _one_per_library(library: str, threads: int) -> hr.Process:
    """Imports dwarf the cases. Libraries stay apart, so none meets another's spinning threads."""
    env = _ENVIRONMENT | {"OMP_NUM_THREADS": str(threads)}
    return hr.Process(cores=threads, env=env, group=library, python=own_python(library))


@conv.estimate
@of_shape
def _seconds(shape: Layer, iterations: int | None, threads: int, quick: bool) -> float:
    call = shape.operations / (_OPERATIONS_PER_CORE_SECOND * min(threads, usable_cores()))
    window = _QUICK_WINDOW_SECONDS if quick else _WINDOW_SECONDS
    timed = iterations * call if iterations else max(call, window)
    return _LEAST_SECONDS + shape.bytes_needed / _SET_UP_BYTES_PER_SECOND + call + timed


@conv.prepare
def _explain(run: hr.Preparation) -> None:
    run.note("A timed kernel transform is inside every call's time. A kept one is done once, outside it.")
    run.note("GFLOP/s counts the direct algorithm's operations. The error is relative L2 against float64.")
    run.note("All libraries have the same malloc settings, which reuse freed memory without page faults.")
