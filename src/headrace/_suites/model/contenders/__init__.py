"""The table of contenders. Each has a module here that defines `ways`, imported only by its trials."""

import shutil
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from headrace._suites.installed import missing
from headrace._suites.interpreter import own_python

if TYPE_CHECKING:  # It imports NumPy, which planning does not need.
    from headrace._suites.model.runner import Problem, Way

_EXPORTER = ("torch", "onnx", "onnxscript")


@dataclass(frozen=True)
class Contender:
    """What the race must know of a library without importing it."""

    name: str
    library: str
    """The module that it imports."""
    reads_onnx: bool = False
    compiles: bool = False
    set_up_seconds: float = 2.0
    """For the estimate."""

    def missing(self) -> str | None:
        """What to install before it can run, if anything. The main interpreter is the one that exports."""
        if self.compiles and not shutil.which("g++"):
            return "needs g++: install it, as with `apt-get install g++`"
        exporter = _EXPORTER if self.reads_onnx else ()
        if own_python(self.name):
            return missing([self.library], "rivals", self.name) or missing(exporter, "rivals")
        return missing([self.library, *exporter], "rivals")

    def ways(self, problem: "Problem") -> "list[Way]":
        """The usual one first."""
        ways: list[Way] = import_module(f"{__name__}.{self.name.replace('-', '_')}").ways(problem)
        return ways


CONTENDERS = {
    contender.name: contender
    for contender in (
        Contender("headrace", "torch", set_up_seconds=4),
        Contender("pytorch", "torch"),
        Contender("pytorch-compiled", "torch", compiles=True, set_up_seconds=20),
        Contender("onnxruntime", "onnxruntime", reads_onnx=True),
        Contender("openvino", "openvino", reads_onnx=True),
    )
}
