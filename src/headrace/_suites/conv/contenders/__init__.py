"""The table of contenders. Each has a module here that defines `CONVOLVER`, imported only by its trials."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from headrace._suites.conv.layers import Layer
from headrace._suites.conv.methods import Algorithm, KernelTransform, Layout
from headrace._suites.installed import missing

if TYPE_CHECKING:  # It imports NumPy, which planning does not need.
    from headrace._suites.conv.convolver import Convolver


@dataclass(frozen=True)
class Contender:
    """What the race must know of a library without importing it."""

    module: str
    layouts: Mapping[Layout, tuple[KernelTransform, ...]]
    """Its best layout first. For each, where its kernel transform can be, with the default first."""
    needs: tuple[str, ...] = ()
    """The optional modules that it imports."""
    algorithms: tuple[Algorithm, ...] = ("auto",)
    """Those that race by default. Every library also has `auto`."""
    objection: Callable[[Layer], str | None] = lambda layer: None
    """Why the library cannot compute a layer by any algorithm, if it cannot."""

    @property
    def best_layout(self) -> Layout:
        return next(iter(self.layouts))

    def missing(self) -> str | None:
        """What to install before it can run, if anything."""
        return missing(self.needs, extra="rivals", contender=self.module)

    def load(self) -> "type[Convolver]":
        convolver: type[Convolver] = import_module(f"{__name__}.{self.module}").CONVOLVER
        return convolver


def _nnpack_objection(layer: Layer) -> str | None:
    if layer.groups > 1 or layer.dilation > 1:
        return "has no groups and no dilation"
    return "needs less padding than the kernel's size" if layer.padding >= min(layer.kernel_size) else None


def _mnn_objection(layer: Layer) -> str | None:
    if layer.groups > 1 and not layer.is_depthwise:
        return "has groups only in depthwise layers, without its converter"
    return None


CONTENDERS = {
    "headrace": Contender(
        "headrace",
        {"channels-last": ("timed", "kept"), "nchw": ("timed", "kept")},
        algorithms=get_args(Algorithm),
    ),
    "pytorch": Contender("pytorch", {"channels-last": ("kept", "timed"), "nchw": ("timed",)}, ("torch",)),
    "nnpack": Contender(
        "nnpack",
        {"nchw": ("timed", "kept")},
        ("torch",),
        algorithms=("wt-8x8", "ft-8x8", "ft-16x16"),
        objection=_nnpack_objection,
    ),
    "onnxruntime": Contender(
        "onnxruntime",
        {"blocked": ("kept",), "nchw": ("kept",), "channels-last": ("kept",)},
        ("onnxruntime", "onnx"),
    ),
    "ncnn": Contender("ncnn", {"blocked": ("kept",), "nchw": ("kept",)}, ("ncnn",)),
    "mnn": Contender("mnn", {"blocked": ("kept",)}, ("MNN",), objection=_mnn_objection),
    "openvino": Contender("openvino", {"channels-last": ("kept",), "nchw": ("kept",)}, ("openvino",)),
}
