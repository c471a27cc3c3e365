"""Headrace races the ways to load and convolve ML data on your machine, and ships engines that enter.

Every name is imported on first use, so a trial pays only for what its benchmark touches.
"""

from importlib import import_module as _import_module

TYPE_CHECKING = False  # Type checkers take this name as true; importing typing would triple our import time.
if TYPE_CHECKING:
    import headrace.nn as nn  # noqa: F401 (`import *` must work without PyTorch)
    import headrace.page as page
    import headrace.transforms as transforms
    from headrace._conv import Conv2d, conv2d
    from headrace._harness.api.axes import knob, workload
    from headrace._harness.api.benchmark import Defaults, Process, benchmark
    from headrace._harness.api.cases import Case
    from headrace._harness.api.form import Field, Form
    from headrace._harness.api.parent import read_cases, user_environment
    from headrace._harness.api.preparation import Preparation
    from headrace._harness.api.state import State
    from headrace._harness.diagnosis import diagnose
    from headrace._library import compare, run, tune
    from headrace._loading.datasets.files import open_image
    from headrace._loading.datasets.loader import DataLoader
    from headrace._loading.errors import SampleError
    from headrace._loading.loader import Loader
    from headrace._loading.samples.samples import Samples
    from headrace._loading.samples.scanning import scan
    from headrace._loading.samples.targets import Boxes, Mask, Points
    from headrace._loading.tables import TableLoader
    from headrace._loading.video import VideoLoader
    from headrace._models import optimize
    from headrace._note import Note
    from headrace._results.file import load

__all__ = [
    "Boxes",
    "Case",
    "Conv2d",
    "DataLoader",
    "Defaults",
    "Field",
    "Form",
    "Loader",
    "Mask",
    "Note",
    "Points",
    "Preparation",
    "Process",
    "SampleError",
    "Samples",
    "State",
    "TableLoader",
    "VideoLoader",
    "benchmark",
    "compare",
    "conv2d",
    "diagnose",
    "knob",
    "load",
    "open_image",
    "optimize",
    "page",
    "read_cases",
    "run",
    "scan",
    "transforms",
    "tune",
    "user_environment",
    "workload",
]

_HOMES = {
    "Boxes": "_loading.samples.targets",
    "Case": "_harness.api.cases",
    "Conv2d": "_conv",
    "DataLoader": "_loading.datasets.optional",
    "Defaults": "_harness.api.benchmark",
    "Field": "_harness.api.form",
    "Form": "_harness.api.form",
    "Loader": "_loading.loader",
    "Mask": "_loading.samples.targets",
    "Note": "_note",
    "Points": "_loading.samples.targets",
    "Preparation": "_harness.api.preparation",
    "Process": "_harness.api.benchmark",
    "SampleError": "_loading.errors",
    "Samples": "_loading.samples.samples",
    "State": "_harness.api.state",
    "VideoLoader": "_loading.video",
    "TableLoader": "_loading.tables",
    "benchmark": "_harness.api.benchmark",
    "compare": "_library",
    "conv2d": "_conv",
    "diagnose": "_harness.diagnosis",
    "knob": "_harness.api.axes",
    "load": "_results.file",
    "open_image": "_loading.datasets.files",
    "optimize": "_models",
    "read_cases": "_harness.api.parent",
    "run": "_library",
    "scan": "_loading.samples.scanning",
    "tune": "_library",
    "user_environment": "_harness.api.parent",
    "workload": "_harness.api.axes",
}

if not TYPE_CHECKING:  # Hidden from type checkers, so that they still catch a misspelt name.

    def __getattr__(name: str) -> object:
        if name in ("nn", "page", "transforms"):
            return _import_module(f"headrace.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'headrace' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"headrace.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
