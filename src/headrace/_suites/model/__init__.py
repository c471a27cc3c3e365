"""The model race: which runtime takes a batch of images through a whole network fastest."""

from collections.abc import Iterator
from typing import Any

import headrace as hr
from headrace._machine import usable_cores, usable_memory
from headrace._suites.environments import KEEP_FREED_MEMORY
from headrace._suites.interpreter import own_python
from headrace._suites.library_axis import library_axis
from headrace._suites.model.conclusion import leads
from headrace._suites.model.contenders import CONTENDERS
from headrace._suites.model.form import FORM
from headrace._suites.model.names import FAMILIAR, check_name, is_own
from headrace._suites.model.page import PAGE

Size = tuple[int, int]

_TARGETS = {"model": ["vgg16", "resnet18", "resnet50", "mobilenet_v2"], "batch_size": [16, 1], "threads": 2}
_ENVIRONMENT = KEEP_FREED_MEMORY | {"OPENBLAS_NUM_THREADS": "1"}
_BYTES_PER_PIXEL = 2 * 64 * 4  # Two activations of 64 channels at full size, as in VGG.
_OPERATIONS_PER_CORE_SECOND = 80e9


@hr.benchmark(
    page=PAGE,
    form=FORM,
    example="--model resnet18 --batch-size 8 --library headrace,onnxruntime",
    presets={"targets": _TARGETS},
)
def model(
    state: hr.State,
    model: str = hr.workload(
        "resnet50",
        runs_code=True,
        help="A network of torchvision, timm/NAME, or FILE.py:FUNCTION, which returns your own.",
    ),
    batch_size: int = hr.workload(1, 16, minimum=1, help="Images in a call."),
    image_size: Size = hr.workload(
        (224, 224), minimum=1, maximum=16384, help="Such as 224, or height and width, such as 480x640."
    ),
    channels: int = hr.workload(3, minimum=1, help="Of an image."),
    library: str = library_axis(CONTENDERS),
    threads: int = hr.knob(
        usable_cores(), minimum=1, maximum=1024, help="Pinned to as many cores. Also --workers."
    ),
) -> None:
    """Race whole networks in float32 inference, and see where the time goes by layer."""
    from headrace._suites.model.staged import Staged, key_of  # Planning does without NumPy.
    from headrace._suites.model.trial import race

    staged = Staged.from_json(state.prepared[key_of(model, (channels, *image_size))])
    race(state, CONTENDERS[library], staged, batch_size, threads)


@model.defaults
def _three_rounds(given: frozenset[str], preset: str | None) -> hr.Defaults:
    return hr.Defaults(rounds=3)


@model.validate
def _can_be_found(model: str) -> None:
    check_name(model)


@model.validate
def _fits(batch_size: int, image_size: Size, channels: int) -> None:
    needed = batch_size * image_size[0] * image_size[1] * (_BYTES_PER_PIXEL + 4 * channels)
    if needed > usable_memory():
        raise ValueError(
            f"a batch of {batch_size:,} at {image_size[0]}x{image_size[1]} needs about "
            f"{needed / 1e9:,.0f} GB of memory, and this machine has {usable_memory() / 1e9:,.0f} GB; "
            "lower --batch-size or --image-size"
        )


@model.requires
def _installed(library: str) -> str | None:
    return CONTENDERS[library].missing()


@model.process
def _one_per_library(model: str, library: str, threads: int) -> hr.Process:
    """A library's cases share its imports. Libraries stay apart, so none meets another's spinning threads."""
    env = _ENVIRONMENT | {"OMP_NUM_THREADS": str(threads)}
    group = f"{library} on {model}" if is_own(model) else library  # Two users' modules may have one name.
    return hr.Process(cores=threads, env=env, group=group, python=own_python(library))


@model.estimate
def _seconds(model: str, batch_size: int, image_size: Size, library: str, threads: int, quick: bool) -> float:
    """A network that is not a familiar one counts as ResNet-50."""
    operations = (
        FAMILIAR.get(model, FAMILIAR["resnet50"]) * batch_size * image_size[0] * image_size[1] / 224**2
    )
    call = operations / (_OPERATIONS_PER_CORE_SECOND * min(threads, usable_cores()))
    return CONTENDERS[library].set_up_seconds + (max(0.5, 4 * call) if quick else max(1.5, 5 * call))


@model.prepare
def _stage(run: hr.Preparation) -> dict[str, Any]:
    from headrace._suites.model.preparation import stage_all  # It imports PyTorch.

    staged = stage_all(run)
    run.note("The error is relative L2 against float64. Set-up is that of a case's first trial.")
    run.note("Each contender's time is divided among layers as its own profiler divides separate calls.")
    return {key: each.to_json() for key, each in staged.items()}


@model.conclude
def _leads(rows: list[dict[str, Any]]) -> Iterator[str]:
    return leads(rows)
