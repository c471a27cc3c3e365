"""Once a run: builds each model, works out what it must compute, and exports it for the runtimes."""

import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import headrace as hr
from headrace._suites.model import models
from headrace._suites.model.accuracy import error_bound
from headrace._suites.model.contenders import CONTENDERS
from headrace._suites.model.images import Shape, batch_of
from headrace._suites.model.names import OwnModel, is_own
from headrace._suites.model.preparation.reference import checked_calls, reference_of, takes_channels_last
from headrace._suites.model.preparation.survey import layers_of
from headrace._suites.model.preparation.weights import randomise
from headrace._suites.model.staged import Staged, key_of


def stage_all(run: hr.Preparation) -> dict[str, Staged]:
    """Every model of the run at each of its image shapes, by `key_of`. Bad input raises ValueError."""
    by_model: dict[tuple[str, Shape], list[dict[str, Any]]] = defaultdict(list)
    for case in run.cases:
        by_model[case["model"], (case["channels"], *case["image_size"])].append(case)
    staged = {}
    for number, ((name, shape), cases) in enumerate(by_model.items()):
        (folder := run.scratch / str(number)).mkdir()
        with ExitStack() as stack:
            code = stack.enter_context(OwnModel.parse(name).imports_noted()) if is_own(name) else {}
            model = _stage(run, name, shape, cases, folder)
        for file, digest in code.items():
            run.depends_on(file, digest)
        staged[key_of(name, shape)] = replace(model, code=code)
    if not all(is_own(name) for name, _ in by_model):
        run.note("Named networks have seeded random weights, which take as long as trained ones.")
    return staged


def _stage(run: hr.Preparation, name: str, shape: Shape, cases: list[dict[str, Any]], folder: Path) -> Staged:
    run.progress(f"building {name}")
    model, sizes = models.build(name), sorted({case["batch_size"] for case in cases})
    with checked_calls(name, shape):
        if not is_own(name):
            randomise(model, shape)
        layers = layers_of(model, shape, sizes[0])
    reference = reference_of(name, model, shape, sizes, lambda: run.progress(f"checking {name} in float64"))
    if not reference.is_float64:
        run.note(f"{name} does not run in float64, so its errors are against PyTorch in float32.")
    if not (channels_last := takes_channels_last(model, batch_of(shape, sizes[0]))):
        run.note(f"{name} fails in channels-last, so the contenders in PyTorch get NCHW.")
    bound = error_bound(reference.rounding)
    staged = Staged(name, shape, folder, layers, bound, reference.images_apart, channels_last)
    for size in sizes:
        staged.save_expected(size, reference.outputs(size))
    models.save(name, model, staged.model_file)
    if not any(CONTENDERS[case["library"]].reads_onnx for case in cases):
        return staged
    from headrace._suites.model.preparation.exporting import ExportError, export  # It imports ONNX.

    start = time.perf_counter()
    try:
        files = export(model, staged, sizes, lambda: run.progress(f"exporting {name} to ONNX"))
    except ExportError as error:
        return replace(staged, export_failure=str(error))
    run.note(
        f"Exporting {name} to ONNX took {time.perf_counter() - start:.1f} s, which is in no set-up time."
    )
    return replace(staged, onnx=files)
