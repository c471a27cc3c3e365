"""Imports the rivals that would otherwise report usage to their makers, so that they do not."""

import os
import sys
from importlib import import_module
from typing import Any

_OPENVINO_CONVERTER = "openvino.tools.ovc"


def import_onnxruntime() -> Any:
    """Its wheels report to Microsoft, and only this variable, set before the import, stops all of that."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module("onnxruntime")


def import_openvino() -> Any:
    """A plain `import openvino` also imports its converter, which reports that import to Intel.

    The package does without a converter that cannot be imported, and the races need only the runtime.
    """
    modules: dict[str, Any] = sys.modules
    modules.setdefault(_OPENVINO_CONVERTER, None)
    return import_module("openvino")
